// Package replica turns a batch whose rows may go to several partitions into one whose rows each go to one, which any
// backend can move. It is written once for the host and the device, whose launches do not grow with the hot keys.
package replica

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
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
		for row, mark := range marked(m, marks) {
			ids := term.Marked(mark)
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

// marked yields the rows that were routed to marks, and those marks. From a device, only they come to the host.
func marked(m reshape.Machine, marks *batch.IDs) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		if marks.Device == nil {
			first := uint32(marks.Partitions)
			for row, id := range marks.Values() {
				if id >= first && !yield(row, id) {
					return
				}
			}
			return
		}
		rows, found := markedOnDevice(m, marks)
		for i := 0; i < len(rows) && yield(int(rows[i]), found[i]); i++ {
		}
	}
}

func markedOnDevice(m reshape.Machine, marks *batch.IDs) (rows, found []uint32) {
	ids := reshape.Ints{Buffer: marks.Buffer, Len: marks.Rows, Width: idSize, Unsigned: true}
	firstMark := reshape.Uploaded(m, []int64{int64(marks.Partitions)})
	isMark := reshape.Temporary(m, ids.Len, 1)
	m.Compute(reshape.Search, isMark, firstMark, ids)
	_, where := reshape.Where(m, isMark)
	n := where.Len
	if n == 0 {
		return nil, nil
	}
	both := reshape.Temporary(m, 2*n, idSize)
	m.Compute(reshape.Add, both.Slice(0, n), where, reshape.Ints{})
	m.Compute(reshape.Lookup, both.Slice(n, n), ids, where)
	words := mem.View[uint32](m.Download(both.Buffer, 0, 2*n*idSize))
	return words[:len(words)/2], words[len(words)/2:]
}

// after returns the repeats that have copies from a position on.
func (c *Copies) after(position int) []repeat {
	return c.repeats[sort.Search(len(c.repeats), func(i int) bool { return c.repeats[i].end() > position }):]
}

// rowAt returns the row of which the copy at a position is one.
func (c *Copies) rowAt(position int) int {
	later := c.after(position)
	if len(later) == 0 {
		return c.batch.Rows - (c.Len - position)
	}
	return later[0].row - max(later[0].first-position, 0)
}

// SinglesEnd returns the first position, from one on, at which there is a row that repeats, or else Len.
func (c *Copies) SinglesEnd(from int) int {
	if later := c.after(from); len(later) > 0 {
		return max(later[0].first, from)
	}
	return c.Len
}

// Spans yields the first row and the length of each span of the batch of which the copies from up to to are made.
func (c *Copies) Spans(from, to int) iter.Seq2[int, int] {
	return func(yield func(row, n int) bool) {
		start, row := from, c.rowAt(from)
		for _, r := range c.after(from) {
			if r.first >= to {
				break
			}
			for again := max(r.first, from) + 1; again < min(r.end(), to); again++ {
				if !yield(row, again-start) {
					return
				}
				start, row = again, r.row
			}
		}
		yield(row, to-start)
	}
}

// Routed is a batch and the partition of each row.
type Routed struct {
	Batch *batch.Batch
	IDs   *batch.IDs
}

// Release gives up both.
func (r Routed) Release() {
	r.Batch.Release()
	r.IDs.Release()
}

// Take returns the copies from up to to. Unless a row repeats among them, they are a slice of the batch.
func (c *Copies) Take(ctx context.Context, from, to int) (Routed, error) {
	if to-from > layout.MaxRows {
		return Routed{}, fmt.Errorf("%w: with their replicas there are %d rows, and the most is %d", batch.ErrOverflow, to-from, layout.MaxRows)
	}
	ids := *c.marks
	ids.Rows = to - from
	if row := c.rowAt(from); c.SinglesEnd(from) >= to {
		ids.Buffer = mem.Slice(ids.Buffer, row*idSize, ids.Rows*idSize)
		return Routed{c.batch.Slice(row, row+ids.Rows), &ids}, nil
	}
	both, err := backend.Reshape(ctx, c.on, func(m reshape.Machine, c *Copies) *batch.Batch { return c.gather(m, from, to) }, c)
	if err != nil {
		return Routed{}, err
	}
	last := len(both.Columns) - 1
	ids.Buffer, both.Columns = both.Columns[last].Values, both.Columns[:last]
	return Routed{both, &ids}, nil
}

// gather returns some copies, with their ids as one more column.
func (c *Copies) gather(m reshape.Machine, from, to int) *batch.Batch {
	var starts, ends, positions, ids []int64
	end := 0
	for row, n := range c.Spans(from, to) {
		end += n
		starts, ends = append(starts, int64(row)), append(ends, int64(end))
	}
	for _, r := range c.after(from) {
		if r.first >= to {
			break
		}
		for position := max(r.first, from); position < min(r.end(), to); position++ {
			const notZero = 1 << 32 // which Place would skip
			positions, ids = append(positions, int64(position-from)), append(ids, notZero+int64(r.ids[position-r.first]))
		}
	}
	both := *c.batch
	both.Columns = append(slices.Clip(both.Columns), *reshape.IDColumn(c.marks))
	taken := reshape.Take(m, &both, reshape.Selection{Starts: reshape.Uploaded(m, starts), Ends: reshape.Uploaded(m, ends), Len: end})
	if taken != nil {
		marks := reshape.Ints{Buffer: taken.Columns[len(c.batch.Columns)].Values, Len: end, Width: idSize}
		m.Place(marks, reshape.Uploaded(m, ids), reshape.Uploaded(m, positions))
	}
	return taken
}
