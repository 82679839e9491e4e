package cpu

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/onepass"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// A stream is a [backend.Stream].
type stream struct {
	backend *host
	mover   *host // like that, with the allocator of the move in hand
	ctx     context.Context
	plan    *routing.Plan
	pieces  *onepass.Stream
	slots   streamSlots // of a sparse plan
	ids     []uint32
}

func (b *host) NewStream(ctx context.Context, plan *routing.Plan, like *batch.Batch, options backend.StreamOptions) backend.Stream {
	if !onepass.Takes(like.Columns...) {
		return nil
	}
	s := &stream{backend: b, ctx: ctx, plan: plan}
	s.mover = &host{threads: b.threads, kernels: b.kernels, scratch: newScratchPool()}
	s.pieces = onepass.New(like, onepass.Config{
		Kernels: b.kernels, Threads: b.Threads(), Allocator: b.allocator, Move: s.move,
		Budget: options.Budget, Target: options.Target, Hold: options.Hold,
		Send: func(id int, piece *batch.Batch) error {
			return options.Send(scheme.Label(plan.Label(id, s.slots.slots)), piece)
		},
	})
	if plan.Sparse() {
		s.slots.limit = min(s.pieces.MostDirect(), mostDirectSlots)
		s.pieces.Expect(s.slots.limit)
	} else {
		s.pieces.Expect(plan.Partitions)
	}
	return s
}

func (s *stream) MostRows() int { return s.pieces.MostRows() }

func (s *stream) Add(in *batch.Batch, first uint64) error {
	plan := s.plan.StartingAt(first)
	if plan.Sparse() {
		return s.addSparse(in, plan)
	}
	j := s.backend.startOn(s.ctx, in, 0, s.pieces.SpareThreads())
	defer j.finish()
	if err := j.prepare(plan); err != nil {
		return err
	}
	defer s.pieces.End()
	if err := s.pieces.Begin(in, s.plan.Partitions); err != nil {
		return err
	}
	for from, window := 0, s.pieces.Window(); from < in.Rows; from += window {
		ids := resize(&s.ids, min(window, in.Rows-from))
		if err := j.routeWindow(ids, from); err != nil {
			return err
		}
		if err := s.pieces.Add(ids); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) Flush() error { return s.pieces.Flush() }

func (s *stream) Empty() error { return s.pieces.Empty() }

func (s *stream) Discard() { s.pieces.Discard() }

func (s *stream) move(flat *batch.Batch, ids []uint32, count int, allocator memory.Allocator) (*batch.Parts, error) {
	s.mover.allocator = allocator
	j := s.mover.startOn(s.ctx, flat, count, s.pieces.SpareThreads())
	defer j.finish()
	j.together(func(w *worker) {
		clear(resize(&w.rows, count))
		j.kernels.Count(w.rows, ids[w.from:w.to], nil)
	})
	return j.moveFlat(flat, ids)
}
