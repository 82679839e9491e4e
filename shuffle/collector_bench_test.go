package shuffle_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// BenchmarkReceive takes a sender's frames from memory through a collector that does not spill, on one thread, and reads
// every batch back. It reports that time, and the receiving alone, over that of a copy of the same bytes. With a pool the copy
// is into memory that is mapped already. With the default allocator it is into memory that the process has just been given.
func BenchmarkReceive(b *testing.B) {
	of := func(w workload.Workload) func() []arrow.RecordBatch {
		return func() []arrow.RecordBatch { return slices.Collect(w.All()) }
	}
	nested := func() []arrow.RecordBatch {
		return slices.Repeat([]arrow.RecordBatch{recordOf(ints(1<<20, scrambled), lists(1<<20, func(i int) int { return i % 9 }))}, 8)
	}
	for _, c := range []struct {
		name       string
		records    func() []arrow.RecordBatch
		partitions int
	}{
		{"narrow", of(workload.Narrow), 256},
		{"zipf", of(workload.Zipf), 256},
		{"text", of(workload.Text), 256},
		{"views", of(workload.Views), 256},
		{"dictionary", of(workload.Dictionary), 256},
		{"lineitem", of(workload.Lineitem), 256},
		{"lists", nested, 256},
		{"1000 columns", of(workload.Wide(1000)), 256},
		{"narrow", of(workload.Narrow), 4096},
		{"narrow", of(workload.Narrow), 100_000},
	} {
		b.Run(fmt.Sprint(c.name, ",", c.partitions), func(b *testing.B) {
			records := c.records()
			s := scheme.Hash{Keys: []string{records[0].ColumnName(0)}, Partitions: c.partitions}
			var sent bytes.Buffer
			stats := must(newStage(b, s, records[0].Schema(), shuffle.Options{}).Send(b.Context(), streamOf(records...), []io.Writer{&sent}))
			schema := records[0].Schema()

			b.Run("pool", func(b *testing.B) {
				pool, mapped := batch.NewPool(), slices.Clone(sent.Bytes())
				defer pool.Close()
				stage := newStage(b, s, schema, shuffle.Options{Engine: must(cleave.Open(cleave.Options{Threads: 1, Allocator: pool}))})
				timeReceiving(b, stage, sent.Bytes(), stats, func() []byte { return mapped })
			})
			b.Run("default", func(b *testing.B) {
				stage := newStage(b, s, schema, shuffle.Options{Engine: must(cleave.Open(cleave.Options{Threads: 1}))})
				timeReceiving(b, stage, sent.Bytes(), stats, func() []byte { return make([]byte, sent.Len()) })
			})
		})
	}
}

func timeReceiving(b *testing.B, stage *shuffle.Stage, frames []byte, sent shuffle.Stats, target func() []byte) {
	var receiving, whole []float64
	for b.Loop() {
		debug.FreeOSMemory()
		start := time.Now()
		copy(target(), frames)
		copying := time.Since(start).Seconds()

		debug.FreeOSMemory()
		start = time.Now()
		c := must(stage.NewCollector(shuffle.CollectorOptions{Budget: 4 * len(frames)}))
		check(b, c.Receive(b.Context(), bytes.NewReader(frames)))
		receiving = append(receiving, time.Since(start).Seconds()/copying)
		var rows int64
		for _, label := range must(c.Labels()) {
			for piece, err := range c.Batches(b.Context(), label) {
				rows += int64(must(piece, err).Rows)
			}
		}
		whole = append(whole, time.Since(start).Seconds()/copying)
		if rows != sent.Rows || c.Stats().Spilled > 0 {
			b.Fatalf("%d rows of %d came, with %+v", rows, sent.Rows, c.Stats())
		}
		c.Close()
	}
	median := func(ratios []float64) float64 { return slices.Sorted(slices.Values(ratios))[len(ratios)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(receiving), "receive/copy")
	b.ReportMetric(median(whole), "and-read/copy")
	b.ReportMetric(float64(len(frames))/float64(sent.Pieces)/1024, "KiB/piece")
}

var collectedGB = flag.Float64("collector.gb", 10, "the gigabytes that BenchmarkCollectorMemory sends")

// BenchmarkCollectorMemory has three processes send narrow rows to a collector with the default options, checks every
// row, and reports the receiver's peak resident size.
func BenchmarkCollectorMemory(b *testing.B) {
	for _, partitions := range []int{16, 10_000, 100_000} {
		b.Run(fmt.Sprint(partitions), func(b *testing.B) {
			r := remote{Senders: 3, Rows: int(*collectedGB * 1e9 / 3 / 16), Partitions: partitions}
			debug.FreeOSMemory()
			check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // which resets the peak
			for b.Loop() {
				c := must(r.stage().NewCollector(shuffle.CollectorOptions{}))
				var receivers errgroup.Group
				for rank := range r.Senders {
					_, frames := r.start(b, rank)
					receivers.Go(func() error { return c.Receive(b.Context(), frames) })
				}
				check(b, receivers.Wait())
				r.verify(b, c)
				b.ReportMetric(float64(c.Stats().Pieces), "pieces")
				c.Close()
			}
			_, peak, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
			var kilobytes float64
			must(fmt.Sscan(peak, &kilobytes))
			b.ReportMetric(kilobytes/1024, "peak-MiB")
		})
	}
}
