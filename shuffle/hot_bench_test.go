package shuffle_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// BenchmarkHotKeys times the two sides of a join on Zipf(1.2) keys into 256, on one thread. Each scheme takes turns with
// the plain hash on the same rows, and "x-plain" is the ratio of their median times.
func BenchmarkHotKeys(b *testing.B) {
	for _, join := range workload.SkewedJoins {
		b.Run(join.Facts.Name, func(b *testing.B) {
			facts, dimension := slices.Collect(join.Facts.All()), slices.Collect(join.Dimension.All())
			spread, _ := spreadOf(b, hashInto(256), facts...)
			replicate := replicaOf(spread)
			b.Run("spread/Route", func(b *testing.B) { againstPlain(b, spread, facts, routeAll) })
			b.Run("spread/Partition", func(b *testing.B) { againstPlain(b, spread, facts, partitionAll) })
			b.Run("spread/stage", func(b *testing.B) { againstPlain(b, spread, facts, stageAll) })
			b.Run("replicate/Partition", func(b *testing.B) { againstPlain(b, replicate, dimension, partitionAll) })
			b.Run("replicate/stage", func(b *testing.B) { againstPlain(b, replicate, dimension, stageAll) })
		})
	}
}

// A pass returns a function that takes some records through a scheme, and returns the skew, or 0 if it does not count rows.
type pass func(*testing.B, *cleave.Engine, scheme.Scheme, []arrow.RecordBatch) func() float64

func againstPlain(b *testing.B, hot scheme.Scheme, records []arrow.RecordBatch, prepare pass) {
	pool := batch.NewPool()
	defer pool.Close()
	engine := must(cleave.Open(cleave.Options{Allocator: pool, Threads: 1}))
	run, plain := prepare(b, engine, hot, records), prepare(b, engine, hashInto(256), records)
	skew, plainSkew := run(), plain()
	perRow := inTurns(b, records, run, plain)
	b.ReportMetric(perRow[0]/perRow[1], "x-plain")
	if skew > 0 {
		b.ReportMetric(skew, "skew")
		b.ReportMetric(plainSkew, "plain-skew")
	}
}

func routeAll(b *testing.B, engine *cleave.Engine, s scheme.Scheme, records []arrow.RecordBatch) func() float64 {
	p := must(engine.New(s, records[0].Schema()))
	return func() float64 {
		for _, record := range records {
			must(p.Route(b.Context(), record)).Release()
		}
		return 0
	}
}

func partitionAll(b *testing.B, engine *cleave.Engine, s scheme.Scheme, records []arrow.RecordBatch) func() float64 {
	p := must(engine.New(s, records[0].Schema()))
	return func() float64 {
		sizes, total := make([]int, p.Plan().Partitions), 0
		for k, record := range records {
			parts := must(p.Partition(b.Context(), record, cleave.StartingAt(uint64(int64(k)*record.NumRows()))))
			for i := range sizes {
				sizes[i] += parts.Rows(i)
			}
			total += parts.Batch.Rows
			parts.Release()
		}
		return float64(slices.Max(sizes)) * float64(len(sizes)) / float64(total)
	}
}

func stageAll(b *testing.B, engine *cleave.Engine, s scheme.Scheme, records []arrow.RecordBatch) func() float64 {
	stage := newStage(b, s, records[0].Schema(), shuffle.Options{Engine: engine})
	return func() float64 { return must(stage.Run(b.Context(), streamOf(records...), discard)).Skew }
}

func BenchmarkHashSampler(b *testing.B) {
	records := slices.Collect(workload.SkewedJoins[0].Facts.All())
	for b.Loop() {
		spreadOf(b, hashInto(256), records...)
	}
}
