package cpu

import (
	"math/bits"

	"github.com/cleave-go/cleave/cpu/internal/distinct"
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

// A finder numbers the slots or the values that one worker finds for one term, which are either words or strings.
type finder struct {
	words   distinct.Words
	met     []uint64 // the word that has each number, or for a period of months its slot
	strings distinct.Strings
	null    int // the number, or -1 until it has one

	isStrings bool
	entries   []uint32 // see [termRouter.byEntryMet]
}

// newFinder returns one that has met nothing, in memory that is kept for the next job.
func (r *termRouter) newFinder(isStrings bool) *finder {
	f := roomFor(&r.room.finder)
	f.met, f.null, f.isStrings = f.met[:0], -1, isStrings
	if isStrings {
		f.strings.Reset(r.kernels, r.rows)
	} else {
		f.words.Reset(r.kernels, r.rows, f.add)
	}
	return f
}

func (f *finder) add(word uint64) uint32 {
	f.met = append(f.met, word)
	return uint32(len(f.met) - 1)
}

// count returns how many numbers have been given.
func (f *finder) count() int {
	if f.isStrings {
		return f.strings.Len()
	}
	return len(f.met)
}

// fillNulls gives the rows whose bits are set the number of null.
func (f *finder) fillNulls(kernels *kernel.Set, numbers []uint32, b *keyBlock) {
	switch {
	case !b.hasNulls():
		return
	case f.null >= 0:
	case f.isStrings:
		f.null = int(f.strings.Reserve())
	default:
		f.null = int(f.add(0))
	}
	kernel.Fill(kernels, numbers, b.nulls, uint32(f.null))
}

// numberWords sets the number of each row of a block, given its word. What lies under a null gets none.
func (r *termRouter) numberWords(numbers []uint32, words []uint64, b *keyBlock) {
	valid := 0
	for _, nulls := range b.nulls {
		if valid += bits.TrailingZeros64(^nulls); ^nulls != 0 {
			break
		}
	}
	if valid < b.rows {
		if b.hasNulls() {
			words = append(r.room.words[:0], words...)
			kernel.Fill(r.kernels, words, b.nulls, words[valid])
		}
		r.room.finder.words.Number(numbers, words)
	}
	r.room.finder.fillNulls(r.kernels, numbers, b)
}

// bySlot gives each row the worker's own number for its slot.
func (r *termRouter) bySlot() router {
	if f := r.newFinder(false); r.term.Months > 0 { // many days have one slot
		numbers := map[int64]uint32{}
		f.words.Reset(r.kernels, r.rows, func(day uint64) uint32 {
			slot := r.term.Slot(int64(day))
			if _, met := numbers[slot]; !met {
				numbers[slot] = f.add(uint64(slot))
			}
			return numbers[slot]
		})
	}
	return func(numbers []uint32, from int) error {
		b, err := r.keys[0].load(r.kernels, &r.room.key, from, len(numbers))
		switch e, room := &r.keys[0].Encoding, r.room.words[:]; {
		case err != nil:
		case e.Divisor > 1 && e.Multiplier.Lo == 1 && !b.hasNulls():
			r.room.finder.words.NumberQuotients(numbers, b.integers(room), uint64(e.Divisor), room)
		default:
			r.numberWords(numbers, b.scaled(r.kernels, room), b)
		}
		return err
	}
}

// numberFor returns the id or the slot, as [routing.Plan.Digit] takes it, for which the router has given its own number.
func (r *termRouter) numberFor(own uint32) int64 {
	switch {
	case r.term.Kind != routing.BySlot:
		return int64(own)
	case int(own) == r.room.finder.null:
		return routing.NullLabel
	default:
		return int64(r.room.finder.met[own])
	}
}
