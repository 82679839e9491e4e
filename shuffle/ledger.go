package shuffle

import "github.com/cleave-go/cleave/batch"

// A ledger counts the memory that a set of batches keeps alive: each buffer once, whole, and as a pool rounds it.
type ledger struct {
	uses  map[batch.Buffer]int
	bytes int
}

func (l *ledger) add(b *batch.Batch)    { l.change(b, +1) }
func (l *ledger) remove(b *batch.Batch) { l.change(b, -1) }

func (l *ledger) change(b *batch.Batch, by int) {
	if l.uses == nil {
		l.uses = map[batch.Buffer]int{}
	}
	for i := range b.Columns {
		b.Columns[i].EachBuffer(func(slot *batch.Buffer) {
			buffer := *slot
			before := l.uses[buffer]
			if l.uses[buffer] += by; before+by == 0 {
				delete(l.uses, buffer)
			}
			if size := buffer.Len(); size > 0 && (before == 0 || before+by == 0) {
				l.bytes += by * batch.SizeClass(size)
			}
		})
	}
}
