package cpu

import (
	"bytes"
	"runtime"
	"sync"
	"weak"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/scheme"
)

// A rangeIndex is what the CPU adds to a plan's table, most of it to locate rows by their first key.
type rangeIndex struct {
	*kernel.Index
	values, nulls span            // the boundaries whose first key is not null, and is
	runStarts     []uint32        // for each of the former, the first with its prefix
	before        []uint64        // for each id, the prefix of the boundary before it, or one that is seldom met
	levels        []level         // if that key is a string
	shared        []kernel.Shared // of each key
}

// A level tells apart the strings of each run that has had equal prefixes so far, by the 8 bytes after those that the
// run shares. So URLs of a few sites are searched like URLs of one.
type level struct {
	skips    []int // at the start of each run, the bytes that it shares, or oneValue
	prefixes []uint64
}

const (
	oneValue  = -1
	maxLevels = 4
)

// indexes holds a *rangeIndex for as long as its plan's table lives.
var indexes sync.Map

func indexOf(plan *scheme.Plan) *rangeIndex {
	table := weak.Make(plan.Table)
	if x, ok := indexes.Load(table); ok {
		return x.(*rangeIndex)
	}
	x, raced := indexes.LoadOrStore(table, newRangeIndex(plan))
	if !raced {
		runtime.AddCleanup(plan.Table, func(table any) { indexes.Delete(table) }, any(table))
	}
	return x.(*rangeIndex)
}

func newRangeIndex(plan *scheme.Plan) *rangeIndex {
	key, table := &plan.Keys[0], &plan.Table.Columns[0]
	x := &rangeIndex{runStarts: make([]uint32, plan.Table.Rows)}
	for _, column := range plan.Table.Columns {
		x.shared = append(x.shared, kernel.NewShared(column.Shared))
	}
	x.values, x.nulls = splitNulls(span{0, uint32(plan.Table.Rows)}, table.Valid, key.NullsFirst)
	x.Index = kernel.NewIndex(table.Prefixes[x.values.low:x.values.high], flipOf(key), int(x.values.low))

	x.before = append([]uint64{0}, table.Prefixes...)
	x.before[x.values.low] = 1

	runs := appendRuns(nil, x.values, table.Prefixes)
	for _, run := range runs {
		fill(x.runStarts[run.low:run.high], run.low)
	}
	for key.Type.Class != scheme.Signed && key.Type.Wide() && len(runs) > 0 && len(x.levels) < maxLevels {
		var next level
		next, runs = newLevel(table, runs)
		x.levels = append(x.levels, next)
	}
	return x
}

// appendRuns cuts a span wherever the prefix changes.
func appendRuns(runs []span, all span, prefixes []uint64) []span {
	for b := all.low; b < all.high; b++ {
		if b > all.low && prefixes[b] == prefixes[b-1] {
			runs[len(runs)-1].high++
		} else {
			runs = append(runs, span{b, b + 1})
		}
	}
	return runs
}

// newLevel also returns the runs of the level after it.
func newLevel(table *scheme.TableColumn, runs []span) (l level, next []span) {
	l = level{skips: make([]int, len(table.Valid)), prefixes: make([]uint64, len(table.Valid))}
	for _, run := range runs {
		first, last := table.Value(int(run.low)), table.Value(int(run.high-1))
		if bytes.Equal(first, last) {
			l.skips[run.low] = oneValue
			continue
		}
		skip := 0
		for skip < min(len(first), len(last)) && first[skip] == last[skip] {
			skip++
		}
		for b := run.low; b < run.high; b++ {
			l.prefixes[b] = kernel.LeadingWord(table.Value(int(b))[skip:])
		}
		l.skips[run.low], next = skip, appendRuns(next, run, l.prefixes)
	}
	return l, next
}
