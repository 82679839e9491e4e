package rebatch

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/mem"
)

type span struct{ from, to int }

func (s span) Halves() (front, back span, ok bool) {
	middle := (s.from + s.to) / 2
	return span{s.from, middle}, span{middle, s.to}, middle > s.from
}

func TestInHalves(t *testing.T) {
	other := errors.New("another fault")
	for _, c := range []struct {
		cause error
		most  int // that succeed
		done  []span
		want  error
	}{
		{batch.ErrOverflow, 2, []span{{0, 2}, {2, 3}, {3, 5}}, nil},
		{gpu.ErrOutOfMemory, 3, []span{{0, 2}, {2, 5}}, nil},
		{batch.ErrOverflow, 0, nil, batch.ErrOverflow},
		{other, 2, nil, other},
	} {
		var done []span
		var try func(span) error
		try = func(s span) error {
			if s.to-s.from > c.most {
				return InHalves(s, c.cause, try)
			}
			done = append(done, s)
			return nil
		}
		if err := try(span{0, 5}); !errors.Is(err, c.want) || !slices.Equal(done, c.done) {
			t.Errorf("%v past %d rows: did %v and got %v; want %v and %v", c.cause, c.most, done, err, c.done, c.want)
		}
	}
}

func TestLocate(t *testing.T) {
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: arrow.StructOf(arrow.Field{Name: "b", Type: arrow.ListOf(text)})},
		{Name: "a.b.item", Type: text},
		{Name: "a.c", Type: text},
	}, nil)
	const child = "a batch among rows 100 to 109: "
	for _, c := range []struct {
		column string
		row    int
		want   string
	}{
		{"a", 3, `column "a", row 103`},
		{"a.c", 3, `column "a.c", row 103`},
		{"a", batch.NoRow, `column "a"`},
		{"a.b", 3, child + `column "a.b", row 3`},
		{"a.b.item", 30, child + `column "a.b.item", row 30`},
	} {
		err := Locate(&batch.ColumnError{Column: c.column, Row: c.row, Err: batch.ErrMalformed}, schema, 100, 10)
		if !errors.Is(err, batch.ErrMalformed) || err.Error() != c.want+": malformed batch" {
			t.Errorf("got %v; want %s", err, c.want)
		}
	}
	if err := Locate(nil, schema, 100, 10); err != nil {
		t.Errorf("got %v for no error", err)
	}
}

// checked returns an engine and an allocator whose memory must all have been freed when the test ends.
func checked(t *testing.T) (*cleave.Engine, memory.Allocator) {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	engine, err := cleave.Open(cleave.Options{Backend: cleave.CPU, Allocator: allocator})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		engine.Close()
		allocator.AssertSize(t, 0)
	})
	return engine, allocator
}

// distinct returns batches of so many rows, each with a value of its own.
func distinct(t *testing.T, allocator memory.Allocator, dataType arrow.DataType, sizes ...int) (batches []*batch.Batch) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: dataType}}, nil)
	for i, rows := range sizes {
		builder := array.NewRecordBuilder(allocator, schema)
		for row := range rows {
			if err := builder.Field(0).AppendValueFromString(fmt.Sprint(i, "/", row)); err != nil {
				t.Fatal(err)
			}
		}
		record := builder.NewRecordBatch()
		b, err := batch.FromRecord(record)
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, b)
		record.Release()
		builder.Release()
	}
	return batches
}

// narrow has room for 128 values in one batch.
var narrow = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}

func tableOf(batches []*batch.Batch) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		for i, b := range batches {
			if !yield(b, nil) {
				mem.ReleaseAll(batches[i+1:])
				return
			}
		}
	}
}

func TestJoin(t *testing.T) {
	engine, allocator := checked(t)
	batches := distinct(t, allocator, narrow, 50, 50, 100, 100)
	defer mem.ReleaseAll(batches)
	joined, err := Join(t.Context(), engine, batches)
	defer mem.ReleaseAll(joined)
	if err != nil || len(joined) != 3 || joined[0].Rows != 100 {
		t.Errorf("got %d batches and %v; want the first two as one", len(joined), err)
	}
}

func TestGather(t *testing.T) {
	for _, c := range []struct {
		dataType arrow.DataType
		least    int
		sizes    []int
		want     []span
	}{
		{arrow.BinaryTypes.String, 10, []int{4, 4, 4, 3, 20, 1, 0}, []span{{0, 12}, {12, 15}, {15, 35}, {35, 36}}},
		{arrow.BinaryTypes.String, 0, []int{2, 0, 1}, []span{{0, 2}, {2, 2}, {2, 3}}},
		{arrow.BinaryTypes.String, 10, nil, nil},
		{narrow, 1000, []int{50, 50, 100, 100}, []span{{0, 100}, {100, 200}, {200, 300}}},
	} {
		engine, allocator := checked(t)
		var got []span
		table := tableOf(distinct(t, allocator, c.dataType, c.sizes...))
		err := Gather(t.Context(), engine, table, c.least, func(b *batch.Batch, first int64) error {
			got = append(got, span{int(first), int(first) + b.Rows})
			return nil
		})
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%v to at least %d: got %v and %v; want %v", c.sizes, c.least, got, err, c.want)
		}
	}
}

func TestGatherFindsTheBatchWithAFault(t *testing.T) {
	engine, allocator := checked(t)
	batches := distinct(t, allocator, arrow.BinaryTypes.String, 5, 5, 5, 5, 100)
	mem.View[int32](batch.Bytes(batches[2].Columns[0].Offsets))[2] = 1 << 20
	err := Gather(t.Context(), engine, tableOf(batches), 50, func(b *batch.Batch, _ int64) error {
		compact, err := engine.Compact(t.Context(), b)
		if err == nil {
			compact.Release()
		}
		return err
	})
	if !errors.Is(err, batch.ErrMalformed) || TooLarge(err) || !strings.Contains(err.Error(), "row 11:") {
		t.Errorf("got %v; want a fault in row 11", err)
	}
}

func TestGatherVisitsALargeBatchItself(t *testing.T) {
	engine, allocator := checked(t)
	batches := distinct(t, allocator, arrow.BinaryTypes.String, 1, 20, 20)
	var visited []*batch.Batch
	err := Gather(t.Context(), engine, tableOf(batches), 10, func(b *batch.Batch, _ int64) error {
		visited = append(visited, b)
		return nil
	})
	if err != nil || !slices.Equal(visited, batches) {
		t.Errorf("got %v, or slices of the batches", err)
	}
}

// The allocator's cleanup finds what is left behind.
func TestGatherReleasesTheBatchInHand(t *testing.T) {
	engine, allocator := checked(t)
	gather := func(visit Visitor) error {
		return Gather(t.Context(), engine, tableOf(distinct(t, allocator, narrow, 1, 20)), 10, visit)
	}
	if err := gather(func(*batch.Batch, int64) error { return batch.ErrLimit }); !errors.Is(err, batch.ErrLimit) {
		t.Errorf("got %v", err)
	}
	defer func() { _ = recover() }()
	t.Errorf("got %v", gather(func(*batch.Batch, int64) error { panic("the visit failed") }))
}

func TestHalvesOfOneBatch(t *testing.T) {
	_, allocator := checked(t)
	l := Load{First: 7}
	l.Add(distinct(t, allocator, arrow.BinaryTypes.String, 3)[0])
	defer l.Release()
	front, back, ok := l.Halves()
	if !ok || front.First != 7 || front.Rows != 1 || back.First != 8 || back.Rows != 2 {
		t.Fatalf("got %+v and %+v", front, back)
	}
	if _, _, ok := front.Halves(); ok {
		t.Error("one row was cut in two")
	}
}
