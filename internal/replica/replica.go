// Package replica turns a batch whose rows may go to several partitions into one whose rows each go to one, which any
// backend can move. It is written once for the host and the device, whose launches do not grow with the hot keys.
package replica

import (
	"context"
	"fmt"
	"iter"
	"sort"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

const idSize = 4

// Copies is the rows of a batch in their order, each once for every partition that it goes to. It is only a list of
// the rows that repeat, and borrows the batch and its ids.
type Copies struct {
	Len int

	on      backend.Backend
	batch   *batch.Batch
	marks   *batch.IDs
	repeats []repeat
}

// A repeat is a row that was routed to a mark.
type repeat struct {
	row, first int      // in the batch, and among the copies
	ids        []uint32 // one for each copy
}

func (r *repeat) end() int { return r.first + len(r.ids) }

// Of lists the copies of a batch, given what a plan that replicates has routed it to. The backend has both.
func Of(ctx context.Context, on backend.Backend, plan *routing.Plan, b *batch.Batch, marks *batch.IDs) (*Copies, error) {
	c := &Copies{Len: b.Rows, on: on, batch: b, marks: marks}
	list := func(m reshape.Machine, term *routing.Term) nothing {
		rows, found := marked(m, marks)
		c.repeats = make([]repeat, 0, len(rows))
		for i, mark := range found {
			row, ids := int(rows[i]), term.Marked(mark)
			c.repeats = append(c.repeats, repeat{row, row + c.Len - b.Rows, ids})
			c.Len += len(ids) - 1
		}
		if len(c.repeats) > 0 { // now, while a fault can be blamed on the batch's own row
			m.Each(len(b.Columns), func(k int) { reshape.Validate(m, &b.Columns[k], b.Rows) })
		}
		return nothing{}
	}
	_, err := backend.Reshape(ctx, on, list, plan.Terms[0])
	return c, err
}

type nothing struct{}

func (nothing) Release() {}

// after returns the repeats that have copies from a position on.
func (c *Copies) after(position int) []repeat {
	return c.repeats[sort.Search(len(c.repeats), func(i int) bool { return c.repeats[i].end() > position }):]
}

// SinglesEnd returns the first position, from one on, at which there is a row that repeats, or else Len.
func (c *Copies) SinglesEnd(from int) int {
	if later := c.after(from); len(later) > 0 {
		return max(later[0].first, from)
	}
	return c.Len
}

// Repeats reports whether any row was routed to a mark.
func (c *Copies) Repeats() bool { return len(c.repeats) > 0 }

// A Cursor goes through the spans of the batch of which the copies are made.
type Cursor struct {
	At     int // the position of the next copy
	copies *Copies
	later  []repeat
}

// From returns a cursor that is at a position.
func (c *Copies) From(position int) Cursor { return Cursor{position, c, c.after(position)} }

// Next returns the first row and the length of the span that starts at the cursor and ends by a position. It moves past it.
func (c *Cursor) Next(to int) (row, n int) {
	for len(c.later) > 0 && c.later[0].end()-1 <= c.At { // a row's last copy starts the next span
		c.later = c.later[1:]
	}
	row = c.copies.batch.Rows - (c.copies.Len - c.At)
	if len(c.later) > 0 {
		r := &c.later[0]
		row, to = r.row-max(r.first-c.At, 0), min(max(r.first, c.At)+1, to)
	}
	n, c.At = to-c.At, to
	return row, n
}

// A Stretch is some copies: one each of so many Rows, or else one of a Row for each of its IDs.
type Stretch struct {
	Row, Rows int
	IDs       []uint32
}

// Stretches yields those of the copies from up to to.
func (c *Copies) Stretches(from, to int) iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		at := from
		for _, r := range c.after(from) {
			if at < r.first && !yield(Stretch{Row: r.row - (r.first - at), Rows: min(r.first, to) - at}) || to <= r.first {
				return
			}
			ids := r.ids[max(at-r.first, 0):min(to-r.first, len(r.ids))]
			if at = r.end(); !yield(Stretch{Row: r.row, IDs: ids}) || to <= at {
				return
			}
		}
		yield(Stretch{Row: c.batch.Rows - (c.Len - at), Rows: to - at})
	}
}

// PutIDs sets the id of each copy from a position on, for a batch on the host.
func (c *Copies) PutIDs(ids []uint32, from int) {
	marks := c.marks.Values()
	for s := range c.Stretches(from, from+len(ids)) {
		ids = ids[copy(ids, s.IDs)+copy(ids, marks[s.Row:][:s.Rows]):]
	}
}

// AreFew reports whether the rows that repeat have so few copies that it pays to take the batch a span at a time.
func (c *Copies) AreFew() bool {
	const leastRowsEach = 16
	return (c.Len-c.batch.Rows)*leastRowsEach <= c.Len
}

// CheckRows reports an error if no batch can have so many copies.
func CheckRows(n int) error {
	if n > layout.MaxRows {
		return fmt.Errorf("%w: with their replicas there are %d rows, and the most is %d", batch.ErrOverflow, n, layout.MaxRows)
	}
	return nil
}
