package reshape

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

func (g gatherer) dictionary(out *gathered, like *batch.Column, s source) {
	switch {
	case g.share:
		out.Values, out.Children = g.fixed(s, like.Width, valuesOf), like.Children
	case IsOrdered(like):
		g.orderedDictionary(out, like, s)
	case out.Len == 0:
		out.Values = g.Output(0)
		out.adopt(g.gather(&like.Children[0].Column, s))
	default:
		g.usedEntries(out, like, s)
	}
}

// IsOrdered reports whether a column is a dictionary whose entries have an order.
func IsOrdered(c *batch.Column) bool {
	return c.Shape == layout.Indexed && arrowtype.Storage(c.Type).(*arrow.DictionaryType).Ordered
}

// indices gives out the dictionary index of each row, with 0 for a null, and returns those and whether they are valid.
func (g gatherer) indices(out *gathered, s source) (indices, valid Ints) {
	g.alias = false
	out.Values = g.fixed(s, out.Width, valuesOf)
	indices = valuesOf(&out.Column).Slice(0, out.Len)
	valid = g.checkIndices(s, indices)
	g.mask(indices, indices, valid)
	return indices, valid
}

// mask stores src in dst, with 0 where it is not valid.
func (g gatherer) mask(dst, src, valid Ints) {
	if valid.Buffer != nil || src != dst {
		g.Compute(Mul, dst, src, valid)
	}
}

// orderedDictionary keeps the dictionary whole, since its order has a meaning. Where the sources have several, each
// must be the start of the longest.
func (g gatherer) orderedDictionary(out *gathered, like *batch.Column, s source) {
	all, _ := firstChildrenOf(s.columns)
	longest := &like.Children[0]
	if len(all) > 0 {
		longest = slices.MaxFunc(all, func(a, b *batch.Child) int { return a.Len - b.Len })
	}
	if len(all) > 1 && !g.areStartsOf(all, longest) {
		g.overflow(like, "its ordered dictionaries differ")
	}
	g.indices(out, s)
	if !g.apart {
		out.Children = []batch.Child{*longest}
		return
	}
	dictionary := g.gather(&longest.Column, whole(longest))
	dictionary.parts.Shared = true
	out.adopt(dictionary)
}

func (g gatherer) shareDictionaries(columns []*batch.Column) {
	if !IsOrdered(columns[0]) {
		for k := range columns[0].Children {
			g.shareDictionaries(listOf(len(columns), func(i int) *batch.Column { return childAt(k)(columns[i]) }))
		}
		return
	}
	all, _ := firstChildrenOf(columns)
	first := all[0]
	sizeDiffers := func(c *batch.Child) bool { return c.Len != first.Len }
	if len(all) == 1 || slices.ContainsFunc(all, sizeDiffers) || !g.areStartsOf(all, first) {
		return
	}
	for _, c := range columns[1:] {
		Release(&c.Children[0].Column)
		c.Children[0].Column = Retained(first.Column)
	}
}

// usedEntries makes a dictionary of the entries that the rows use, in their old order.
func (g gatherer) usedEntries(out *gathered, like *batch.Column, s source) {
	all, which := firstChildrenOf(s.columns)
	columns := listOf(len(all), func(i int) *batch.Column { return &all[i].Column })
	if g.apart { // as if each part had a dictionary of its own
		all, which = slices.Repeat(all, s.segments()), listOf(s.segments(), func(i int) int { return i })
	}

	// The dictionaries are numbered as one, from 1.
	before := boundsOf(len(all), func(i int) int { return all[i].Len })
	indices, valid := g.indices(out, s)
	ranks := unsigned(indices) // which wrap around, until they count within one dictionary
	numbers := g.plusEach(indices, s.bounds, func(i int) int { return before[which[i]] + 1 })
	used := g.Rank(ranks, numbers, valid, last(before))

	bounds := []int{0, used.Len}
	if len(all) > 1 {
		bounds = g.numbers(g.apply(Search, wordWidth, used, g.tableOf(len(before), func(i int) int { return before[i] })))
	}
	entries := g.plusEach(used, bounds, func(i int) int { return -before[i] - 1 })
	dictionary := g.gather(&like.Children[0].Column, picked(columns, bounds, entries))

	if indexOf := g.unify(&dictionary, len(columns) > 1); indexOf.Len > 0 {
		g.mask(ranks, g.plusEach(ranks, s.bounds, func(i int) int { return -bounds[which[i]] - 1 }), valid)
		g.Compute(Lookup, indices, indexOf, g.plusEach(ranks, s.bounds, func(i int) int { return bounds[which[i]] }))
		g.mask(indices, indices, valid)
	} else {
		g.mask(indices, g.inParts(ranks, s.bounds, bounds).Plus(-1), valid)
	}
	g.fits(like, indices, g.most(dictionary.parts.Rows)-1, "dictionary indices")
	out.adopt(dictionary)
}
