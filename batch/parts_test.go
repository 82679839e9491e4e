package batch_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/guard"
	"github.com/cleave-go/cleave/internal/workload"
)

func TestRetainedPartsOutliveAllElse(t *testing.T) {
	g := arrowgen.New(1)
	g.Allocator = guard.New(t, guard.End) // which unmaps what is freed, and fails the test for what is not
	types := slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes)
	record, want := g.Record(100, types...), arrowgen.New(1).Record(100, types...)
	whole, err := batch.FromRecord(record)
	if record.Release(); err != nil {
		t.Fatal(err)
	}
	parts, kept := batch.Parts{Batch: whole, Offsets: []int32{0, 0, 1, 38, 38, 100}}, map[int]arrow.RecordBatch{}
	for i, part := range parts.All() {
		part.Retain()
		kept[i] = part
	}
	for range parts.All() {
		break
	}
	if parts.Release(); len(kept) != 3 {
		t.Fatalf("there are %d parts with rows, not 3", len(kept))
	}
	for i, part := range kept {
		var origins []int
		for row := parts.Offsets[i]; row < parts.Offsets[i+1]; row++ {
			origins = append(origins, int(row))
		}
		if err := cmp.Or(array.ValidateRecordFull(part), reference.CheckRows(want, origins, part)); err != nil {
			t.Errorf("part %d: %v", i, err)
		}
		for k, column := range want.NewSlice(int64(origins[0]), int64(origins[0]+len(origins))).Columns() {
			if got := part.Column(k).Data().NullN(); got != column.NullN() {
				t.Errorf("part %d has %d nulls of %s, not %d", i, got, column.DataType(), column.NullN())
			}
		}
		part.Release()
	}
}

func BenchmarkAll(b *testing.B) {
	const partitions, rowsEach = 4096, 16
	for _, w := range []workload.Workload{workload.Narrow, workload.Lineitem, workload.CountryDictionary} {
		w.Rows = partitions * rowsEach
		whole, err := batch.FromRecord(w.Batch(0))
		if err != nil {
			b.Fatal(err)
		}
		parts := batch.Parts{Batch: whole}
		for i := range int32(partitions + 1) {
			parts.Offsets = append(parts.Offsets, i*rowsEach)
		}
		b.Run(w.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, part := range parts.All() {
					part.Column(0)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*partitions), "ns/part")
		})
	}
}
