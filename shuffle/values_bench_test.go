package shuffle_test

import (
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
)

// BenchmarkByValue times lake layouts on one thread. Each takes turns with a plain copy of the rows, and with the plain hash
// of their key into as many partitions. "x-hash" and "x-copy" are the ratios of the median times.
func BenchmarkByValue(b *testing.B) {
	for _, c := range []struct {
		workload   workload.Workload
		terms      string
		partitions int
	}{
		{workload.Events, "day(time), bucket(16, key)", 1024},
		{workload.Text200, "key", 200},
		{workload.Codes200, "key", 200},
		{workload.URLs200, "key", 200},
		{workload.Dictionary200, "key", 200},
		{workload.Views200, "key", 200},
		{workload.Numbers200, "key", 200},
		{workload.Text, "truncate(2, key)", 26 * 26},
		{workload.CountryNames, "month(time), key", 12 * 50},
		{workload.SmallText200, "key", 200},
		{workload.TinyText200, "key", 200},
		{workload.Text50Thousand, "key", 50_000},
		{workload.TextAllDistinct, "key", workload.BatchRows},
	} {
		b.Run(c.workload.Name, func(b *testing.B) {
			records, terms := slices.Collect(c.workload.All()), must(scheme.ParseTerms(c.terms))
			b.Run("Partition", func(b *testing.B) { againstHash(b, terms, c.partitions, records, partitionEach) })
			b.Run("stage", func(b *testing.B) { againstHash(b, terms, c.partitions, records, stageAll) })
		})
	}
}

func againstHash(b *testing.B, s scheme.Scheme, partitions int, records []arrow.RecordBatch, prepare pass) {
	pool := batch.NewPool()
	defer pool.Close()
	engine := must(cleave.Open(cleave.Options{Allocator: pool, Threads: 1}))
	perRow := inTurns(b, records, prepare(b, engine, s, records), prepare(b, engine, hashInto(partitions), records), copyEach(pool, records))
	b.ReportMetric(perRow[0]/perRow[1], "x-hash")
	b.ReportMetric(perRow[0]/perRow[2], "x-copy")
}

// inTurns returns the median time of each run for a row, and reports that of the first.
func inTurns(b *testing.B, records []arrow.RecordBatch, runs ...func() float64) (perRow []float64) {
	for _, run := range runs {
		run() // which warms the pool
	}
	times := make([][]time.Duration, len(runs))
	for b.Loop() {
		for i, run := range runs {
			start := time.Now()
			run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	for _, times := range times {
		slices.Sort(times)
		perRow = append(perRow, float64(times[len(times)/2])/float64(len(records))/float64(records[0].NumRows()))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perRow[0], "ns/row")
	return perRow
}

func partitionEach(b *testing.B, engine *cleave.Engine, s scheme.Scheme, records []arrow.RecordBatch) func() float64 {
	p := must(engine.New(s, records[0].Schema()))
	return func() float64 {
		for _, record := range records {
			must(p.Partition(b.Context(), record)).Release()
		}
		return 0
	}
}

// copyEach copies the buffers of each record's own columns, and so no dictionary.
func copyEach(pool *batch.Pool, records []arrow.RecordBatch) func() float64 {
	return func() float64 {
		var copies []*memory.Buffer
		for _, record := range records {
			for _, column := range record.Columns() {
				for _, buffer := range column.Data().Buffers() {
					if buffer != nil {
						copies = append(copies, batch.NewBuffer(pool, buffer.Len()))
						copy(copies[len(copies)-1].Bytes(), buffer.Bytes())
					}
				}
			}
			mem.ReleaseAll(copies)
			copies = copies[:0]
		}
		return 0
	}
}
