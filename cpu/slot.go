package cpu

// A sparse plan's partitions are not known in advance. So each worker numbers the slots as it meets them, and those
// numbers are translated afterwards: into ids in the order of the labels, and for a stream into its own numbers.

import (
	"slices"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/routing"
)

// A numbering counts slots from 0, in the order in which it meets them. The zero value has met none.
type numbering struct {
	slots   []int64 // by number
	numbers map[int64]uint32
}

func (n *numbering) numberOf(slot int64) uint32 {
	number, met := n.numbers[slot]
	if met {
		return number
	}
	if n.numbers == nil {
		n.numbers = map[int64]uint32{}
	}
	number = uint32(len(n.slots))
	n.numbers[slot] = number
	n.slots = append(n.slots, slot)
	return number
}

// translate replaces each number by its entry in a table.
func translate(numbers, table []uint32) {
	for i, number := range numbers {
		numbers[i] = table[number]
	}
}

// A slotFinder numbers the slots that one worker finds for one term, or for all the terms together.
type slotFinder struct {
	numbering
	// recent spares most rows the calendar and the map. It is indexed by a hash of the key's word.
	recent [1 << recentBits]struct {
		word   uint64
		number uint32 // plus 1, so that 0 is an empty cell
	}
	digits []int64 // by number, if the term is one of several: see [slotFinder.digitsOf]
}

const recentBits = 13

// newSlotFinder returns one that has met no slot, in memory that room keeps for the next job.
func newSlotFinder(room **slotFinder) *slotFinder {
	finder := roomFor(room)
	*finder = slotFinder{}
	return finder
}

// number sets the number of the slot that a term gives each word, unless the word's bit in nulls is set.
func (f *slotFinder) number(numbers []uint32, words, nulls []uint64, term *routing.Term) {
	const goldenRatio = 0x9E3779B97F4A7C15 // multiplying by it spreads consecutive words evenly
	for i, word := range words {
		if nulls != nil && nulls[i/64]>>(i%64)&1 != 0 {
			continue
		}
		recent := &f.recent[word*goldenRatio>>(64-recentBits)]
		if recent.word != word || recent.number == 0 {
			recent.word, recent.number = word, f.numberOf(term.Slot(int64(word)))+1
		}
		numbers[i] = recent.number - 1
	}
}

// bySlot gives each row the worker's own number for its slot.
func (r *termRouter) bySlot() router {
	finder := newSlotFinder(&r.room.slots)
	return func(numbers []uint32, from int) error {
		b, err := r.keys[0].load(r.kernels, &r.room.key, from, len(numbers))
		if err != nil {
			return err
		}
		finder.number(numbers, b.scaled(r.room.words[:]), b.nulls, r.term)
		if b.hasNulls() {
			kernel.Fill(r.kernels, numbers, b.nulls, finder.numberOf(routing.NullLabel))
		}
		return nil
	}
}

// rankSlots returns all the slots that the workers met, in order, and turns the workers' numbers into indices of those.
func (j *job) rankSlots(ids []uint32) ([]int64, error) {
	slots := []int64{} // not nil, which would say that the plan is not sparse
	for _, w := range j.workers {
		slots = append(slots, w.met.slots...)
	}
	slices.SortFunc(slots, routing.CompareLabels)
	slots = slices.Compact(slots)
	return slots, j.each(func(w *worker) error {
		ranks := make([]uint32, len(w.met.slots))
		for number, slot := range w.met.slots {
			rank, _ := slices.BinarySearchFunc(slots, slot, routing.CompareLabels)
			ranks[number] = uint32(rank)
		}
		translate(ids[w.from:w.to], ranks)
		return nil
	})
}
