package shuffle

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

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
			l.allocations, l.bytes = append(l.allocations, a), l.bytes+a.rounded()
		}
		if a.size > largest.size {
			largest.allocation, largestBuffer = a, *field
		}
	}
	for i := range b.Columns {
		each(&b.Columns[i], visit)
	}
	if host, ok := largestBuffer.(*memory.Buffer); ok {
		data := mem.Whole(host).Bytes()
		copy(largest.ending[:], data[max(len(data)-len(largest.ending), 0):])
	}
	l.renewed, l.largest = largest == l.largest, largest
}
