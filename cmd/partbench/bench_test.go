package main

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
)

// BenchmarkWork is the standard table on one thread, for profiling:
//
//	go test ./cmd/partbench -run - -bench 'Work/text,hash' -cpuprofile cpu.out
func BenchmarkWork(b *testing.B) {
	pool := batch.NewPool()
	defer pool.Close()
	engine, err := cleave.Open(cleave.Options{Threads: 1, Allocator: pool})
	check(b, err)
	for _, s := range slices.Concat(standardTables[0].sections, standardTables[1].sections) {
		load := sync.OnceValue(func() []arrow.RecordBatch { return slices.Collect(s.workload.All()) })
		for _, w := range slices.DeleteFunc(slices.Clone(s.works), func(w work) bool { return w.unpooled }) {
			b.Run(s.workload.Name+","+strings.ReplaceAll(w.name, " ", ""), func(b *testing.B) {
				records := load()
				rule, err := w.scheme(records)
				check(b, err)
				p, err := engine.New(rule, records[0].Schema())
				check(b, err)
				for i := 0; b.Loop(); i++ {
					parts, err := p.Partition(b.Context(), records[i%len(records)])
					check(b, err)
					parts.Release()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*s.workload.Rows), "ns/row")
			})
		}
	}
}
