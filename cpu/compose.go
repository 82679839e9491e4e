package cpu

import "github.com/cleave-go/cleave/internal/routing"

// compose sets the router of the plan, given those of its terms. If the plan is sparse, that gives each row the number
// of its label in w.met.
func (w *worker) compose(plan *routing.Plan) {
	switch {
	case plan.Hashed:
		w.route = w.byTuple(plan)
	case len(plan.Terms) > 1 && plan.Sparse():
		w.met = newSlotFinder(&w.finder)
		w.route = func(numbers []uint32, from int) error {
			labels := resize(&w.labels, len(numbers))
			if err := combine(w, plan, labels, from); err != nil {
				return err
			}
			w.met.number(numbers, labels, nil, routing.Numbering)
			return nil
		}
	case len(plan.Terms) > 1:
		w.route = func(ids []uint32, from int) error {
			if err := combine(w, plan, ids, from); err != nil {
				return err
			}
			if owners := plan.Owners(); owners != nil {
				translate(ids, owners)
			}
			return nil
		}
	default:
		w.route, w.met = w.terms[0].route, w.terms[0].room.slots
	}
}

// combine routes a block under each term in turn, and makes the results the digits of one number for each row, as
// [routing.Compose] defines.
func combine[Number uint32 | uint64](w *worker, plan *routing.Plan, combined []Number, from int) error {
	clear(combined)
	numbers := resize(&w.numbers, len(combined))
	for k, r := range w.terms[:len(plan.Terms)] {
		if err := r.route(numbers, from); err != nil {
			return err
		}
		radix := Number(plan.Radixes[k])
		if r.term.Kind != routing.BySlot { // whose ids are its digits
			for i, id := range numbers {
				combined[i] = combined[i]*radix + Number(id)
			}
			continue
		}
		digits := r.room.slots.digitsOf(plan, k)
		for i, number := range numbers {
			combined[i] = combined[i]*radix + Number(digits[number])
		}
	}
	return nil
}

// digitsOf returns the digit of each slot that the finder of term k has met so far.
func (f *slotFinder) digitsOf(plan *routing.Plan, k int) []int64 {
	for _, slot := range f.slots[len(f.digits):] {
		f.digits = append(f.digits, plan.Digit(k, slot))
	}
	return f.digits
}
