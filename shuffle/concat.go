package shuffle

import (
	"context"
	"fmt"
	"math"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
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
		memory := slab.New(allocator, bytes, buffers)
		defer memory.Release()
		allocator = memory
	}
	m := reshape.NewHost(ctx, allocator, backend.HostOf(engine).Threads())
	defer m.Release()
	joined := reshape.ConcatSpans(&rationed{m, room}, spans, short)
	return joined, m.Err()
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
