package cpu

import (
	"bytes"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

// byRange searches a whole block by the first key's prefix. That settles every row but those that tie with a boundary,
// which are then compared in full, one key at a time.
func (r *routing) byRange() router {
	index, room := indexOf(r.plan), roomFor(&r.room.ties)
	return func(ids []uint32, from int) error {
		var ties []tie
		for k := range r.keys {
			b, err := r.keys[k].load(r.kernels, &r.room.key, from, len(ids))
			if err != nil {
				return err
			}
			if k > 0 && len(ties) == 0 {
				continue
			}
			s := sorter{keyBlock: b, table: &r.plan.Table.Columns[k], ids: ids, equal: room[k%2][:0]}
			if prefixes, bias := r.prefixes(b, s.table, index.shared[k]); k == 0 {
				r.search(&s, index, prefixes, bias, room[1][:0])
			} else {
				s.narrow(ties, prefixes, bias)
			}
			ties = s.equal
		}
		if r.plan.UpperInclusive {
			for _, t := range ties {
				ids[t.row] = t.low
			}
		}
		return nil
	}
}

// search places a block by its first key. It finds the rows that equal some boundary only where that matters.
func (r *routing) search(s *sorter, index *rangeIndex, prefixes []uint64, bias uint64, ties []tie) {
	r.kernels.Search(s.ids, prefixes, bias, index.Index)
	equalsMatter := len(r.keys) > 1 || r.plan.UpperInclusive
	if (equalsMatter || s.Type.Wide()) && !index.values.empty() {
		kernel.Fill(r.kernels, s.ids, s.nulls, index.values.low) // where nothing can tie with them
		ties = index.appendTies(ties, s, prefixes, bias)
		for i := range index.levels {
			ties = s.descend(ties, &index.levels[i])
		}
		s.finish(ties)
	}
	kernel.Fill(r.kernels, s.ids, s.nulls, index.nulls.high)
	if equalsMatter && !index.nulls.empty() {
		s.eachNull(func(row int) { s.settle(int32(row), index.nulls) })
	}
}

func (x *rangeIndex) appendTies(ties []tie, s *sorter, prefixes []uint64, bias uint64) []tie {
	low, before, prefixes := x.values.low, x.before, prefixes[:len(s.ids)]
	for i := firstTie(s.ids, prefixes, before, bias); i < len(s.ids); i++ {
		if id := s.ids[i]; before[id] == prefixes[i]^bias && id > low {
			ties = append(ties, tie{span: span{x.runStarts[id-1], id}, row: int32(i)})
		}
	}
	return ties
}

// firstTie is apart so that its loop keeps its registers: many blocks have no tie at all.
//
//go:noinline
func firstTie(ids []uint32, prefixes, before []uint64, bias uint64) int {
	for i, prefix := range prefixes[:len(ids)] {
		if before[ids[i]] == prefix^bias {
			return i
		}
	}
	return len(ids)
}

// descend narrows ties by one level, and returns those that go on to the next.
func (s *sorter) descend(ties []tie, l *level) []tie {
	open := ties[:0]
	for _, t := range ties {
		switch value, skip := s.bytes(int(t.row)), l.skips[t.low]; {
		case skip == oneValue, !bytes.HasPrefix(value, s.table.Value(int(t.low))[:skip]):
			s.settle(t.row, s.byOneValue(t.span, value)) // a stranger to the run is on one side of it all
		default:
			t.prefix = kernel.LeadingWord(value[skip:])
			open = append(open, t)
		}
	}
	return s.byPrefix(open, l.prefixes)
}
