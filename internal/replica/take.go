package replica

import (
	"context"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
)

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
	if err := CheckRows(to - from); err != nil {
		return Routed{}, err
	}
	ids := *c.marks
	ids.Rows = to - from
	if c.SinglesEnd(from) >= to {
		spans := c.From(from)
		row, _ := spans.Next(to)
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
	both := *c.batch
	both.Columns = append(slices.Clip(both.Columns), *reshape.IDColumn(c.marks))
	taken := reshape.Take(m, &both, c.rows(m, from, to))
	if taken != nil {
		c.unmark(m, taken.Columns[len(c.batch.Columns)].Values, from, to)
	}
	return taken
}

// rows selects those of some copies.
func (c *Copies) rows(m reshape.Machine, from, to int) reshape.Selection {
	if c.AreFew() {
		var starts, ends []int64
		for spans := c.From(from); spans.At < to; {
			row, _ := spans.Next(to)
			starts, ends = append(starts, int64(row)), append(ends, int64(spans.At-from))
		}
		return reshape.Selection{Starts: reshape.Uploaded(m, starts), Ends: reshape.Uploaded(m, ends), Len: to - from}
	}
	rows := make([]int32, 0, to-from)
	for s := range c.Stretches(from, to) {
		for range s.IDs {
			rows = append(rows, int32(s.Row))
		}
		for i := range s.Rows {
			rows = append(rows, int32(s.Row+i))
		}
	}
	return reshape.Each(reshape.Ints{Buffer: m.Upload(mem.View[byte](rows)), Len: len(rows), Width: 4})
}

// unmark replaces the marks among the ids of some copies.
func (c *Copies) unmark(m reshape.Machine, marks batch.Buffer, from, to int) {
	if c.marks.Device == nil {
		c.PutIDs(mem.View[uint32](batch.Bytes(marks))[:to-from], from)
		return
	}
	const notZero = 1 << 32 // which Place would skip
	var positions, ids []int64
	at := 0
	for s := range c.Stretches(from, to) {
		for i, id := range s.IDs {
			positions, ids = append(positions, int64(at+i)), append(ids, notZero+int64(id))
		}
		at += s.Rows + len(s.IDs)
	}
	m.Place(reshape.Ints{Buffer: marks, Len: at, Width: idSize}, reshape.Uploaded(m, ids), reshape.Uploaded(m, positions))
}

// Repeated returns the rows that repeat, and some columns of those, with each row once.
func (c *Copies) Repeated(ctx context.Context, columns []int) (rows []int64, _ *batch.Batch, _ error) {
	for _, r := range c.repeats {
		rows = append(rows, int64(r.row))
	}
	some := c.batch.Select(columns)
	defer some.Release()
	take := func(m reshape.Machine, b *batch.Batch) *batch.Batch {
		return reshape.Take(m, b, reshape.Each(reshape.Uploaded(m, rows)))
	}
	taken, err := backend.Reshape(ctx, c.on, take, some)
	return rows, taken, err
}

// Move takes all the copies, and moves them.
func (c *Copies) Move(ctx context.Context) (*batch.Parts, error) {
	all, err := c.Take(ctx, 0, c.Len)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	return c.on.Move(ctx, all.Batch, all.IDs)
}
