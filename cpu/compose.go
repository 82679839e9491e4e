package cpu

import "github.com/cleave-go/cleave/internal/routing"

// compose returns the router of the plan, given those of its terms.
func (w *worker) compose(plan *routing.Plan) router {
	switch {
	case plan.Sparse():
		return w.byCombination(plan)
	case len(plan.Terms) == 1:
		return w.terms[0].route
	default:
		return func(ids []uint32, from int) error { return w.byDigits(plan, ids, from) }
	}
}

// byDigits routes a block under each term in turn, and makes the results the digits of one number for each row, as
// [routing.Compose] defines.
func (w *worker) byDigits(plan *routing.Plan, ids []uint32, from int) error {
	clear(ids)
	digits := resize(&w.numbers, len(ids))
	for k, r := range w.terms[:len(plan.Terms)] {
		if err := r.route(digits, from); err != nil {
			return err
		}
		radix := uint32(plan.Radixes[k])
		for i, digit := range digits {
			ids[i] = ids[i]*radix + digit
		}
	}
	if owners := plan.Owners(); owners != nil {
		translate(ids, owners)
	}
	return nil
}
