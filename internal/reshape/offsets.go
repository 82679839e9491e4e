package reshape

import (
	"github.com/cleave-go/cleave/internal/layout"
)

// offsets gives out its offsets, and returns the items of the rows. Their columns are still those of s.
func (g gatherer) offsets(out *gathered, s source) source {
	const leastRowsEach = 3 // with which spans take no more memory than their rows
	switch {
	case out.Shape == layout.ListView:
		return g.offsetsOfViews(out, s)
	case s.isSpans() && out.Len > 0:
		return g.offsetsOfSpans(out, s)
	}
	out.Offsets = g.Output((out.Len + 1) * out.Width)
	g.Splice(out.Offsets, Stretch{From: Ints{Len: 1, Width: out.Width}})
	offsets := endsOf(&out.Column).Slice(0, out.Len)
	if g.sound && out.Len > 0 && out.Len >= leastRowsEach*s.rows.Starts.Len {
		return g.offsetsBySpan(out, s, offsets)
	}
	items := g.offsetsByRow(out, s, offsets)
	if g.apart && out.Shape == layout.Variable && items.len() == unsigned(offsets).Greatest() {
		ends := Temporary(g, out.Len, wordWidth) // the parts have more bytes together than one may
		items = g.offsetsByRow(out, s, ends)
		g.store(offsets, ends)
	}
	return items
}

func (g gatherer) offsetsByRow(out *gathered, s source, ends Ints) source {
	starts := g.extents(s, ends)
	g.Compute(Sub, ends, ends, starts)
	return g.items(out, s, starts, ends, s.bounds)
}

// items returns spans of what the rows of s point into, and turns their sizes into their running sums.
func (g gatherer) items(out *gathered, s source, starts, sizes Ints, spans []int) source {
	ends := unsigned(sizes)
	bounds := g.sum(ends, ends, spans)
	g.fits(&out.Column, offsetsOf(&out.Column), g.most(bounds), "offsets")
	if out.Shape != layout.Variable {
		g.fits(&out.Column, ends, last(bounds)+1, "items") // the sums may have stopped short
	}
	out.parts.Items = bounds
	return selected(s.columns, bounds, Selection{starts, ends, last(bounds)}, spans)
}

func (g gatherer) offsetsOfViews(out *gathered, s source) source {
	n := out.Len
	out.Offsets, out.Values = g.Output(n*out.Width), g.Output(n*out.Width)
	ends, sizes := Temporary(g, n, out.Width), valuesOf(&out.Column).Slice(0, n)
	starts := g.extents(s, ends)
	g.Compute(Sub, ends, ends, starts)
	g.store(sizes, ends)
	items := g.items(out, s, starts, ends, s.bounds)
	g.Compute(Sub, offsetsOf(&out.Column).Slice(0, n), ends, sizes)
	return items
}

// offsetsBySpan takes the items of each span of rows as one span. It checks nothing.
func (g gatherer) offsetsBySpan(out *gathered, s source, offsets Ints) source {
	old, stops := offsetsOf(s.columns[0]), Temporary(g, s.rows.Starts.Len, out.Width)
	g.stops(stops, s.rows)
	g.Compute(Lookup, stops, old, stops)
	starts := g.like(old, stops.Len)
	g.Compute(Lookup, starts, old, s.rows.Starts)
	ends := g.apply(Sub, out.Width, stops, starts)
	items, shifts := g.items(out, s, starts, ends, s.spans), stops
	g.Compute(Sub, shifts, ends, stops)
	g.Select(offsets, []Ints{endsOf(s.columns[0])}, s.bounds, s.rows, shifts)
	return items
}

func (g gatherer) offsetsOfSpans(out *gathered, s source) source {
	var bounds, firsts []int
	g.checkOffsets(s, g.tight)
	if g.tight {
		bounds = boundsOf(len(s.columns), func(i int) int { return itemsIn(s.columns[i]) })
		firsts = make([]int, len(s.columns))
	} else {
		bounds, firsts = g.itemSpans(s)
	}
	g.fits(&out.Column, offsetsOf(&out.Column), g.most(bounds), "offsets")
	if g.apart {
		out.Offsets = g.fixed(spanOf(s.columns[0], s.firsts[0], out.Len+1), out.Width, offsetsOf)
		out.parts.Items = listOf(len(bounds), func(i int) int { return firsts[0] + bounds[i] })
	} else {
		out.Offsets = g.Output((out.Len + 1) * out.Width)
		g.Splice(out.Offsets, listOf(len(s.columns), func(i int) Stretch {
			skipped := min(i, 1) // the start of one column's first row is the end of the last row before
			from := offsetsOf(s.columns[i]).Slice(s.firsts[i]+skipped, s.size(i)+1-skipped)
			return Stretch{From: from.Plus(bounds[i] - firsts[i]), To: s.bounds[i] + skipped}
		})...)
	}
	return spansOf(s.columns, bounds, firsts)
}
