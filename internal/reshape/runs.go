package reshape

import (
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/wire"
)

// runEnds makes one run of neighbours that come from one run, and lie in one segment.
func (g gatherer) runEnds(out *gathered, like *batch.Column, s source) {
	old := &like.Children[0]
	ends := gathered{Child: batch.Child{Column: Blank(&old.Column)}}
	g.fits(like, valuesOf(&ends.Column), g.most(s.bounds), "run ends")
	runs, lengths := s, Ints{}
	switch {
	case s.len() == 0:
	case s.isSpans():
		runs, lengths = g.runsOfSpans(s)
	case s.rows.IsEach():
		runs, lengths = g.runsOfRows(s)
	default:
		runs, lengths = g.runsOfSelection(s)
	}
	ends.Len, ends.parts = runs.len(), wire.Division{Layout: old.Layout, Rows: runs.bounds}
	ends.Values = g.Output(ends.Len * ends.Width)
	to := valuesOf(&ends.Column).Slice(0, ends.Len)
	g.store(to, lengths)
	if g.apart {
		g.store(to, g.inParts(to, runs.bounds, s.bounds))
	}
	out.adopt(ends, g.gather(&like.Children[1].Column, runs.within(childAt(1))))
}

// runsOfRows returns the runs that single rows pass through, and how many of the rows lie up to the end of each.
func (g gatherer) runsOfRows(s source) (runs source, ends Ints) {
	n, ofRows := s.len(), g.runs(s, s.rows.Starts)
	numbers, flags := g.numberRuns(s, s.bounds, ofRows), Temporary(g, n, flagWidth)
	g.Compute(Equal, flags.Slice(0, n-1), numbers.Slice(0, n-1), numbers.Slice(1, n-1))
	g.store(flags.Slice(n-1, 1), Constant(0, 1))
	g.Compute(Sub, flags, Constant(1, n), flags)
	spare, lasts, bounds := g.where(flags, s.bounds)
	kept := spare.Slice(0, lasts.Len)
	g.Compute(Lookup, kept, ofRows, lasts)
	return picked(s.columns, bounds, kept), lasts.Plus(1)
}

// numberRuns gives the runs of different segments different numbers. Those from bounds[i] up to bounds[i+1] are of
// segment i.
func (m vectors) numberRuns(s source, bounds []int, runs Ints) Ints {
	before := boundsOf(s.segments(), func(i int) int { return itemsIn(s.column(i)) })
	return m.plusEach(runs, bounds, func(i int) int { return before[i] })
}

// runsOfSelection is runsOfRows at the cost of the spans and the runs, which may be far fewer than the rows.
func (g gatherer) runsOfSelection(s source) (runs source, ends Ints) {
	stops := Temporary(g, s.rows.Starts.Len, positionWidth)
	g.stops(stops, s.rows)
	firsts, counts := g.countRuns(s, stops)
	bounds := g.sum(counts, counts, s.spans)
	chosen, n := Selection{firsts, counts, last(bounds)}, last(bounds)

	// A run ends where it did, or with its span.
	old := listOf(s.segments(), func(i int) Ints { return runEndsOf(s.column(i)).Plus(-s.column(i).Offset) })
	ends, limits := Temporary(g, n, wordWidth), Temporary(g, n, positionWidth)
	g.Select(ends, old, bounds, chosen, g.apply(Sub, wordWidth, s.rows.Ends, stops))
	g.Select(limits, []Ints{{}}, []int{0, n}, chosen, s.rows.Ends)
	g.Compute(Min, ends, ends, limits)
	if earlier := chosen; !g.sound && n > 1 {
		earlier.Len--
		g.CheckOrder(ends.Plus(1), ends.Slice(1, n-1), ends.Slice(1, n-1), Constant(1, n), earlier, func(run int) error {
			return malformed(&s.columns[0].Children[0].Column, run+1, notAscending)
		})
	}
	return selected(s.columns, bounds, chosen, s.spans), ends
}

// countRuns returns the run in which each span of s starts, and how many it passes through. It leaves the last of those
// to the next span that has rows, if that starts in the same.
func (g gatherer) countRuns(s source, stops Ints) (firsts, counts Ints) {
	n, lastRows := stops.Len, stops.Plus(-1)
	firsts, lasts := Temporary(g, n, positionWidth), Temporary(g, n, positionWidth)
	g.runsAt(firsts, s, s.spans, s.rows.Starts)
	g.runsAt(lasts, s, s.spans, lastRows)
	filled := g.apply(Equal, flagWidth, stops, s.rows.Starts)
	g.Compute(Sub, filled, Constant(1, n), filled)
	if spans := (source{columns: s.columns, bounds: s.spans, rows: Each(lastRows)}); !g.sound {
		g.checkValid(spans, firsts, lasts, g.limits(spans).Plus(-1), filled, because(pastLastRun))
	}

	numbers := Temporary(g, n+1, wordWidth) // from 1, which leaves 0 for what follows the last span
	g.Splice(numbers.Buffer, Stretch{From: Ints{Len: 1, Width: wordWidth}, To: n})
	g.store(numbers.Slice(0, n), g.numberRuns(s, s.spans, firsts).Plus(1))
	next := g.apply(Search, wordWidth, g.stored(s.rows.Ends), s.rows.Ends)
	g.Compute(Lookup, next, numbers, next)
	g.Compute(Equal, next, next, g.numberRuns(s, s.spans, lasts).Plus(1))
	counts = lasts
	g.Compute(Sub, counts, lasts.Plus(1), firsts)
	g.Compute(Sub, counts, counts, next)
	g.Compute(Mul, counts, counts, filled)
	return firsts, counts
}

// runsOfSpans is runsOfSelection for one span a segment.
func (g gatherer) runsOfSpans(s source) (runs source, ends Ints) {
	n, checkedAll := s.segments(), g.checkAllRunEndsIfFew(s)
	edge := func(j int) int { return s.first(j/2) + j%2*(s.size(j/2)-1) } // each segment's first and last row
	edges := Temporary(g, 2*n, wordWidth)
	g.runsAt(edges, s, boundsOf(n, func(int) int { return 2 }), g.tableOf(2*n, edge))
	found := g.numbers(edges)
	for j, run := range found {
		if c := s.column(j / 2); s.size(j/2) > 0 && run >= itemsIn(c) {
			g.Fail(malformed(c, edge(j), pastLastRun))
		}
	}
	// The last row's run comes before the first's only among ends that then fail their check.
	firsts := listOf(n, func(i int) int { return slices.Min(found[2*i:][:2]) })
	bounds := boundsOf(n, func(i int) int { return min(s.size(i), 1) * (slices.Max(found[2*i:][:2]) + 1 - firsts[i]) })

	old := spansOf(listOf(n, s.column), bounds, firsts).within(childAt(0))
	if !checkedAll {
		g.checkRunEnds(old)
	}
	start := func(i int) int { return s.first(i) + s.column(i).Offset }
	ends = Temporary(g, old.len(), s.columns[0].Width)
	g.readInto(ends, old, valuesOf)
	g.computeEach(Min, ends, bounds, func(i int) Ints { return Constant(start(i)+s.size(i), 0) }, ends)
	ends = g.plusEach(ends, bounds, func(i int) int { return s.bounds[i] - start(i) })
	if len(s.columns) == n {
		return spansOf(s.columns, bounds, firsts), ends
	}
	starts, stops := g.tableOf(n, func(i int) int { return firsts[i] }), g.tableOf(n, func(i int) int { return bounds[i+1] })
	spans := boundsOf(n, func(int) int { return 1 })
	return selected(s.columns, bounds, Selection{starts, stops, last(bounds)}, spans), ends // parts may share a run
}

// checkAllRunEndsIfFew checks the ends that a search may look at, unless s is only a thin slice of its columns: each of
// many such would pay for them all. It reports whether it did.
func (g gatherer) checkAllRunEndsIfFew(s source) bool {
	const runsPerRow, spare = 2, 1024
	all := allRunEnds(s)
	if all.len() > runsPerRow*s.len()+spare {
		return false
	}
	g.checkRunEnds(all)
	return true
}

// allRunEnds has those that several columns share only once.
func allRunEnds(s source) source {
	all, _ := firstChildrenOf(s.columns)
	return whole(all...)
}
