package shuffle_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

// openEngine fails the test unless all the engine's memory has come back, and no goroutine is left, when it ends.
func openEngine(t *testing.T, backend cleave.Backend) *cleave.Engine {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	engine := must(cleave.Open(cleave.Options{Backend: backend, Allocator: allocator}))
	goroutines := runtime.NumGoroutine()
	t.Cleanup(func() {
		check(t, engine.Close())
		allocator.AssertSize(t, 0)
		for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Fatalf("%d goroutines are left over", runtime.NumGoroutine()-goroutines)
			}
		}
	})
	return engine
}

func newStage(t testing.TB, s scheme.Scheme, schema *arrow.Schema, options shuffle.Options) *shuffle.Stage {
	t.Helper()
	stage, err := shuffle.New(s, schema, options)
	check(t, err)
	t.Cleanup(func() { check(t, stage.Close()) })
	return stage
}

func streamOf(records ...arrow.RecordBatch) shuffle.Stream {
	return shuffle.FromRecords(func(yield func(arrow.RecordBatch, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	})
}

func hashInto(n int) scheme.Hash { return scheme.Hash{Keys: []string{"key"}, Partitions: n} }

func discard(context.Context, shuffle.Piece) error { return nil }

// A judge knows, from single-key routing, the rows that each partition is still owed.
type judge struct {
	engine *cleave.Engine
	owed   map[scheme.Label][][]byte
	rows   map[scheme.Label]int64
	pieces int64
}

func newJudge(engine *cleave.Engine, plan *scheme.Plan, records []arrow.RecordBatch) *judge {
	j := &judge{engine: engine, owed: map[scheme.Label][][]byte{}, rows: map[scheme.Label]int64{}}
	var first uint64
	for _, record := range records {
		for row := range int(record.NumRows()) {
			for _, label := range must(reference.Labels(plan, first+uint64(row), record, row)) {
				j.owed[label] = append(j.owed[label], valuesOf(record, row))
				j.rows[label]++
			}
		}
		first += uint64(record.NumRows())
	}
	return j
}

func valuesOf(record arrow.RecordBatch, row int) (values []byte) {
	for _, column := range record.Columns() {
		values = reference.AppendValue(values, column.Data(), row)
	}
	return values
}

func (j *judge) sink(ctx context.Context, piece shuffle.Piece) error {
	record, err := j.engine.Download(ctx, piece.Batch)
	if err != nil {
		return err
	}
	defer record.Release()
	owed := j.owed[piece.Label]
	if piece.Batch.Rows == 0 || piece.Batch.Rows > len(owed) {
		return fmt.Errorf("partition %d gets %d rows, but is owed %d", piece.Label, piece.Batch.Rows, len(owed))
	}
	for row := range piece.Batch.Rows {
		if got := valuesOf(record, row); !bytes.Equal(got, owed[row]) {
			return fmt.Errorf("partition %d gets %q, but is owed %q", piece.Label, got, owed[row])
		}
	}
	j.owed[piece.Label], j.pieces = owed[piece.Batch.Rows:], j.pieces+1
	return nil
}

func (j *judge) conclude(t *testing.T, stats shuffle.Stats) {
	t.Helper()
	for label, owed := range j.owed {
		if len(owed) > 0 {
			t.Fatalf("partition %d lacks %d rows", label, len(owed))
		}
	}
	if len(stats.Partitions) != len(j.rows) || stats.Pieces != j.pieces {
		t.Errorf("%d partitions and %d pieces are counted, want %d and %d",
			len(stats.Partitions), stats.Pieces, len(j.rows), j.pieces)
	}
	for _, p := range stats.Partitions {
		if p.Rows != j.rows[p.Label] {
			t.Errorf("partition %d is counted as %d rows, want %d", p.Label, p.Rows, j.rows[p.Label])
		}
	}
}

// A trial is a stream through a stage.
type trial struct {
	scheme  scheme.Scheme
	options shuffle.Options
	records []arrow.RecordBatch
	layout  shuffle.Layout
	upload  func(i int) bool // whether record i comes in on the device
	watch   func(shuffle.Piece)
}

// run checks that each partition gets exactly its rows, in order.
func (c trial) run(t *testing.T) shuffle.Stats {
	t.Helper()
	if c.options.Engine == nil {
		c.options.Engine = openEngine(t, cleave.CPU)
	}
	stage := newStage(t, c.scheme, c.records[0].Schema(), c.options)
	j := newJudge(c.options.Engine, stage.Plan(), c.records)
	stats, err := stage.Run(t.Context(), c.stream(t), func(ctx context.Context, piece shuffle.Piece) error {
		if c.watch != nil {
			c.watch(piece)
		}
		return j.sink(ctx, piece)
	})
	check(t, err)
	j.conclude(t, stats)
	return stats
}

func (c trial) stream(t *testing.T) shuffle.Stream {
	return shuffle.Stream{Layout: c.layout, Batches: func(yield func(*batch.Batch, error) bool) {
		turn := func(i int) bool {
			convert := batch.FromRecord
			if c.upload != nil && c.upload(i) {
				convert = func(r arrow.RecordBatch) (*batch.Batch, error) { return c.options.Engine.Upload(t.Context(), r) }
			}
			b, err := convert(c.records[i])
			if err == nil {
				defer b.Release()
			}
			return yield(b, err)
		}
		for i := 0; i < len(c.records) && turn(i); {
			i++
		}
	}}
}
