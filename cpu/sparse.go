package cpu

// A sparse plan's partitions are not known in advance. So each worker numbers each term's slots or values as it meets them,
// and then the combinations of those. Rows are only ever compared: a label is computed once for each combination, at the
// end. The workers' numbers are then translated, into ids in the order of the labels or into a stream's own numbers.

import (
	"cmp"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
)

// count returns how many numbers the router can have given so far.
func (r *termRouter) count() int {
	if r.term.Partitions > 0 {
		return r.term.Partitions
	}
	return r.room.finder.count()
}

// byCombination returns the router of a sparse plan. Each term pairs its own number with that of the terms before it, and
// numbers those pairs. The first term has no need to, unless it is alone and may give numbers that no row has.
func (w *worker) byCombination(plan *routing.Plan) router {
	terms := w.terms[:len(plan.Terms)]
	for k, r := range terms {
		r.isPaired = k > 0 || len(terms) == 1 && r.term.Kind == routing.ByValue && r.room.finder.isStrings && r.keys[0].mayHaveNulls()
		r.room.pairs.Reset(r.kernels, r.rows)
	}
	if len(terms) == 1 && !terms[0].isPaired {
		return terms[0].route
	}
	return func(numbers []uint32, from int) error {
		own, count := resize(&w.numbers, len(numbers)), 1
		for k, r := range terms {
			if !r.isPaired {
				if err := r.route(numbers, from); err != nil {
					return err
				}
				count = r.count()
				continue
			}
			if err := r.route(own, from); err != nil {
				return err
			}
			if k == 0 {
				clear(numbers)
			}
			r.room.pairs.Number(numbers, own, count, r.count())
			count = r.room.pairs.Len()
		}
		return nil
	}
}

// eachCombination calls visit with each term's own number, for each number that the worker has given in turn.
func (w *worker) eachCombination(plan *routing.Plan, visit func(own []uint32)) {
	terms, own := w.terms[:len(plan.Terms)], resize(&w.numbers, len(plan.Terms))
	last := terms[len(terms)-1]
	count := last.room.pairs.Len()
	if !last.isPaired {
		count = last.count()
	}
	for number := range uint32(count) {
		for k, r := range slices.Backward(terms) {
			if own[k] = number; r.isPaired {
				number, own[k] = r.room.pairs.Pair(number)
			}
		}
		visit(own)
	}
}

// routeSparse gives each row its worker's own number, and each worker the id of each of those. It returns the partitions.
func (j *job) routeSparse(plan *routing.Plan, numbers []uint32) (found batch.IDs, err error) {
	if err := j.route(plan, numbers); err != nil {
		return found, err
	}
	if plan.Hashed && len(numbers) > 0 {
		found.Slots, found.Tuples, err = j.rankTuples(plan)
	} else {
		found.Slots = j.rankSlots(plan)
	}
	found.Partitions = len(found.Slots)
	return found, err
}

// rankSlots returns all the labels that the workers met, in order.
func (j *job) rankSlots(plan *routing.Plan) []int64 {
	slots := []int64{} // not nil, which would say that the plan is not sparse
	for _, w := range j.workers {
		w.labels = w.labels[:0]
		w.eachCombination(plan, func(own []uint32) {
			var label int64
			for k, number := range own {
				label = plan.WithDigit(label, k, w.terms[k].numberFor(number))
			}
			w.labels = append(w.labels, label)
		})
		slots = append(slots, w.labels...)
	}
	slices.SortFunc(slots, routing.CompareLabels)
	slots = slices.Compact(slots)
	for _, w := range j.workers {
		ids := resize(&w.ids, len(w.labels))
		for number, label := range w.labels {
			id, _ := slices.BinarySearchFunc(slots, label, routing.CompareLabels)
			ids[number] = uint32(id)
		}
	}
	return slots
}

// rankTuples is [job.rankSlots] for a hashed plan. It also returns the tuple of each label.
func (j *job) rankTuples(plan *routing.Plan) (labels []int64, tuples []string, _ error) {
	var met []string
	for _, w := range j.workers {
		w.eachCombination(plan, func(own []uint32) {
			for k, number := range own {
				w.tuples.Bytes = w.terms[k].appendItem(w.tuples.Bytes, number)
			}
			w.tuples.End()
		})
		before := len(met)
		met = w.tuples.Take(met)
		resize(&w.ids, len(met)-before)
	}
	labels, tuples, ranks, err := plan.Rank(met)
	for _, w := range j.workers {
		ranks = ranks[copy(w.ids, ranks):]
	}
	return labels, tuples, err
}

// toIDs replaces the numbers of [job.routeSparse] by their ids.
func (j *job) toIDs(numbers []uint32) error {
	return j.each(func(w *worker) error {
		translate(numbers[w.from:w.to], w.ids)
		return nil
	})
}

// translate replaces each number by its entry in a table.
func translate(numbers, table []uint32) {
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		numbers[0], numbers[1], numbers[2], numbers[3] = table[numbers[0]], table[numbers[1]], table[numbers[2]], table[numbers[3]]
	}
	for i, number := range numbers {
		numbers[i] = table[number]
	}
}

// partitionSparse is [host.Partition] for a sparse plan.
func (j *job) partitionSparse(plan *routing.Plan) (*batch.Parts, error) {
	ids := resize(&j.ids, j.in.Rows)
	found, err := j.routeSparse(plan, ids)
	if err == nil && found.Partitions > 0 {
		err = cmp.Or(reshape.CheckPartitions(found.Partitions), j.toIDs(ids))
	}
	if err != nil {
		return nil, err
	}
	j.employ(found.Partitions, len(j.workers))
	j.countSound(ids)
	parts, err := j.move(ids)
	if err == nil {
		parts.Slots, parts.Tuples = found.Slots, found.Tuples
	}
	return parts, err
}
