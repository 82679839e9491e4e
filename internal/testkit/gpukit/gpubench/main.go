// Gpubench takes the measurements of the GPU kit that partbench does not. docs/gpu.md describes them.
//
//	gpubench tile                    resident batches, with the tile shape of this build
//	gpubench baselines COMMAND...    resident batches, against each command: see resident.go
//	gpubench link                    host to host, against the rate of the link
//	gpubench crossover               host to host against the CPU, by batch size
//
// On the test driver it goes through the same steps with little data, and prints no figure.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

const partitions = 256

var (
	ctx       = context.Background()
	tileShape = fmt.Sprint(launch.TileThreads, "x", launch.RowsPerThread)
)

// A bench is an engine of each kind, and the table in which the figures go.
type bench struct {
	onGPU, onCPU *cleave.Engine
	device       backend.Device
	card         driver.Device
	simulated    bool
	table        *tabwriter.Writer
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("gpubench: ")
	commands := map[string]func(*bench){
		"tile": (*bench).tile, "link": (*bench).link, "crossover": (*bench).crossover,
		"baselines": func(b *bench) { b.baselines(os.Args[2:]) },
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: gpubench tile | baselines COMMAND... | link | crossover")
	}
	card := must(cuda.Open(0, 0))
	defer card.Close()
	if card.Properties().SharedPerBlockOptIn < launch.ScatterShared {
		fmt.Println(tileShape, "not run: the GPU has too little shared memory")
		return
	}
	pool := batch.NewPool()
	b := &bench{
		card:  card,
		onGPU: must(cleave.Open(cleave.Options{Backend: cleave.GPU, Allocator: pool})),
		onCPU: must(cleave.Open(cleave.Options{Backend: cleave.CPU, Allocator: pool})),
		table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0),
	}
	b.device = must(b.onGPU.GPU()).(backend.Device)
	b.simulated = strings.Contains(b.device.Name(), "simulated")
	commands[os.Args[1]](b)
	check(errors.Join(b.table.Flush(), b.onGPU.Close()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// row adds a line to the table. A float64 is a measurement.
func (b *bench) row(cells ...any) {
	for _, cell := range cells {
		if figure, ok := cell.(float64); ok {
			cell = b.unlessSimulated(fmt.Sprintf("%.4g", figure))
		}
		fmt.Fprint(b.table, cell, "\t")
	}
	fmt.Fprintln(b.table)
}

func (b *bench) unlessSimulated(finding string) string {
	if b.simulated {
		return "-"
	}
	return finding
}

// seconds returns the median time of work, once it is warm. It runs for about a tenth of a second, or five times.
func (b *bench) seconds(work func()) float64 {
	work()
	var times []float64
	for begin := time.Now(); len(times) == 0 || !b.simulated && (len(times) < 5 || time.Since(begin) < time.Second/10); {
		start := time.Now()
		work()
		times = append(times, time.Since(start).Seconds())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// A load is one batch of a workload, and a partitioner for it on each engine.
type load struct {
	name         string
	record       arrow.RecordBatch
	host         *batch.Batch
	onGPU, onCPU *cleave.Partitioner
}

// newLoad also checks that the GPU partitions the batch as the CPU does.
func (b *bench) newLoad(w workload.Workload, rows, partitions int) load {
	if w.Rows = rows; b.simulated {
		w.Rows = min(rows, 9000)
	}
	l := load{name: w.Name, record: w.Batch(0)}
	l.host = must(batch.FromRecord(l.record))
	hash := scheme.Hash{Keys: []string{workload.Key}, Partitions: partitions}
	l.onGPU, l.onCPU = must(b.onGPU.New(hash, l.record.Schema())), must(b.onCPU.New(hash, l.record.Schema()))

	got, want := must(l.onGPU.PartitionBatch(ctx, l.host)), must(l.onCPU.PartitionBatch(ctx, l.host))
	defer got.Release()
	defer want.Release()
	x, y := must(got.Batch.Record()), must(want.Batch.Record())
	defer x.Release()
	defer y.Release()
	if !slices.Equal(got.Offsets, want.Offsets) || !array.RecordEqual(x, y) {
		check(fmt.Errorf("%s: the GPU's result differs from the CPU's", w.Name))
	}
	return l
}

// checkPacked compares the GPU's packed partitions with the CPU's.
func (l load) checkPacked() {
	got, want := must(l.onGPU.PartitionPacked(ctx, l.host)), must(l.onCPU.PartitionPacked(ctx, l.host))
	defer got.Release()
	defer want.Release()
	for i := range want.Len() {
		x, y := got.Packed(i), want.Packed(i)
		if !bytes.Equal(x.Header, y.Header) || !bytes.Equal(batch.Bytes(x.Body), batch.Bytes(y.Body)) {
			check(fmt.Errorf("%s: the GPU packs partition %d otherwise than the CPU", l.name, i))
		}
		x.Release()
		y.Release()
	}
}

// residentTimes are those of calls on a batch that is on the device.
type residentTimes struct{ partition, packed, unpackAll, plainCopy float64 }

func (b *bench) resident(l load) residentTimes {
	l.checkPacked()
	resident := must(b.onGPU.Upload(ctx, l.record))
	defer resident.Release()
	packed := must(l.onGPU.PartitionPacked(ctx, resident))
	defer packed.Release()
	var pieces []*batch.Packed
	for i := range packed.Len() {
		if packed.Rows(i) > 0 {
			pieces = append(pieces, packed.Packed(i))
			defer pieces[len(pieces)-1].Release()
		}
	}
	return residentTimes{
		partition: b.seconds(func() { must(l.onGPU.PartitionBatch(ctx, resident)).Release() }),
		packed:    b.seconds(func() { must(l.onGPU.PartitionPacked(ctx, resident)).Release() }),
		unpackAll: b.seconds(func() { must(b.onGPU.UnpackAll(ctx, pieces...)).Release() }),
		plainCopy: b.seconds(func() { must(b.device.Copy(ctx, resident)).Release() }),
	}
}
