package shuffle

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/shuffle/internal/frame"
)

// Keep returns the piece with references of its own, for a sink that queues it. That can be packed, framed and written
// on any goroutine, even after its stream has ended, until release is called. It copies nothing.
func (p Piece) Keep() (kept Piece, release func()) {
	p.forgetIfReplaced()
	p.Batch = p.Batch.Slice(0, p.Batch.Rows)
	p.built = p.Batch
	if p.packed != nil {
		p.packed = &batch.Packed{Header: p.packed.Header, Body: mem.Retained(p.packed.Body), Device: p.packed.Device}
	}
	if o := p.outlet; o != nil {
		p.outlet = &outlet{ctx: context.WithoutCancel(o.ctx), stage: o.stage, attempt: o.attempt}
	}
	return p, p.release
}

// Packed checks the frame of a piece and returns its rows, for a receiver that has no collector. It copies nothing.
// Release the result as well as f.
func (f *Frame) Packed() (*batch.Packed, error) {
	head, packed, err := f.open()
	if err != nil {
		return nil, err
	}
	if head.Kind == frame.End {
		return nil, fmt.Errorf("%w: it ends a stream, and has no rows", ErrFrame)
	}
	if err := checkSum(&head, packed); err != nil {
		return nil, err
	}
	packed.Body = mem.Retained(packed.Body)
	return &packed, nil
}
