package shuffle_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/workload"
	"github.com/cleave-go/cleave/shuffle"
)

// BenchmarkStage times the stage beside the bare call on the same batches.
func BenchmarkStage(b *testing.B) {
	pool := batch.NewPool()
	defer pool.Close()
	engine := must(cleave.Open(cleave.Options{Threads: 1, Allocator: pool}))
	for _, w := range []workload.Workload{workload.Narrow, workload.SmallBatches, workload.Text, workload.Dictionary} {
		records := slices.Collect(w.All())
		perRow := func(b *testing.B) {
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*w.Batches*w.Rows), "ns/row")
		}
		for _, n := range []int{256, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d/bare", w.Name, n), func(b *testing.B) {
				p := must(engine.New(hashInto(n), records[0].Schema()))
				for b.Loop() {
					for _, record := range records {
						must(p.Partition(b.Context(), record)).Release()
					}
				}
				perRow(b)
			})
			b.Run(fmt.Sprintf("%s/%d/stage", w.Name, n), func(b *testing.B) {
				stage := newStage(b, hashInto(n), records[0].Schema(), shuffle.Options{Engine: engine})
				for b.Loop() {
					must(stage.Run(b.Context(), streamOf(records...), discard))
				}
				perRow(b)
			})
		}
	}
}

func BenchmarkSampler(b *testing.B) {
	records := slices.Collect(workload.Narrow.All())
	for b.Loop() {
		sample(b, shuffle.SamplerOptions{Partitions: 256}, records...).Range()
	}
}
