package cpu

import (
	"runtime"
	"sync"
	"weak"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/scheme"
)

// A firstKeyIndex locates rows among the boundaries by the prefix of the first key.
type firstKeyIndex struct {
	*kernel.Index
	values, nulls span     // the boundaries whose first key is not null, and is
	runStarts     []uint32 // for each of the former, the first with its prefix
}

// indexes holds a *firstKeyIndex for as long as its plan's table lives.
var indexes sync.Map

func indexOf(plan *scheme.Plan) *firstKeyIndex {
	table := weak.Make(plan.Table)
	if x, ok := indexes.Load(table); ok {
		return x.(*firstKeyIndex)
	}
	x, raced := indexes.LoadOrStore(table, newFirstKeyIndex(&plan.Keys[0], &plan.Table.Columns[0]))
	if !raced {
		runtime.AddCleanup(plan.Table, func(table any) { indexes.Delete(table) }, any(table))
	}
	return x.(*firstKeyIndex)
}

func newFirstKeyIndex(key *scheme.Key, table *scheme.TableColumn) *firstKeyIndex {
	rows := uint32(len(table.Valid))
	x := &firstKeyIndex{runStarts: make([]uint32, rows)}
	x.values, x.nulls = splitNulls(span{0, rows}, table.Valid, key.NullsFirst)
	for b := x.values.low; b < x.values.high; b++ {
		x.runStarts[b] = b
		if b > x.values.low && table.Prefixes[b] == table.Prefixes[b-1] {
			x.runStarts[b] = x.runStarts[b-1]
		}
	}
	x.Index = kernel.NewIndex(table.Prefixes[x.values.low:x.values.high], flipOf(key), int(x.values.low))
	return x
}

// byRange searches a whole block by the first key's prefix. That settles every row but those that tie with a boundary,
// which are then compared in full, one key at a time.
func (r *routing) byRange() router {
	index, tables, room := indexOf(r.plan), r.plan.Table.Columns, r.room
	return func(ids []uint32, from int) error {
		var ties []tie
		for k := range r.keys {
			b, err := r.keys[k].load(&room.key, from, len(ids))
			if err != nil {
				return err
			}
			if s := (sorter{b, &tables[k]}); k == 0 {
				ties = r.search(ids, s, index)
			} else if len(ties) > 0 {
				prefixes, bias := b.prefixes(room.words[:], s.table)
				ties = s.narrow(ties, ids, prefixes, bias)
			}
		}
		if r.plan.UpperInclusive {
			for _, t := range ties {
				ids[t.row] = t.low
			}
		}
		return nil
	}
}

// search places a block by its first key. It returns the rows that equal some boundary on it, where that matters.
func (r *routing) search(ids []uint32, s sorter, index *firstKeyIndex) []tie {
	prefixes, bias := s.prefixes(r.room.words[:], s.table)
	r.kernels.Search(ids, prefixes, bias, index.Index)
	wide, equalsMatter := s.Type.Wide(), len(r.keys) > 1 || r.plan.UpperInclusive

	ties := r.room.ties[:0]
	if (wide || equalsMatter) && !index.values.empty() {
		fillNulls(s.keyBlock, ids, index.values.low) // where nothing can tie with them
		for i, id := range ids {
			if id > index.values.low && s.table.Prefixes[id-1] == prefixes[i]^bias {
				ties = append(ties, tie{span{index.runStarts[id-1], id}, int32(i)})
			}
		}
	}
	if wide {
		all := ties
		ties = ties[:0]
		for _, t := range all {
			t.span = s.byValue(t.span, s.bytes(int(t.row)))
			ids[t.row], ties = t.high, keep(ties, t)
		}
	}
	fillNulls(s.keyBlock, ids, index.nulls.high)
	if equalsMatter && !index.nulls.empty() {
		s.eachNull(func(row int) { ties = append(ties, tie{index.nulls, int32(row)}) })
	}
	return ties
}
