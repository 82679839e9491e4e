package reshape

import (
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/wire"
)

// A gatherer copies the rows of a source to a new column, which starts at offset 0 and borrows its references from the
// machine and the source.
type gatherer struct {
	vectors
	// share keeps the dictionary, the views' data and a list view's child of the only column as they are. Otherwise
	// the result has just what its rows use.
	share bool
	// alias lets a buffer that would be a copy of a stretch of another be a slice of that instead.
	alias bool
	// apart makes each segment of the only column a part, whose indices, views and runs are those that it would have
	// alone. The offsets of strings and lists carry on from part to part, from any start, and may wrap around.
	apart bool
	// tight is as for [ConcatTight].
	tight bool
	// sound says that the only column has been validated.
	sound bool
}

// gathered is a gatherer's result. Its division is complete only if that keeps parts apart.
type gathered struct {
	batch.Child
	parts wire.Division
}

func (out *gathered) adopt(children ...gathered) {
	for _, child := range children {
		out.Children, out.parts.Children = append(out.Children, child.Child), append(out.parts.Children, child.parts)
	}
}

// gather takes the name and type from like.
func (g gatherer) gather(like *batch.Column, s source) gathered {
	out := &gathered{
		Child: batch.Child{Column: Blank(like), Len: s.len()},
		parts: wire.Division{Layout: like.Layout, Rows: s.bounds},
	}
	if int64(out.Len) > layout.MaxItems {
		g.overflow(like, "it would have %d items, and the most is %d", out.Len, int64(layout.MaxItems))
	}
	switch {
	case !g.ok():
	case like.Shape == layout.Empty:
		out.Nulls, out.parts.Nulls = out.Len, s.bounds
	case slices.ContainsFunc(s.columns, func(c *batch.Column) bool { return c.Validity != nil && c.Nulls != 0 }):
		return g.nullable(*out, like, s)
	default:
		g.contents(out, like, s)
	}
	return *out
}

// nullable counts the nulls in the same wait as the contents' first.
func (g gatherer) nullable(out gathered, like *batch.Column, s source) gathered {
	g.Each(2, func(step int) {
		if step == 0 {
			g.validity(&out, s)
		} else {
			g.contents(&out, like, s)
		}
	})
	return out
}

func (g gatherer) contents(out *gathered, like *batch.Column, s source) {
	switch like.Shape {
	case layout.Bits:
		out.Values = g.bits(s, valuesOf)
	case layout.Fixed:
		out.Values = g.fixed(s, like.Width, valuesOf)
	case layout.Variable:
		out.Values = g.fixed(g.offsets(out, s), 1, func(c *batch.Column) Ints { return Ints{Buffer: c.Values} })
	case layout.Viewed:
		g.views(out, like, s)
	case layout.Indexed:
		g.dictionary(out, like, s)
	case layout.Runs:
		g.runEnds(out, like, s)
	case layout.List, layout.ListView:
		g.lists(out, like, s)
	case layout.Struct, layout.FixedList:
		g.aligned(out, like, s)
	case layout.SparseUnion, layout.DenseUnion:
		g.union(out, like, s)
	}
}

// most returns the size of the largest part, or of the whole if there are none.
func (g gatherer) most(bounds []int) (most int) {
	if !g.apart {
		return last(bounds)
	}
	for i, end := range bounds[1:] {
		most = max(most, end-bounds[i])
	}
	return most
}

// inParts takes origins[i] off the elements of part i, so that they count from its own start.
func (g gatherer) inParts(v Ints, bounds, origins []int) Ints {
	if !g.apart {
		return v
	}
	return g.plusEach(v, bounds, func(i int) int { return -origins[i] })
}

// validity makes the null counts exact, and drops a bitmap that has none.
func (g gatherer) validity(out *gathered, s source) {
	bitmap := g.bits(s, Validity)
	valid := g.CountBits(listOf(s.segments(), func(i int) Ints {
		if s.isSpans() {
			return validRows(s.column(i), s.first(i), s.size(i))
		}
		return Ints{Buffer: bitmap, At: s.bounds[i], Len: s.size(i)}
	})...)
	out.parts.Nulls = boundsOf(len(valid), func(i int) int { return s.size(i) - valid[i] })
	out.Nulls = last(out.parts.Nulls)
	if out.Nulls > 0 {
		out.Validity = bitmap
	}
}

func (g gatherer) bits(s source, bitmap func(*batch.Column) Ints) batch.Buffer {
	if g.apart && s.isOneSpan() { // whoever deals the parts out takes only their bits
		if from := bitmap(s.columns[0]).Slice(s.firsts[0], s.len()); from.At%8 == 0 {
			return g.slice(from.Buffer, from.At/8, bitmapSize(from.Len))
		}
	}
	return g.readBits(g.Output(bitmapSize(s.len())), s, bitmap)
}

func (g gatherer) slice(b batch.Buffer, offset, size int) batch.Buffer {
	slice := mem.Slice(b, offset, size)
	g.Hold(slice)
	return slice
}

// fixed gathers the elements of a vector that each column stores, whatever their width.
func (g gatherer) fixed(s source, width int, stored func(*batch.Column) Ints) batch.Buffer {
	s = s.byColumn()
	bytesOf := func(i int) Ints {
		from := stored(s.columns[i])
		return Ints{Buffer: from.Buffer, At: (from.At + s.firsts[i]) * width, Len: s.size(i) * width, Width: 1}
	}
	if g.alias && s.isOneSpan() && width > 0 {
		from := bytesOf(0)
		return g.slice(from.Buffer, from.At, from.Len)
	}
	out := g.Output(s.len() * width)
	if s.isSpans() {
		g.Splice(out, listOf(len(s.columns), func(i int) Stretch { return Stretch{From: bytesOf(i), To: s.bounds[i] * width} })...)
	} else {
		g.Copy(out, listOf(len(s.columns), func(i int) Ints { return stored(s.columns[i]) }), s.bounds, width, s.rows)
	}
	return out
}

func (g gatherer) lists(out *gathered, like *batch.Column, s source) {
	if like.Shape == layout.ListView && g.share {
		out.Offsets, out.Values = g.fixed(s, like.Width, offsetsOf), g.fixed(s, like.Width, valuesOf)
		out.Children = like.Children
		return
	}
	out.adopt(g.gather(&like.Children[0].Column, g.offsets(out, s).within(childAt(0))))
}

func (g gatherer) views(out *gathered, like *batch.Column, s source) {
	if g.share {
		out.Values, out.Data = g.fixed(s, like.Width, valuesOf), like.Data
		return
	}
	out.Values = g.Output(out.Len * like.Width)
	if out.Len == 0 {
		return
	}
	ends := Temporary(g, out.Len, wordWidth)
	views := g.measureViews(ends, s)
	bounds := g.sum(ends, ends, s.bounds)
	var data batch.Buffer
	g.fits(like, Ints{Width: 4}, g.most(bounds), "views' offsets")
	if last(bounds) > 0 {
		data = g.Output(last(bounds))
		out.Data = []batch.Buffer{data}
	}
	out.parts.Items = bounds
	g.CopyViews(out.Values, data, views, ends, g.inParts(Constant(0, out.Len), s.bounds, bounds))
}

// children gathers each child of a column from its own source.
func (g gatherer) children(out *gathered, like *batch.Column, sourceOf func(k int) source) {
	children := make([]gathered, len(like.Children))
	g.Each(len(children), func(k int) { children[k] = g.gather(&like.Children[k].Column, sourceOf(k)) })
	out.adopt(children...)
}

// aligned gathers the children that are in step with their parent.
func (g gatherer) aligned(out *gathered, like *batch.Column, s source) {
	if like.Shape == layout.FixedList {
		if size := like.Width; s.isSpans() {
			s = spansOf(s.columns, scaled(s.bounds, size), scaled(s.firsts, size))
		} else {
			items := Selection{times(s.rows.Starts, size), times(s.rows.Ends, size), s.len() * size}
			s = selected(s.columns, scaled(s.bounds, size), items, s.spans)
		}
	}
	g.children(out, like, func(k int) source {
		return s.within(func(c *batch.Column) *batch.Column { return Aligned(c, k) })
	})
}
