package cpu

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cpu/internal/onepass"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/scheme"
)

// StreamOptions say what a [Stream] makes, and where that goes.
type StreamOptions struct {
	// Budget is the most bytes that the stream holds, and Target the size of a piece, at most an eighth of that.
	Budget, Target int
	// Send borrows a piece. Its columns start at offset 0, have exact null counts, and share memory with no other rows.
	Send func(scheme.Label, *batch.Batch) error
	// Hold is told the bytes of the open pieces whenever they grow.
	Hold func(bytes int)
}

// A Stream moves each row straight into its partition's open piece. It is what package shuffle runs on the CPU. After an
// error or a panic it can only be discarded.
type Stream struct {
	backend *Backend
	mover   *Backend // like that, with the allocator of the move in hand
	ctx     context.Context
	plan    *routing.Plan
	pieces  *onepass.Stream
	slots   slotNumbers // of a sparse plan
	ids     []uint32
}

// NewStream returns a stream of batches like the given one, which the plan accepts. It returns nil unless their columns
// are flat, dictionaries of flat values, or structs of those.
func (b *Backend) NewStream(ctx context.Context, plan *routing.Plan, like *batch.Batch, options StreamOptions) *Stream {
	if !onepass.Takes(like.Columns...) {
		return nil
	}
	s := &Stream{backend: b, ctx: ctx, plan: plan}
	s.mover = &Backend{threads: b.threads, path: b.path, kernels: b.kernels}
	s.mover.scratch.New = b.scratch.New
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

// MostRows returns the most rows that Add takes at once.
func (s *Stream) MostRows() int { return s.pieces.MostRows() }

// Add takes a checked batch that has rows, of which the first is row first of the stream. It sends the pieces that
// they complete.
func (s *Stream) Add(in *batch.Batch, first uint64) error {
	if s.plan.Sparse() {
		return s.addSparse(in)
	}
	j := s.backend.startOn(s.ctx, in, 0, s.pieces.SpareThreads())
	defer j.finish()
	if err := j.prepare(s.plan.StartingAt(first)); err != nil {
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

// Flush sends every row that is held.
func (s *Stream) Flush() error { return s.pieces.Flush() }

// Empty is Flush, after which the stream holds no dictionary either.
func (s *Stream) Empty() error { return s.pieces.Empty() }

// Discard frees all that is held.
func (s *Stream) Discard() { s.pieces.Discard() }

func (s *Stream) move(flat *batch.Batch, ids []uint32, count int, allocator memory.Allocator) (*batch.Parts, error) {
	s.mover.allocator = allocator
	j := s.mover.startOn(s.ctx, flat, count, s.pieces.SpareThreads())
	defer j.finish()
	j.together(func(w *worker) {
		clear(resize(&w.rows, count))
		j.kernels.Count(w.rows, ids[w.from:w.to], nil)
	})
	return j.moveFlat(flat, ids)
}
