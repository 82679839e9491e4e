package reshape

import (
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
)

func (g gatherer) union(out *gathered, like *batch.Column, s source) {
	out.Values = g.fixed(s, 1, valuesOf)
	if like.Shape == layout.SparseUnion {
		g.variants(like, s)
		g.aligned(out, like, s)
		return
	}
	n, variants := out.Len, len(like.Children)
	out.Offsets = g.Output(4 * n)
	children, to := g.variants(like, s), unsigned(offsetsOf(&out.Column).Slice(0, n))
	offsets := g.variantRows(s, children, to)
	spare, boundsIn := g.countVariants(to, children, variants, s.bounds)

	// The offsets are sorted by child, into one vector, so that scratch does not grow with the number of those.
	before := boundsOf(variants, func(k int) int { return last(boundsIn[k]) })
	g.Compute(Lookup, spare, g.tableOf(variants, func(k int) int { return before[k] - 1 }), children)
	g.Compute(Add, spare, spare, to)
	sorted := Temporary(g, n, positionWidth)
	g.Place(sorted, offsets.Plus(1), spare)

	if g.apart {
		origins := g.tableOf(s.segments()*variants, func(i int) int { return boundsIn[i%variants][i/variants] })
		g.Compute(Lookup, spare, origins, g.plusEach(children, s.bounds, func(i int) int { return i * variants }))
		g.Compute(Sub, to, to, spare)
	}
	g.store(to, to.Plus(-1))
	g.children(out, like, func(k int) source {
		g.fits(like, offsetsOf(&out.Column), g.most(boundsIn[k]), "offsets")
		return picked(s.columns, boundsIn[k], sorted.Slice(before[k], last(boundsIn[k])).Plus(-1)).within(childAt(k))
	})
}

// countVariants sets ranks[i] to how many of the rows up to i have the child that i has. For each child, it returns
// how many of the rows before each of the bounds have that. It has a vector of positions to spare afterwards.
func (m vectors) countVariants(ranks, children Ints, variants int, bounds []int) (spare Ints, boundsIn [][]int) {
	n, size := ranks.Len, len(bounds)
	chosen, sums := Temporary(m, n, flagWidth), Temporary(m, n+1, positionWidth) // the first sum is of no rows
	marks, at := Temporary(m, variants*size, wordWidth), m.tableOf(size, func(i int) int { return bounds[i] })
	counts := sums.Slice(1, n)
	m.Splice(sums.Buffer, Stretch{From: Ints{Len: 1, Width: sums.Width}})
	for k := 0; k < variants && n > 0; k++ {
		m.Compute(Equal, chosen, Constant(k, n), children)
		m.Scan(counts, chosen)
		m.Compute(Lookup, marks.Slice(k*size, size), sums, at)
		if k == 0 {
			m.Compute(Mul, ranks, counts, chosen)
			continue
		}
		m.Compute(Mul, counts, counts, chosen)
		m.Compute(Add, ranks, ranks, counts)
	}
	all := make([]int, marks.Len)
	if n > 0 {
		all = m.numbers(marks)
	}
	return counts, listOf(variants, func(k int) []int { return all[k*size:][:size] })
}
