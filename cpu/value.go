package cpu

// Under a hashed plan, each worker numbers each term's values as it meets them, and then the combinations of those. So
// rows are only ever compared: a label is computed once for each combination, at the end.

import (
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/cpu/internal/distinct"
	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// A valueFinder numbers the values that one worker finds for one term. It may also number what lies under a null.
type valueFinder struct {
	distinct.Set
}

const nullValue = 0 // the number

// byValue gives each row the worker's own number for its value.
func (r *termRouter) byValue() router {
	finder := roomFor(&r.room.values)
	finder.Reset()
	finder.Reserve()
	return func(numbers []uint32, from int) error {
		b, err := r.keys[0].load(r.kernels, &r.room.key, from, len(numbers))
		if err != nil {
			return err
		}
		switch t := b.Type; {
		case t.Class == scalar.Null:
		case t.IsBytes():
			for i := range numbers {
				numbers[i] = finder.OfString(r.term.Cut(b.bytes(i)))
			}
		case t.Family == scalar.DecimalFamily:
			for i := range numbers {
				v, _ := t.Int128(b.bytes(i))
				numbers[i] = finder.OfPair(distinct.Pair(r.term.TruncateDecimal(v)))
			}
		default:
			finder.Words(numbers, r.valueWords(b))
		}
		kernel.Fill(r.kernels, numbers, b.nulls, nullValue)
		return nil
	}
}

// valueWords returns [routing.Term.AppendValue] of a block whose values have 8 bytes.
func (r *termRouter) valueWords(b *keyBlock) []uint64 {
	room := r.room.words[:b.rows]
	switch {
	case b.Type.Class == scalar.Float:
		for i := range room {
			room[i] = binary.LittleEndian.Uint64(r.term.AppendValue(r.room.encoded[:0], b.bytes(i)))
		}
		return room
	case r.term.Width == 0:
		return b.integers(room)
	}
	for i, word := range b.integers(room) {
		room[i] = r.term.TruncateWord(word)
	}
	return room
}

// appendItem adds to a tuple the value for which the router has given a number.
func (r *termRouter) appendItem(tuple []byte, number uint32) []byte {
	switch kind := r.term.Kind; {
	case kind == routing.BySlot:
		return r.term.AppendNumber(tuple, r.room.slots.slots[number])
	case kind != routing.ByValue:
		return r.term.AppendNumber(tuple, int64(number))
	case number == nullValue:
		return routing.AppendItem(tuple, nil)
	}
	var room [16]byte
	switch t, finder := &r.term.Keys[0].Type, r.room.values; {
	case t.IsBytes():
		return routing.AppendItem(tuple, finder.String(number, &room))
	case t.Family == scalar.DecimalFamily:
		binary.LittleEndian.PutUint64(room[:], finder.Pair(number).Lo)
		binary.LittleEndian.PutUint64(room[8:], finder.Pair(number).Hi)
		return routing.AppendItem(tuple, room[:])
	default:
		return routing.AppendWord(tuple, finder.Pair(number).Lo)
	}
}

// byTuple returns the router of a hashed plan. Each term pairs its own number with that of the terms before it, and
// numbers those pairs. The last term's are the numbers of the tuples.
func (w *worker) byTuple(plan *routing.Plan) router {
	terms := w.terms[:len(plan.Terms)]
	for _, r := range terms {
		roomFor(&r.room.pairs).Reset()
	}
	return func(numbers []uint32, from int) error {
		own, words := resize(&w.numbers, len(numbers)), resize(&w.labels, len(numbers))
		clear(numbers)
		for _, r := range terms {
			if err := r.route(own, from); err != nil {
				return err
			}
			for i := range words {
				words[i] = uint64(numbers[i])<<32 | uint64(own[i])
			}
			r.room.pairs.Words(numbers, words)
		}
		return nil
	}
}

// appendTuple adds the tuple that has a number under some terms.
func appendTuple(tuple []byte, terms []*termRouter, number uint32) []byte {
	if len(terms) == 0 {
		return tuple
	}
	last := terms[len(terms)-1]
	pair := last.room.pairs.Pair(number).Lo
	return last.appendItem(appendTuple(tuple, terms[:len(terms)-1], uint32(pair>>32)), uint32(pair&math.MaxUint32))
}

// rankTuples is [job.rankSlots] for a hashed plan. It also returns the tuple of each label.
func (j *job) rankTuples(plan *routing.Plan, ids []uint32) (labels []int64, tuples []string, _ error) {
	var met []string
	firsts := make([]int, len(j.workers))
	for i, w := range j.workers {
		terms := w.terms[:len(plan.Terms)]
		for number := range terms[len(terms)-1].room.pairs.Len() {
			w.tuples.Bytes = appendTuple(w.tuples.Bytes, terms, uint32(number))
			w.tuples.End()
		}
		firsts[i] = len(met)
		met = w.tuples.Take(met)
	}
	if len(met) == 0 {
		return []int64{}, nil, nil
	}
	labels, tuples, ranks, err := plan.Rank(met)
	if err != nil {
		return nil, nil, err
	}
	return labels, tuples, j.each(func(w *worker) error {
		translate(ids[w.from:w.to], ranks[firsts[w.number]:])
		return nil
	})
}
