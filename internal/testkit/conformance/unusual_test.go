package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

func runsOf(t testing.TB, rows int, ends, values string) arrow.RecordBatch {
	children := []arrow.ArrayData{fromJSON(t, int64s, ends), fromJSON(t, int8s, values)}
	return recordOf(array.NewData(arrow.RunEndEncodedOf(int64s, int8s), rows, make([]*memory.Buffer, 1), children, 0, 0))
}

// A number for each of these rows would take 16 GB.
func TestJoiningLongRunsCostsOnlyTheRuns(t *testing.T) {
	record := runsOf(t, 1_000_000_000, `[2, 10, 999999997, 1000000000]`, `[1, 2, 3, 4]`)
	forEachMachine(t, func(s *subject) {
		joined := must(s.tryConcat(3, record, record))(s)
		defer joined.Release()
		runs := joined.Column(0).(*array.RunEndEncoded)
		if got := fmt.Sprint(runs.RunEndsArr(), runs.Values()); got != "[7 999999994 1000000001 1999999988] [2 3 2 3]" {
			s.Errorf("got %s", got)
		}
	})
}

func TestPackingRunsThatDoNotAscend(t *testing.T) {
	record := runsOf(t, 9, `[5, 2, 9]`, `[1, 2, 3]`)
	forEachMachine(t, func(s *subject) {
		s.wantFault(errorOf(s.tryPack(record)), batch.ErrMalformed, "k0.run_ends", 1)
	})
}

// A search for the first and the last row may pass over the ends that are out of order, and see only sound ones between.
func TestRunsThatASearchWouldPassOver(t *testing.T) {
	forEachMachine(t, func(s *subject) {
		for ends, row := range map[string]int{`[99, 2, 3, 4, 5]`: 1, `[1, 99, 3, 4, 5]`: 2, `[1, 2, 99, 4, 5]`: 3, `[1, 2, 3, 99, 5]`: 4} {
			b := must(reshape.Open(s.receivedAsIs(runsOf(s.T, 5, ends, `[1, 2, 3, 4, 5]`))))(s)
			s.wantFault(errorOf(s.engine.Pack(s.Context(), b)), batch.ErrMalformed, "k0.run_ends", row)
			s.wantFault(errorOf(s.engine.Concat(s.Context(), b, b)), batch.ErrMalformed, "k0.run_ends", row)
			b.Release()
		}
	})
}

func TestAThinSliceChecksTheRunsThatItUses(t *testing.T) {
	const runs = 3000
	ends := sequence(runs, func(i int) int { return i + 1 })
	ends[2001] = ends[2000]
	record := runsOf(t, runs, string(must(json.Marshal(ends))(t)), string(must(json.Marshal(make([]int, runs)))(t)))
	forEachMachine(t, func(s *subject) {
		b := must(reshape.Open(s.receivedAsIs(record)))(s)
		defer b.Release()
		pack := func(from, to int32) (*batch.PackedParts, error) {
			return s.engine.PackParts(s.Context(), &batch.Parts{Batch: b, Offsets: []int32{from, to}})
		}
		must(pack(10, 20))(s).Release()
		s.wantFault(errorOf(pack(1995, 2005)), batch.ErrMalformed, "k0.run_ends", 2001)
	})
}

// Nothing checks the buffers of a column that has no rows, so Arrow must not be given them.
func TestAnEmptyDictionaryCanBeWritten(t *testing.T) {
	for _, entries := range []arrow.DataType{utf8, arrow.LargeListOf(utf8), arrow.ListViewOf(utf8)} {
		for _, offsets := range []batch.Buffer{nil, bufferOf[uint8](1), bufferOf[int64](9)} {
			field := arrow.Field{Type: &arrow.DictionaryType{IndexType: int8s, ValueType: entries, Ordered: true}, Nullable: true}
			c := must(batch.NewColumn(field))(t)
			c.Nulls, c.Validity, c.Values, c.Children[0].Offsets = 1, bufferOf[uint8](0), bufferOf[int8](0), offsets
			b := &batch.Batch{Schema: arrow.NewSchema([]arrow.Field{field}, nil), Rows: 1, Columns: []batch.Column{c}}
			var stream bytes.Buffer
			if err := cleave.Default().WriteIPC(t.Context(), &stream, b); err != nil {
				t.Errorf("%s with %d bytes of offsets: %v", entries, mem.Len(offsets), err)
			} else if got := must(must(ipc.NewReader(&stream))(t).Read())(t).Column(0); got.Len() != 1 || got.IsValid(0) {
				t.Errorf("%s: got %s", entries, got)
			}
		}
	}
}

// Otherwise a header of a megabyte could make gigabytes of names.
func TestChildrenDoNotRepeatALongName(t *testing.T) {
	c := must(batch.NewColumn(arrow.Field{Name: strings.Repeat("€", 1<<16), Type: arrow.ListOf(int8s)}))(t)
	if got, want := c.Children[0].Name, strings.Repeat("€", 341)+"....item"; got != want {
		t.Errorf("the child's name has %d bytes, not %d", len(got), len(want))
	}
}

func TestJoiningManyDictionaries(t *testing.T) {
	letters := sequence(scaled(60), func(i int) arrow.RecordBatch {
		return dictionaryOf(t, false, fmt.Sprintf(`["unused", "%c"]`, 'a'+i%26), 1)
	})
	letters = slices.Repeat(letters, 2)
	forEachMachine(t, func(s *subject) {
		joined := must(s.tryConcat(0, letters...))(s)
		defer joined.Release()
		for i, want := range letters {
			if got := joined.Column(0).ValueStr(i); got != want.Column(0).ValueStr(0) {
				s.Errorf("row %d is %s", i, got)
			}
		}
	})
}
