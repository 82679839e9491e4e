package cpu

import (
	"github.com/cleave-go/cleave/internal/routing"
)

// compose returns the router that combines those of the worker's terms. See [routing.Compose].
func (w *worker) compose(plan *routing.Plan) router {
	switch {
	case len(plan.Terms) == 1:
		w.slots = w.rooms[0].slots
		return w.terms[0]
	case plan.Sparse():
		w.slots = newSlotSet(&w.combined)
		return func(ids []uint32, from int) error {
			labels := resize(&w.labels, len(ids))
			if err := combine(w, plan, labels, from); err != nil {
				return err
			}
			w.slots.numberWords(ids, labels, nil, routing.Numbering)
			return nil
		}
	default:
		return func(ids []uint32, from int) error {
			if err := combine(w, plan, ids, from); err != nil {
				return err
			}
			if owners := plan.Owners(); owners != nil {
				for i, combined := range ids {
					ids[i] = owners[combined]
				}
			}
			return nil
		}
	}
}

// combine sets the combined numbers of one block.
func combine[Number uint32 | uint64](w *worker, plan *routing.Plan, combined []Number, from int) error {
	clear(combined)
	numbers := resize(&w.digits, len(combined))
	for k, route := range w.terms {
		if err := route(numbers, from); err != nil {
			return err
		}
		radix := Number(plan.Radixes[k])
		if plan.Terms[k].Kind != routing.BySlot {
			for i, id := range numbers {
				combined[i] = combined[i]*radix + Number(id)
			}
			continue
		}
		digits := w.rooms[k].slots.digitsOf(plan, k)
		for i, number := range numbers {
			combined[i] = combined[i]*radix + Number(digits[number])
		}
	}
	return nil
}
