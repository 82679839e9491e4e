package shuffle

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/slab"
)

// A footprint is the memory of a batch, whatever its rows use of it. For a few rows of many columns, that is far more.
type footprint struct {
	heap    int // the bytes of the batch itself, which each slice has again
	buffers int // that a copy of some rows has
	ragged  int // the bytes that its offsets point into
	fixed   int // its columns of a fixed width
	ordered int // the bytes of ordered dictionaries, which a packed piece has whole
}

func footprintOf(b *batch.Batch) footprint {
	f := footprint{heap: int(unsafe.Sizeof(*b))}
	for i := range b.Columns {
		f.add(&b.Columns[i])
		if b.Columns[i].Shape == layout.Fixed {
			f.fixed++
		}
	}
	return f
}

func (f *footprint) add(c *batch.Column) {
	f.heap += int(unsafe.Sizeof(batch.Child{})) + len(c.Data)*int(unsafe.Sizeof(c.Values))
	f.buffers += min(len(c.Data), 1)
	for _, field := range reshape.Buffers(c) {
		f.buffers += min(mem.Len(*field), 1)
	}
	ragged := f.ragged
	for k := range c.Children {
		f.add(&c.Children[k].Column)
	}
	switch c.Shape {
	case layout.Variable:
		f.ragged += mem.Len(c.Values)
	case layout.List:
		f.ragged = ragged + reshape.Size(c.Children[0].Column)
	case layout.Indexed:
		f.ragged = ragged
		if reshape.IsOrdered(c) {
			f.ordered += mem.Alignment + reshape.Size(c.Children[0].Column) // even an empty one may have an offset
		}
	}
}

// least returns the memory of a copy of the batch that has just one row.
func (f footprint) least() int {
	if slab.Pays(0, f.buffers) {
		return f.heap + f.buffers*(mem.Alignment+bufferHeap) + mem.SizeClass(1)
	}
	return f.heap + f.buffers*mem.SizeClass(1)
}

// slicing estimates the fixed cost of copying any span of a host batch's rows, as bytes of heap (see [sliceCost]). Short
// columns of a fixed width count for little: see [reshape.ConcatSpans].
func (f footprint) slicing() int {
	if slab.Pays(0, f.buffers) {
		return f.heap - f.fixed*int(unsafe.Sizeof(batch.Child{}))*31/32
	}
	return f.heap
}

// bufferHeap is the bytes of a host buffer itself.
const bufferHeap = int(unsafe.Sizeof(memory.Buffer{}))
