package shuffle

import (
	"sort"

	"github.com/cleave-go/cleave/batch"
)

// A sizer gives the bytes that any run of a checked batch's rows uses. It stays within the buffers even where their
// offsets are wrong, which whoever moves the rows reports.
type sizer struct {
	bits    int // in every row
	strings []*batch.Column
}

func measure(b *batch.Batch) sizer {
	var s sizer
	for i := range b.Columns {
		c := &b.Columns[i]
		if c.Validity != nil {
			s.bits++
		}
		if c.Shape == batch.Bits {
			s.bits++
		}
		s.bits += 8 * c.Width
		switch {
		case c.Shape != batch.Variable:
		case b.Device == nil:
			s.strings = append(s.strings, c)
		default:
			s.bits += 8 * batch.Len(c.Values) / max(1, batch.Len(c.Offsets)/c.Width-1)
		}
	}
	return s
}

func (s sizer) bytes(from, to int) int {
	bytes := ((to-from)*s.bits + 7) / 8
	for _, c := range s.strings {
		bytes += int(min(max(c.OffsetAt(to)-c.OffsetAt(from), 0), int64(batch.Len(c.Values))))
	}
	return bytes
}

// fit returns the end of the longest run of rows that starts at from, ends by to and uses at most room bytes.
func (s sizer) fit(from, to, room int) int {
	if s.bytes(from, to) <= room {
		return to
	}
	return from + sort.Search(to-from, func(n int) bool { return s.bytes(from, from+n+1) > room })
}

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
		for _, slot := range b.Columns[i].Buffers() {
			buffer := *slot
			if batch.Len(buffer) == 0 {
				continue
			}
			before := l.uses[buffer]
			if l.uses[buffer] += by; before+by == 0 {
				delete(l.uses, buffer)
			}
			if before == 0 || before+by == 0 {
				l.bytes += by * batch.SizeClass(buffer.Len())
			}
		}
	}
}
