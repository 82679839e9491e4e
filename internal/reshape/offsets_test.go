package reshape

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// Each of many parts may use all of one dictionary.
func TestPartsMayHaveOver4GiBOfStringsTogether(t *testing.T) {
	const size, rowsEach, parts = 1 << 20, 1 << 10, 5
	g := gatherer{vectors: vectors{NewHost(t.Context(), memory.DefaultAllocator, 1)}, apart: true}
	text := batch.Column{Type: arrow.BinaryTypes.String, Layout: layout.Layout{Shape: layout.Variable, Width: 4}}
	out := gathered{Child: batch.Child{Column: text, Len: rowsEach * parts}}
	text.Offsets, text.Values = g.Upload(mem.View[byte]([]int32{0, size})), g.Scratch(size)

	bounds := boundsOf(parts, func(int) int { return rowsEach })
	items := g.offsets(&out, picked([]*batch.Column{&text}, bounds, Constant(0, out.Len)))
	if want := []int{0, 1 << 30, 2 << 30, 3 << 30, 4 << 30, 5 << 30}; g.Err() != nil || !slices.Equal(items.bounds, want) {
		t.Fatalf("the parts' bytes end at %v, with the error %v", items.bounds, g.Err())
	}
	for row, offset := range mem.View[uint32](batch.Bytes(out.Offsets)) {
		if offset != uint32(row*size) {
			t.Fatalf("row %d starts at %d", row, offset)
		}
	}
}
