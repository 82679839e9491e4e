package cpu

import (
	"slices"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/routing"
)

// A slotList numbers slots in the order in which it meets them.
type slotList struct {
	slots   []int64
	numbers map[int64]uint32
}

const recentBits = 13

// A slotSet lists the slots that one worker meets.
type slotSet struct {
	slotList
	digits []int64 // see digitsOf
	// recent saves the map's work, and the calendar's. It goes by a hash of the key's word.
	recent [1 << recentBits]struct {
		word   uint64
		number uint32 // plus 1
	}
}

func (s *slotList) numberOf(slot int64) uint32 {
	number, met := s.numbers[slot]
	if !met {
		number = uint32(len(s.slots))
		s.numbers[slot], s.slots = number, append(s.slots, slot)
	}
	return number
}

// newSlotSet empties the set that is kept in room.
func newSlotSet(room **slotSet) *slotSet {
	set := roomFor(room)
	*set = slotSet{slotList: slotList{numbers: map[int64]uint32{}}}
	return set
}

// numberWords sets the number of the slot that a term gives each word, unless its bit in nulls is set.
func (s *slotSet) numberWords(ids []uint32, words, nulls []uint64, term *routing.Term) {
	const goldenRatio = 0x9E3779B97F4A7C15 // multiplying by it spreads a run of neighbours evenly
	for i, word := range words {
		if nulls != nil && nulls[i/64]>>(i%64)&1 != 0 {
			continue
		}
		recent := &s.recent[word*goldenRatio>>(64-recentBits)]
		if recent.word != word || recent.number == 0 {
			recent.word, recent.number = word, s.numberOf(term.Slot(int64(word)))+1
		}
		ids[i] = recent.number - 1
	}
}

// digitsOf returns the digit of each slot so far, for a set that belongs to term k.
func (s *slotSet) digitsOf(plan *routing.Plan, k int) []int64 {
	for _, slot := range s.slots[len(s.digits):] {
		s.digits = append(s.digits, plan.Digit(k, slot))
	}
	return s.digits
}

// bySlot gives each row the worker's own number for its slot. See [job.rankSlots].
func (r *termRouter) bySlot() router {
	set := newSlotSet(&r.room.slots)
	return func(ids []uint32, from int) error {
		b, err := r.keys[0].load(r.kernels, &r.room.key, from, len(ids))
		if err != nil {
			return err
		}
		set.numberWords(ids, b.scaled(r.room.words[:]), b.nulls, r.term)
		if b.hasNulls() {
			kernel.Fill(r.kernels, ids, b.nulls, set.numberOf(routing.NullLabel))
		}
		return nil
	}
}

// rankSlots returns all the slots that the workers met, in order, and makes their ids index those.
func (j *job) rankSlots(ids []uint32) ([]int64, error) {
	slots := []int64{}
	for _, w := range j.workers {
		slots = append(slots, w.slots.slots...)
	}
	slices.SortFunc(slots, routing.CompareLabels)
	slots = slices.Compact(slots)
	return slots, j.each(func(w *worker) error {
		ranks := make([]uint32, len(w.slots.slots))
		for number, slot := range w.slots.slots {
			rank, _ := slices.BinarySearchFunc(slots, slot, routing.CompareLabels)
			ranks[number] = uint32(rank)
		}
		for i, number := range ids[w.from:w.to] {
			ids[w.from+i] = ranks[number]
		}
		return nil
	})
}
