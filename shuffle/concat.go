package shuffle

import (
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/slab"
)

// errUnderrated is for rows that are far larger than the averages by which they were sized.
var errUnderrated = fmt.Errorf("%w: the rows pass the stage's budget", batch.ErrOverflow)

// spareFor returns the bytes by which a copy of some rows may pass its estimate. That room is divided among copies made at
// once. A lone row has no limit. A device has less room, since packing there copies the rows again.
func spareFor(budget, rows, copies int, resident bool) int {
	switch {
	case rows == 1 && copies == 1:
		return math.MaxInt / 2
	case resident:
		return budget / 64
	default:
		return budget / 16 / copies
	}
}

// A span is rows from up to to of a checked batch.
type span struct {
	*batch.Batch
	from, to int
}

// borrow returns the span's rows of some columns, with no references of their own.
func (s span) borrow(columns []int) *batch.Batch {
	b := *s.Batch
	b.Rows, b.Columns = s.to-s.from, make([]batch.Column, len(columns))
	for i, k := range columns {
		c := &b.Columns[i]
		*c = s.Columns[k]
		c.Offset += s.from
		if c.Nulls != 0 && b.Rows != s.Rows {
			c.Nulls = array.UnknownNullCount
		}
	}
	return &b
}

// concat is [cleave.Engine.Concat] of rows whose size is estimated at bytes. It fails with [errUnderrated] rather than
// pass that by much more than spare.
func concat(ctx context.Context, engine *cleave.Engine, spans []span, bytes, spare int) (*batch.Batch, error) {
	first := spans[0]
	buffers := footprintOf(first.Batch).buffers
	m := &rationed{room: bytes + bytes/8 + buffers*mem.Alignment + spare}
	if first.Device == nil && slab.Pays(bytes, buffers) {
		m.slab = slab.New(backend.HostOf(engine).Allocator(), bytes, buffers)
		defer m.slab.Release()
	}
	var general []int // the columns that are not left to copyFixed
	for k := range first.Columns {
		if m.slab == nil || first.Columns[k].Shape != layout.Fixed {
			general = append(general, k)
		}
	}
	batches := make([]*batch.Batch, len(spans))
	for i, s := range spans {
		batches[i] = s.borrow(general)
	}
	if err := reshape.CheckConcat(batches); err != nil {
		return nil, err
	}
	joined, err := m.concat(ctx, engine, batches)
	if err != nil || len(general) == len(first.Columns) {
		return joined, err
	}
	return withFixed(joined, spans, m.slab), nil
}

// withFixed takes over the joined columns that are not of a fixed width, and adds those that are. A short column is
// copied several times as fast here as by the general steps.
func withFixed(others *batch.Batch, spans []span, from *slab.Slab) (whole *batch.Batch) {
	b, next := reshape.Like(spans[0].Batch, others.Rows), others.Columns
	defer func() {
		others.Release()
		if whole == nil { // the allocator has panicked
			b.Release()
		}
	}()
	for k := range b.Columns {
		if b.Columns[k].Shape == layout.Fixed {
			copyFixed(&b.Columns[k], b.Rows, spans, k, from)
		} else {
			b.Columns[k] = reshape.Retained(next[0])
			next = next[1:]
		}
	}
	return b
}

// copyFixed gives a column that has no buffers yet the rows of column k of the spans.
func copyFixed(c *batch.Column, rows int, spans []span, k int, from *slab.Slab) {
	c.Values = from.Cut(rows * c.Width)
	values, at := batch.Bytes(c.Values), 0
	for _, s := range spans {
		src, n := &s.Columns[k], s.to-s.from
		first := src.Offset + s.from
		copy(values[at*c.Width:], batch.Bytes(src.Values)[first*c.Width:][:n*c.Width])
		if src.Validity != nil && src.Nulls != 0 {
			c.Nulls += n - bitutil.CountSetBits(batch.Bytes(src.Validity), first, n)
			if c.Validity == nil && c.Nulls > 0 {
				c.Validity = from.Cut((rows + 7) / 8)
				clear(batch.Bytes(c.Validity))
				bitutil.SetBitsTo(batch.Bytes(c.Validity), 0, int64(rows), true)
			}
			if c.Validity != nil {
				bitutil.CopyBitmap(batch.Bytes(src.Validity), first, n, batch.Bytes(c.Validity), at)
			}
		}
		at += n
	}
}

// rationed is a machine with only so much room for its outputs, which may come from a slab.
type rationed struct {
	reshape.Machine
	room int
	slab *slab.Slab
}

func (m *rationed) concat(ctx context.Context, engine *cleave.Engine, batches []*batch.Batch) (*batch.Batch, error) {
	work := func(on reshape.Machine, batches []*batch.Batch) *batch.Batch {
		m.Machine = on
		return reshape.Concat(m, batches)
	}
	if batches[0].Device != nil {
		device, err := engine.GPU()
		if err != nil {
			return nil, err
		}
		return backend.Reshape(ctx, device.(backend.Device), work, batches, batches...)
	}
	host := reshape.NewHost(ctx, backend.HostOf(engine).Allocator(), backend.HostOf(engine).Threads())
	defer host.Release()
	joined := work(host, batches)
	return joined, host.Err()
}

func (m *rationed) Output(size int) batch.Buffer {
	m.room -= size
	if m.room < 0 {
		m.Fail(errUnderrated)
	}
	if m.slab == nil || m.Err() != nil {
		return m.Machine.Output(size)
	}
	b := m.slab.Cut(size)
	m.Hold(b)
	return b
}
