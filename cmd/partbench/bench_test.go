package main

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/shuffle"
)

// BenchmarkWork is the standard table on one thread, for profiling:
//
//	go test ./cmd/partbench -run - -bench 'Work/stage/text,hash' -cpuprofile cpu.out
func BenchmarkWork(b *testing.B) {
	pool := batch.NewPool()
	defer pool.Close()
	engine, err := cleave.Open(cleave.Options{Threads: 1, Allocator: pool})
	check(b, err)
	for _, t := range standardTables {
		b.Run(t.name, func(b *testing.B) {
			for _, s := range t.sections {
				load := sync.OnceValue(func() []arrow.RecordBatch { return slices.Collect(s.workload.All()) })
				for _, w := range slices.DeleteFunc(slices.Clone(s.works), func(w work) bool { return w.unpooled }) {
					b.Run(s.workload.Name+","+strings.ReplaceAll(w.name, " ", ""), func(b *testing.B) {
						benchmarkWork(b, engine, w, load())
					})
				}
			}
		})
	}
}

func benchmarkWork(b *testing.B, engine *cleave.Engine, w work, records []arrow.RecordBatch) {
	rule, err := w.scheme(records)
	check(b, err)
	t := trial{work: w}
	t.partitioner, err = engine.New(rule, records[0].Schema())
	check(b, err)
	stage, err := shuffle.New(rule, records[0].Schema(), shuffle.Options{Engine: engine})
	check(b, err)
	batches, rows := make([]*batch.Batch, len(records)), 0
	for i, record := range records {
		batches[i], err = batch.FromRecord(record)
		check(b, err)
		rows += batches[i].Rows
	}
	pass := func() error { return t.pass(b.Context(), batches, nil) }
	if w.throughStage {
		pass = func() error {
			_, err := stage.Run(b.Context(), streamOf(batches), discard)
			return err
		}
	}
	check(b, pass()) // this warms the pool
	timePasses(b, pass, rows)
}

// timePasses is what to focus a profile on.
func timePasses(b *testing.B, pass func() error, rows int) {
	for b.Loop() {
		check(b, pass())
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
