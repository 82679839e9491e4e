package shuffle

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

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
				l.bytes += by * a.rounded()
			}
		})
	}
}

// without returns the bytes that are not in some allocations.
func (l *ledger) without(allocations []allocation) int {
	bytes, met := l.bytes, map[allocation]bool{}
	for _, a := range allocations {
		if l.uses[a] > 0 && !met[a] {
			bytes, met[a] = bytes-a.rounded(), true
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
	switch b := b.(type) {
	case *memory.Buffer:
		data := mem.Whole(b).Buf()
		return allocation{uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))), len(data)}
	case interface{ Whole() batch.Buffer }:
		return allocationOf(b.Whole())
	default:
		return allocation{batch.Address(b), b.Len()}
	}
}

// rounded returns the size as a pool rounds it.
func (a allocation) rounded() int {
	if a.size == 0 {
		return 0
	}
	return mem.SizeClass(a.size)
}
