package cpu

import (
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"
	"weak"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/scheme"
)

// A span is the boundaries from low up to high.
type span struct{ low, high uint32 }

// A tie is a row of a block, and the boundaries that it has not yet been told from.
type tie struct {
	span
	row int32
}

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
	cut := rows
	if i := slices.Index(table.Valid, key.NullsFirst); i >= 0 {
		cut = uint32(i)
	}
	x := &firstKeyIndex{values: span{0, cut}, nulls: span{cut, rows}, runStarts: make([]uint32, rows)}
	if key.NullsFirst {
		x.values, x.nulls = x.nulls, x.values
	}
	for b := x.values.low; b < x.values.high; b++ {
		x.runStarts[b] = b
		if b > x.values.low && table.Prefixes[b] == table.Prefixes[b-1] {
			x.runStarts[b] = x.runStarts[b-1]
		}
	}
	var flip uint64
	if key.Descending {
		flip = math.MaxUint64
	}
	x.Index = kernel.NewIndex(table.Prefixes[x.values.low:x.values.high], flip, int(x.values.low))
	return x
}

// rangeRouter searches a whole block by the first key's prefix. That settles every row but those that tie with a
// boundary, which are then compared in full, one key at a time.
func rangeRouter(kernels *kernel.Set, plan *scheme.Plan, keys []keyColumn, block *blockScratch) router {
	index, tables, first := indexOf(plan), plan.Table.Columns, &keys[0]
	return func(ids []uint32, from int) {
		room := block.words[:len(ids)]
		prefixes, bias := first.prefixes(room, from, &tables[0])
		kernels.Search(ids, prefixes, bias, index.Index)
		if len(keys) == 1 && !first.Type.Wide() {
			first.eachNull(from, len(ids), func(i int) { ids[i] = index.nulls.high })
			return
		}

		// Until they are searched for among the null boundaries, nulls stay where nothing can tie with them.
		first.eachNull(from, len(ids), func(i int) { ids[i] = index.values.low })
		ties := block.ties[:0]
		for i, id := range ids {
			if id > index.values.low && tables[0].Prefixes[id-1] == prefixes[i]^bias {
				ties = append(ties, tie{span{index.runStarts[id-1], id}, int32(i)})
			}
		}
		if first.Type.Wide() {
			ties = first.narrowTies(ties, ids, from, &tables[0], prefixes, bias)
		}
		first.eachNull(from, len(ids), func(i int) {
			ids[i] = index.nulls.high
			if index.nulls.low < index.nulls.high {
				ties = append(ties, tie{index.nulls, int32(i)})
			}
		})
		for k := 1; k < len(keys) && len(ties) > 0; k++ {
			prefixes, bias = keys[k].prefixes(room, from, &tables[k])
			ties = keys[k].narrowTies(ties, ids, from, &tables[k], prefixes, bias)
		}
	}
}

// narrowTies places each tied row by this key, and returns those that equal some boundary on it too.
func (k *keyColumn) narrowTies(ties []tie, ids []uint32, from int, table *scheme.TableColumn, prefixes []uint64, bias uint64) []tie {
	left := ties[:0]
	for _, t := range ties {
		row, prefix := from+int(t.row), prefixes[t.row]^bias
		null := k.isNull(row)
		// firstFrom returns the first boundary of the tie that compares with the row as least or more.
		firstFrom := func(least int) uint32 {
			return t.low + uint32(sort.Search(int(t.high-t.low), func(i int) bool {
				return k.compare(table, int(t.low)+i, row, prefix, null) >= least
			}))
		}
		t.high = firstFrom(+1)
		ids[t.row] = t.high
		if t.high > t.low && k.compare(table, int(t.high)-1, row, prefix, null) == 0 {
			t.low = firstFrom(0)
			left = append(left, t)
		}
	}
	return left
}
