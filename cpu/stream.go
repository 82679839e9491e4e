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

// A stream is a [backend.Stream]. It routes the rows, for package onepass to move.
type stream struct {
	*onepass.Stream
	backend *host
	mover   *host // like that, with the allocator of the move in hand
	ctx     context.Context
	plan    *routing.Plan
	meet    func(labels []int64, tuples []string) error
	ids     []uint32
	limit   int // the most partitions that the pieces expect

	// The partitions of a sparse plan are the slots that the stream has met since it last ran out of numbers.
	met  numbering
	rows int64 // that have been numbered
}

const (
	// mostDirectSlots is the slots that a stream is ready for at first, and mostSlots the most that it ever numbers.
	mostDirectSlots, mostSlots = 1 << 10, 1 << 22
	// slotGrowth is the factor by which it gets ready for more.
	slotGrowth = 32
	// busySlotRows is the mean rows of a slot from which it costs little to flush them all.
	busySlotRows = 1 << 12
)

func (b *host) NewStream(ctx context.Context, plan *routing.Plan, like *batch.Batch, options backend.StreamOptions) backend.Stream {
	if !onepass.Takes(like.Columns...) {
		return nil
	}
	s := &stream{backend: b, ctx: ctx, plan: plan, meet: options.Meet, limit: plan.Partitions}
	s.mover = &host{threads: b.threads, kernels: b.kernels, jobs: newJobPool()}
	s.Stream = onepass.New(like, onepass.Config{
		Kernels: b.kernels, Threads: b.Threads(), Allocator: b.allocator, Move: s.move,
		Budget: options.Budget, Target: options.Target, Hold: options.Hold,
		Send: func(id int, piece *batch.Batch) error {
			return options.Send(scheme.Label(plan.Label(id, s.met.slots)), piece)
		},
	})
	if plan.Sparse() {
		s.limit = min(s.MostDirect(), mostDirectSlots)
	}
	s.Expect(s.limit)
	return s
}

func (s *stream) Add(in *batch.Batch, first uint64) error {
	plan := s.plan.StartingAt(first)
	if plan.Sparse() {
		return s.addSparse(in, plan)
	}
	j := s.backend.start(s.ctx, in, 0, s.SpareThreads())
	defer j.finish()
	if err := j.prepare(plan); err != nil {
		return err
	}
	return s.Fill(in, plan.Partitions, func(from, to int) ([]uint32, error) {
		ids := resize(&s.ids, to-from)
		return ids, j.routeWindow(ids, from)
	})
}

func (s *stream) AddRouted(in *batch.Batch, ids []uint32) error {
	return s.Fill(in, s.plan.Partitions, func(from, to int) ([]uint32, error) { return ids[from:to], s.ctx.Err() })
}

// addSparse routes the whole batch first, to learn whether the stream has numbers for its slots.
func (s *stream) addSparse(in *batch.Batch, plan *routing.Plan) error {
	j := s.backend.start(s.ctx, in, 0, s.SpareThreads())
	defer j.finish()
	ids := resize(&j.ids, in.Rows)
	found, err := j.routeSparse(plan, ids)
	if err != nil {
		return err
	}
	if err := s.makeRoomFor(found.Slots); err != nil {
		return err
	}
	if err := s.meet(found.Slots, found.Tuples); err != nil {
		return err
	}
	numbers := resize(&s.ids, found.Partitions)
	for id, slot := range found.Slots {
		numbers[id] = s.met.numberOf(slot)
	}
	for _, w := range j.workers {
		translate(w.ids, numbers)
	}
	if err := j.toIDs(ids); err != nil {
		return err
	}
	s.rows += int64(in.Rows)
	return s.Fill(in, len(s.met.slots), func(from, to int) ([]uint32, error) { return ids[from:to], nil })
}

// makeRoomFor flushes a stream that has too few numbers left for some slots. One that merely moves on through time
// starts again as it was. One that is spread over many slots gets ready for those.
func (s *stream) makeRoomFor(slots []int64) error {
	count := len(s.met.slots)
	for _, slot := range slots {
		if _, met := s.met.numbers[slot]; !met {
			count++
		}
	}
	if count <= s.limit {
		return nil
	}
	if err := s.Flush(); err != nil {
		return err
	}
	if s.limit < mostSlots && (len(slots) > s.limit || s.rows < busySlotRows*int64(s.limit)) {
		s.limit = min(slotGrowth*max(s.limit, len(slots)), mostSlots)
		s.Expect(s.limit)
	}
	s.met, s.rows = numbering{}, 0
	return nil
}

func (s *stream) move(flat *batch.Batch, ids []uint32, count int, allocator memory.Allocator) (*batch.Parts, error) {
	s.mover.allocator = allocator
	j := s.mover.start(s.ctx, flat, count, s.SpareThreads())
	defer j.finish()
	j.countSound(ids)
	return j.moveFlat(flat, ids)
}
