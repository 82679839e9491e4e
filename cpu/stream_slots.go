package cpu

import (
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/routing"
)

// streamSlots numbers the slots that a stream has met since it last ran out of numbers. Those are its partitions.
type streamSlots struct {
	numbering
	limit int   // the most that the pieces expect
	rows  int64 // that have been numbered
}

const (
	// mostDirectSlots is the slots that a stream is ready for at first, and mostSlots the most that it ever numbers.
	mostDirectSlots, mostSlots = 1 << 10, 1 << 22
	// slotGrowth is the factor by which it gets ready for more.
	slotGrowth = 32
	// busySlotRows is the mean rows of a slot from which it costs little to flush them all.
	busySlotRows = 1 << 12
)

// addSparse routes the whole batch first, to learn whether the stream has numbers for its slots.
func (s *stream) addSparse(in *batch.Batch, plan *routing.Plan) error {
	routed, err := s.backend.Route(s.ctx, plan, in)
	if err != nil {
		return err
	}
	defer routed.Release()
	if s.slots.countWith(routed.Slots) > s.slots.limit {
		if err := s.renumber(len(routed.Slots)); err != nil {
			return err
		}
	}
	numbers := s.slots.add(routed.Slots, in.Rows)
	defer s.pieces.End()
	if err := s.pieces.Begin(in, len(s.slots.slots)); err != nil {
		return err
	}
	for ids := range slices.Chunk(routed.Values(), s.pieces.Window()) {
		translate(ids, numbers)
		if err := s.pieces.Add(ids); err != nil {
			return err
		}
	}
	return nil
}

// renumber flushes a stream that has run out of numbers, and is about to need so many. One that merely moves on through
// time starts again as it was. One that is spread over many slots gets ready for those.
func (s *stream) renumber(needed int) error {
	if err := s.pieces.Flush(); err != nil {
		return err
	}
	limit := s.slots.limit
	if limit < mostSlots && (needed > limit || s.slots.rows < busySlotRows*int64(limit)) {
		limit = min(slotGrowth*max(limit, needed), mostSlots)
		s.pieces.Expect(limit)
	}
	s.slots = streamSlots{limit: limit}
	return nil
}

// countWith returns how many slots there would be with these.
func (n *streamSlots) countWith(slots []int64) int {
	count := len(n.slots)
	for _, slot := range slots {
		if _, met := n.numbers[slot]; !met {
			count++
		}
	}
	return count
}

// add returns the number of each slot of so many rows.
func (n *streamSlots) add(slots []int64, rows int) []uint32 {
	n.rows += int64(rows)
	numbers := make([]uint32, len(slots))
	for i, slot := range slots {
		numbers[i] = n.numberOf(slot)
	}
	return numbers
}
