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

// slicing estimates the fixed cost of copying any span of a host batch's rows, as bytes of heap (see [sliceCost]). The
// columns that are left to [copyFixed] count for little.
func (f footprint) slicing() int {
	if slab.Pays(0, f.buffers) {
		return f.heap - f.fixed*int(unsafe.Sizeof(batch.Child{}))*31/32
	}
	return f.heap
}

// bufferHeap is the bytes of a host buffer itself.
const bufferHeap = int(unsafe.Sizeof(memory.Buffer{}))

// A ledger counts the memory that a set of batches keeps alive: each allocation once, and as a pool rounds it.
type ledger struct {
	uses  map[allocation]int
	bytes int
}

func (l *ledger) add(b *batch.Batch)    { l.change(b, +1) }
func (l *ledger) remove(b *batch.Batch) { l.change(b, -1) }

func (l *ledger) change(b *batch.Batch, by int) {
	if l.uses == nil {
		l.uses = map[allocation]int{}
	}
	var last allocation
	for i := range b.Columns {
		b.Columns[i].EachBuffer(func(field *batch.Buffer) {
			a := allocationOf(*field)
			if a == last {
				return
			}
			before := l.uses[a]
			last = a
			if before+by == 0 {
				delete(l.uses, a)
			} else {
				l.uses[a] = before + by
			}
			if before == 0 || before+by == 0 {
				l.bytes += by * mem.SizeClass(a.size)
			}
		})
	}
}

// without returns the bytes that are not in some allocations.
func (l *ledger) without(allocations []allocation) int {
	bytes, met := l.bytes, map[allocation]bool{}
	for _, a := range allocations {
		if l.uses[a] > 0 && !met[a] {
			bytes, met[a] = bytes-mem.SizeClass(a.size), true
		}
	}
	return bytes
}

// An allocation is the memory that a buffer keeps alive, as far as that can be known.
type allocation struct {
	address uint64
	size    int
}

func allocationOf(b batch.Buffer) allocation {
	whole := mem.Whole(b)
	if host, ok := whole.(*memory.Buffer); ok {
		return allocation{uint64(uintptr(unsafe.Pointer(unsafe.SliceData(host.Buf())))), len(host.Buf())}
	}
	return allocation{batch.Address(whole), whole.Len()}
}

// eachShared visits the buffers that the rows of a column share, which moving them does not copy.
func eachShared(c *batch.Column, visit func(*batch.Buffer)) {
	for i := range c.Data {
		if c.Data[i] != nil {
			visit(&c.Data[i])
		}
	}
	for k := range c.Children {
		if child := &c.Children[k].Column; c.Shape == layout.Indexed || c.Shape == layout.ListView {
			child.EachBuffer(visit)
		} else {
			eachShared(child, visit)
		}
	}
}

// A loan is some of the memory of the source's last batch. If it has come in two batches in a row, as a dictionary or a
// sliced table does, the source is keeping it anyway, and so may the stream. Otherwise it counts against the budget.
type loan struct {
	allocations []allocation
	bytes       int
	renewed     bool
	largest     mark
}

// kept returns the bytes that the source is known to keep.
func (l *loan) kept() int {
	if l.renewed {
		return l.bytes
	}
	return 0
}

// A mark recognises an allocation without keeping it alive. Its last bytes tell it from a later one at the same
// address. A false match only counts memory wrongly, and changes no row.
type mark struct {
	allocation
	ending [32]byte // on the host
}

// next makes the loan the buffers of b that each visits, and notes whether the largest was in the last batch too.
func (l *loan) next(b *batch.Batch, each func(*batch.Column, func(*batch.Buffer))) {
	var largest mark
	var largestBuffer batch.Buffer
	l.allocations, l.bytes = l.allocations[:0], 0
	visit := func(field *batch.Buffer) {
		a := allocationOf(*field)
		if n := len(l.allocations); n == 0 || a != l.allocations[n-1] {
			l.allocations, l.bytes = append(l.allocations, a), l.bytes+mem.SizeClass(a.size)
		}
		if a.size > largest.size {
			largest.allocation, largestBuffer = a, *field
		}
	}
	for i := range b.Columns {
		each(&b.Columns[i], visit)
	}
	if host, ok := mem.Whole(largestBuffer).(*memory.Buffer); ok {
		data := host.Bytes()
		copy(largest.ending[:], data[max(len(data)-len(largest.ending), 0):])
	}
	l.renewed, l.largest = largest == l.largest, largest
}
