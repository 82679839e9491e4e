package shuffle

import (
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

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

// concat is [cleave.Engine.Concat] of rows whose size is estimated at bytes. It fails with [errUnderrated] rather than
// pass that by much more than spare.
func concat(ctx context.Context, engine *cleave.Engine, spans reshape.Spans, bytes, spare int) (*batch.Batch, error) {
	first := spans.Batches[0]
	buffers := footprintOf(first).buffers
	room := bytes + bytes/8 + buffers*mem.Alignment + spare
	if first.Device != nil {
		device, err := engine.GPU()
		if err != nil {
			return nil, err
		}
		work := func(m reshape.Machine, spans reshape.Spans) *batch.Batch {
			return reshape.ConcatSpans(&rationed{m, room}, spans, false)
		}
		return backend.Reshape(ctx, device.(backend.Device), work, spans, spans.Batches...)
	}
	allocator, short := backend.HostOf(engine).Allocator(), slab.Pays(bytes, buffers)
	if short {
		blocks := slab.New(allocator, bytes, buffers)
		defer blocks.Release()
		allocator = blocks
	}
	m := reshape.NewHost(ctx, allocator, backend.HostOf(engine).Threads())
	defer m.Release()
	joined := reshape.ConcatSpans(&rationed{m, room}, spans, short)
	if short && joined != nil {
		addFixed(joined, spans, allocator)
	}
	return joined, m.Err()
}

// addFixed fills the blank columns of a fixed width. A short one is copied several times as fast here as by the general
// steps.
func addFixed(joined *batch.Batch, spans reshape.Spans, from memory.Allocator) {
	filled := false
	defer func() {
		if !filled { // the allocator has panicked
			joined.Release()
		}
	}()
	for k := range joined.Columns {
		if joined.Columns[k].Shape == layout.Fixed {
			copyFixed(&joined.Columns[k], joined.Rows, spans, k, from)
		}
	}
	filled = true
}

// copyFixed gives a column that has no buffers yet the rows of column k of the spans.
func copyFixed(c *batch.Column, rows int, spans reshape.Spans, k int, from memory.Allocator) {
	c.Values = batch.NewBuffer(from, rows*c.Width)
	values := batch.Bytes(c.Values)
	for i, b := range spans.Batches {
		src, at := &b.Columns[k], spans.Bounds[i]
		first, n := src.Offset+spans.Firsts[i], spans.Bounds[i+1]-at
		copy(values[at*c.Width:], batch.Bytes(src.Values)[first*c.Width:][:n*c.Width])
		if src.Validity == nil || src.Nulls == 0 {
			continue
		}
		c.Nulls += n - bitutil.CountSetBits(batch.Bytes(src.Validity), first, n)
		if c.Validity == nil && c.Nulls > 0 {
			c.Validity = batch.NewBuffer(from, (rows+7)/8)
			clear(batch.Bytes(c.Validity))
			bitutil.SetBitsTo(batch.Bytes(c.Validity), 0, int64(rows), true)
		}
		if c.Validity != nil {
			bitutil.CopyBitmap(batch.Bytes(src.Validity), first, n, batch.Bytes(c.Validity), at)
		}
	}
}

// rationed is a machine with only so much room for its outputs.
type rationed struct {
	reshape.Machine
	room int
}

func (m *rationed) Output(size int) batch.Buffer {
	m.room -= size
	if m.room < 0 {
		m.Fail(errUnderrated)
	}
	return m.Machine.Output(size)
}
