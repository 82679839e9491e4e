package reshape

import (
	"github.com/cleave-go/cleave/batch"
)

// A source is some rows of a column.
type source struct {
	*batch.Column
	rows Selection
}

// A gatherer lays the rows of several sources end to end in a new column, which starts at offset 0 and borrows its
// references from the machine and the sources.
type gatherer struct {
	vectors
	// share keeps the dictionary, the views' data and a list view's child of the only source as they are. Otherwise
	// the result has just what its rows use.
	share bool
	// alias lets a buffer that would be a copy of a stretch of another be a slice of that instead.
	alias bool
}

// gather takes the name and type from like. The sources may be changed.
func (g gatherer) gather(like *batch.Column, sources []source) batch.Child {
	out := batch.Child{Column: batch.Column{Name: like.Name, Type: like.Type, Layout: like.Layout}}
	kept := sources[:0]
	for _, s := range sources {
		if s.rows.Len > 0 {
			kept, out.Len = append(kept, s), out.Len+s.rows.Len
		}
	}
	if sources = kept; int64(out.Len) > batch.MaxItems {
		g.overflow(like, "it would have %d items, and the most is %d", out.Len, int64(batch.MaxItems))
	}
	if !g.ok() {
		return out
	}

	g.validity(&out, sources)
	switch like.Shape {
	case batch.Empty:
		out.Nulls = out.Len
	case batch.Bits:
		out.Values = g.bits(out.Len, sources, valuesOf)
	case batch.Fixed:
		out.Values = g.fixed(out.Len, like.Width, sources, valuesOf)
	case batch.Variable:
		g.strings(&out, sources)
	case batch.Viewed:
		g.views(&out, like, sources)
	case batch.Indexed:
		g.dictionary(&out, like, sources)
	case batch.Runs:
		g.runEnds(&out, like, sources)
	case batch.List, batch.ListView:
		g.lists(&out, like, sources)
	case batch.Struct, batch.FixedList:
		g.aligned(&out, like, sources)
	case batch.SparseUnion, batch.DenseUnion:
		g.union(&out, like, sources)
	}
	return out
}

func (g gatherer) validity(out *batch.Child, sources []source) {
	for _, s := range sources {
		if s.Validity != nil && s.Nulls != 0 {
			out.Validity = g.bits(out.Len, sources, Validity)
			g.countNulls(&out.Column, out.Len)
			return
		}
	}
}

// countNulls makes a column's null count exact, and drops a bitmap that has none.
func (m vectors) countNulls(c *batch.Column, rows int) {
	switch {
	case c.Shape == batch.Empty:
		c.Nulls = rows
	case c.Validity == nil || rows == 0:
		c.Nulls = 0
	default:
		c.Nulls = rows - m.CountBits(Validity(c).Slice(0, rows))
	}
	if c.Nulls == 0 {
		c.Validity = nil
	}
}

func (g gatherer) bits(n int, sources []source, bitmap func(*batch.Column) Ints) batch.Buffer {
	size := (n + 7) / 8
	out := Ints{Buffer: g.Output(size)}
	g.store(Ints{Buffer: out.Buffer, Len: size, Width: 1}, Constant(0, size))
	for _, s := range sources {
		out = out.Slice(out.Len, s.rows.Len)
		g.Compute(Lookup, out, bitmap(s.Column), g.positions(s.rows))
	}
	return out.Buffer
}

// fixed gathers n elements from the vector that each source stores, whatever its width.
func (g gatherer) fixed(n, width int, sources []source, stored func(*batch.Column) Ints) batch.Buffer {
	if g.alias && len(sources) == 1 && sources[0].rows.IsSpan() && n*width > 0 {
		from := stored(sources[0].Column)
		slice := batch.SliceBuffer(from.Buffer, (from.At+sources[0].rows.Starts.Base)*width, n*width)
		g.Hold(slice)
		return slice
	}
	out, at := g.Output(n*width), 0
	for _, s := range sources {
		from := stored(s.Column)
		g.Copy(out, at*width, from.Buffer, from.At*width, width, s.rows)
		at += s.rows.Len
	}
	return out
}

// offsets gives out the offsets of its rows, and returns the sources of their items and how many those are.
func (g gatherer) offsets(out *batch.Child, sources []source) (items []source, total int) {
	out.Offsets = g.Output((out.Len + 1) * out.Width)
	to := offsetsOf(&out.Column).Slice(0, 1)
	g.store(to, Constant(0, 1))
	for _, s := range sources {
		selected, ends := g.items(s.Column, g.positions(s.rows))
		g.fits(&out.Column, to, total+selected.Len, "offsets")
		to = to.Slice(to.Len, ends.Len)
		g.store(to, ends.Plus(total))
		if selected.Len > 0 && g.ok() {
			items, total = append(items, source{s.Column, selected}), total+selected.Len
		}
	}
	return items, total
}

func (g gatherer) strings(out *batch.Child, sources []source) {
	bytes, total := g.offsets(out, sources)
	out.Values = g.fixed(total, 1, bytes, func(c *batch.Column) Ints { return Ints{Buffer: c.Values} })
}

func (g gatherer) lists(out *batch.Child, like *batch.Column, sources []source) {
	if like.Shape == batch.ListView && g.share {
		out.Offsets = g.fixed(out.Len, like.Width, sources, offsetsOf)
		out.Values = g.fixed(out.Len, like.Width, sources, valuesOf)
		out.Children = like.Children
		return
	}
	items, _ := g.offsets(out, sources)
	for i := range items {
		items[i].Column = &items[i].Children[0].Column
	}
	out.Children = []batch.Child{g.gather(&like.Children[0].Column, items)}
	if like.Shape == batch.ListView {
		n, bounds := out.Len, offsetsOf(&out.Column)
		out.Offsets, out.Values = g.Output(n*out.Width), g.Output(n*out.Width)
		g.store(offsetsOf(&out.Column).Slice(0, n), bounds)
		g.Compute(Sub, valuesOf(&out.Column).Slice(0, n), bounds.Slice(1, n), bounds.Slice(0, n))
	}
}

func (g gatherer) views(out *batch.Child, like *batch.Column, sources []source) {
	if g.share {
		out.Values, out.Data = g.fixed(out.Len, like.Width, sources, valuesOf), like.Data
		return
	}
	if out.Values = g.Output(out.Len * like.Width); out.Len == 0 {
		return
	}
	sizes, rows := g.temporary(out.Len), make([]Ints, len(sources))
	part := Ints{Buffer: sizes.Buffer, Width: sizes.Width}
	for i, s := range sources {
		rows[i], part = g.positions(s.rows), part.Slice(part.Len, s.rows.Len)
		g.measureViews(part, s.Column, rows[i])
	}
	ends, total := g.sums(sizes)
	if g.fits(like, Ints{Width: 4}, total, "views' offsets"); total > 0 {
		out.Data = []batch.Buffer{g.Output(total)}
	}
	at := 0
	for i, s := range sources {
		g.CopyViews(&out.Column, at, s.Column, rows[i], ends.Slice(at, s.rows.Len))
		at += s.rows.Len
	}
}

// aligned gathers the children that are in step with their parent.
func (g gatherer) aligned(out *batch.Child, like *batch.Column, sources []source) {
	children := make([]source, len(sources))
	for k := range like.Children {
		for i, s := range sources {
			if children[i] = (source{s.Aligned(k), s.rows}); like.Shape == batch.FixedList {
				size := like.Width
				children[i].rows = Selection{g.times(s.rows.Starts, size), g.times(s.rows.Ends, size), s.rows.Len * size}
			}
		}
		out.Children = append(out.Children, g.gather(&like.Children[k].Column, children))
	}
}

func (g gatherer) union(out *batch.Child, like *batch.Column, sources []source) {
	n := out.Len
	out.Values = g.fixed(n, 1, sources, valuesOf)
	codes, offsets := make([]Ints, len(sources)), make([]Ints, len(sources))
	for i, s := range sources {
		codes[i], offsets[i] = g.variants(s.Column, g.positions(s.rows))
	}
	if like.Shape == batch.SparseUnion {
		g.aligned(out, like, sources)
		return
	}

	out.Offsets = g.Output(4 * n)
	g.store(offsetsOf(&out.Column).Slice(0, n), Constant(0, n))
	for k, code := range typeCodes(like) {
		children, to, total := make([]source, len(sources)), offsetsOf(&out.Column), 0
		for i, s := range sources {
			chosen := g.apply(Equal, Constant(int(uint8(code)), s.rows.Len), codes[i])
			counts, rows := Where(g, chosen)
			to = to.Slice(to.Len, s.rows.Len)
			g.Compute(Add, to, to, g.apply(Mul, chosen, counts.Plus(total-1)))
			children[i], total = source{&s.Children[k].Column, Each(g.lookup(offsets[i], rows))}, total+rows.Len
		}
		g.fits(like, to, total, "offsets")
		out.Children = append(out.Children, g.gather(&like.Children[k].Column, children))
	}
}

// runEnds makes one run of neighbours that come from one run.
func (g gatherer) runEnds(out *batch.Child, like *batch.Column, sources []source) {
	old := &like.Children[0]
	ends := batch.Child{Column: batch.Column{Name: old.Name, Type: old.Type, Layout: old.Layout}}
	g.fits(like, valuesOf(&ends.Column), out.Len, "run ends")
	values, lasts := make([]source, len(sources)), make([]Ints, len(sources))
	for i, s := range sources {
		values[i].Column = &s.Children[1].Column
		values[i].rows, lasts[i] = g.runsOf(s)
		ends.Len += lasts[i].Len
	}
	ends.Values = g.Output(ends.Len * ends.Width)
	to, before := valuesOf(&ends.Column), 0
	for i, s := range sources {
		to = to.Slice(to.Len, lasts[i].Len)
		g.store(to, lasts[i].Plus(before+1))
		before += s.rows.Len
	}
	out.Children = []batch.Child{ends, g.gather(&like.Children[1].Column, values)}
}

// runsOf returns the runs that a source's rows pass through, and the last of those rows in each. For a span the cost is
// that of its runs, which may be far fewer than its rows.
func (g gatherer) runsOf(s source) (runs Selection, lasts Ints) {
	n := s.rows.Len
	if !s.rows.IsSpan() {
		ofRows, continues := g.runs(s.Column, g.positions(s.rows)), g.temporary(n)
		g.Compute(Equal, continues.Slice(0, n-1), ofRows.Slice(0, n-1), ofRows.Slice(1, n-1))
		g.store(continues.Slice(n-1, 1), Constant(0, 1))
		_, lasts = Where(g, g.apply(Sub, Constant(1, n), continues))
		return Each(g.lookup(ofRows, lasts)), lasts
	}
	from := s.rows.Starts.Base
	outer := g.runs(s.Column, Ints{Base: from, Step: n - 1, Len: 2})
	first := g.at(outer, 0)
	count := max(g.at(outer, 1)-first, 0) + 1
	g.checkRunEnds(s.Column, first, count)
	lasts = g.temporary(count)
	g.store(lasts, runEndsOf(s.Column).Slice(first, count).Plus(-s.Offset-from-1))
	g.store(lasts.Slice(count-1, 1), Constant(n-1, 1))
	return Span(first, count), lasts
}
