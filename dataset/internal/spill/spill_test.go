package spill

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/dataset/internal/stash"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open returns a spill that must give all its memory back.
func open(t *testing.T) *Spill {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	engine := must(cleave.Open(cleave.Options{Backend: cleave.CPU, Allocator: allocator}))
	s := New(must(os.CreateTemp(t.TempDir(), "")), engine.Compact, stash.BudgetOf(allocator), func(*os.File, int64, int64) {})
	t.Cleanup(func() { s.Close(); engine.Close(); allocator.AssertSize(t, 0) })
	return s
}

func add(t *testing.T, s *Spill, to *Chain, record arrow.RecordBatch) error {
	piece, err := s.Compact(t.Context(), must(batch.FromRecord(record)))
	if err != nil {
		return err
	}
	defer piece.Release()
	return errors.Join(s.Add(to, piece), s.Flush())
}

func drain(s *Spill, chain Chain, visit func(arrow.RecordBatch)) {
	must(0, s.Drain(chain, func(piece *batch.Batch) error {
		defer piece.Release()
		record := must(piece.Record())
		defer record.Release()
		visit(record)
		return nil
	}))
}

func appendValues(all []byte, record arrow.RecordBatch) []byte {
	for _, column := range record.Columns() {
		for i := range column.Len() {
			all = reference.AppendValue(all, column.Data(), i)
		}
	}
	return all
}

func TestPiecesOfEveryTypeComeBack(t *testing.T) {
	ordered := func(values arrow.DataType) arrow.DataType {
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: values, Ordered: true}
	}
	types := slices.Concat(arrowgen.FlatTypes, arrowgen.OtherTypes,
		[]arrow.DataType{arrow.ListOf(ordered(arrow.ListOf(ordered(arrow.BinaryTypes.StringView))))})
	s, g := open(t), arrowgen.New(1)
	var chains [2]Chain
	var want [2][]byte
	for i := range 5 {
		record := g.Record(1+g.IntN(20), types...)
		must(0, add(t, s, &chains[i%2], record))
		want[i%2] = appendValues(want[i%2], record)
	}
	for i, chain := range chains {
		var got []byte
		drain(s, chain, func(record arrow.RecordBatch) { got = appendValues(got, record) })
		if !bytes.Equal(got, want[i]) {
			t.Errorf("chain %d has other values", i)
		}
	}
}

// ranks returns one row, and an ordered dictionary of 1,000 strings of 10 bytes.
func ranks() arrow.RecordBatch {
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.BinaryTypes.String, Ordered: true}
	indices, entries := array.NewInt16Builder(memory.DefaultAllocator), array.NewStringBuilder(memory.DefaultAllocator)
	indices.Append(7)
	for i := range 1000 {
		entries.Append(fmt.Sprintf("%010d", i))
	}
	column := array.NewDictionaryArray(t, indices.NewArray(), entries.NewArray())
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "rank", Type: t}}, nil), []arrow.Array{column}, 1)
}

func TestAnOrderedDictionaryIsStoredOnce(t *testing.T) {
	s, equal := open(t), []arrow.RecordBatch{ranks(), ranks()}
	var chain Chain
	for i := range 100 {
		must(0, add(t, s, &chain, equal[i/10%2]))
	}
	if size := must(s.file.Stat()).Size(); size > 14_000+100*100 {
		t.Errorf("the file has %d bytes", size)
	}
	drain(s, chain, func(record arrow.RecordBatch) {
		column := record.Column(0).(*array.Dictionary)
		if column.Dictionary().Len() != 1000 || column.ValueStr(0) != "0000000007" {
			t.Fatalf("got %s of %d entries", column.ValueStr(0), column.Dictionary().Len())
		}
	})
}

func TestAnOrderedDictionaryIsChecked(t *testing.T) {
	s, damaged := open(t), ranks()
	mem.View[int32](damaged.Column(0).Data().Dictionary().Buffers()[1].Bytes())[500] = 1 << 30
	if err := add(t, s, new(Chain), damaged); !errors.Is(err, batch.ErrMalformed) {
		t.Errorf("got %v", err)
	}
	s.budget.Total = 20_000
	if err := add(t, s, new(Chain), ranks()); !errors.Is(err, stash.ErrMemory) {
		t.Errorf("got %v", err)
	}
}

func TestAnOrderedDictionaryMustLeaveRoomForManyRows(t *testing.T) {
	s, record := open(t), ranks()
	s.budget.Total = 200_000
	var chain Chain
	must(0, add(t, s, &chain, record))
	s.rowBytes = 20_000
	if err := add(t, s, &chain, record); !errors.Is(err, stash.ErrMemory) {
		t.Errorf("got %v", err)
	}
}
