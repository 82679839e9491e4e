package reshape

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cleave-go/cleave/batch"
)

func (g gatherer) dictionary(out *batch.Child, like *batch.Column, sources []source) {
	switch {
	case g.share:
		out.Values, out.Children = g.fixed(out.Len, like.Width, sources, valuesOf), like.Children
	case batch.Storage(like.Type).(*arrow.DictionaryType).Ordered:
		g.orderedDictionary(out, like, sources)
	case out.Len == 0:
		out.Values, out.Children = g.Output(0), []batch.Child{g.gather(&like.Children[0].Column, nil)}
	default:
		g.usedEntries(out, like, sources)
	}
}

// dictionariesOf returns the sources' dictionaries, each once, and which of them each source has.
func dictionariesOf(sources []source) (all []*batch.Child, which []int) {
	if len(sources) == 1 {
		return []*batch.Child{&sources[0].Children[0]}, []int{0}
	}
	places, indexOf := places{}, map[int]int{}
	for _, s := range sources {
		place := places.number(0, &s.Children[0])
		if _, seen := indexOf[place]; !seen {
			indexOf[place], all = len(all), append(all, &s.Children[0])
		}
		which = append(which, indexOf[place])
	}
	return all, which
}

// places numbers columns of one type, so that two have the same number if they are the same memory.
type places map[place]int

// A place is a column's own buffers, and the number of all that came before them.
type place struct {
	before, offset, length int
	buffers                [3]batch.Buffer
}

func (p places) of(at place) int {
	n, seen := p[at]
	if !seen {
		n = len(p) + 1
		p[at] = n
	}
	return n
}

func (p places) number(before int, c *batch.Child) int {
	n := p.of(place{before, c.Offset, c.Len, [3]batch.Buffer{c.Validity, c.Offsets, c.Values}})
	for _, data := range c.Data {
		n = p.of(place{before: n, length: -1, buffers: [3]batch.Buffer{data}})
	}
	for k := range c.Children {
		n = p.number(n, &c.Children[k])
	}
	return n
}

// orderedDictionary keeps the dictionary whole, since its order has a meaning. Where the sources have several, each
// must be the start of the longest.
func (g gatherer) orderedDictionary(out *batch.Child, like *batch.Column, sources []source) {
	all, _ := dictionariesOf(sources)
	longest := &like.Children[0]
	if len(all) > 0 {
		longest = slices.MaxFunc(all, func(a, b *batch.Child) int { return a.Len - b.Len })
	}
	if len(all) > 1 {
		want, comparable := g.identities(longest)
		for _, other := range all {
			if other == longest {
				continue
			}
			if got, _ := g.identities(other); !comparable || !slices.Equal(got, want[:min(len(got), len(want))]) {
				g.overflow(like, "its ordered dictionaries differ")
			}
		}
	}
	out.Values = g.Output(out.Len * like.Width)
	to := valuesOf(&out.Column)
	for _, s := range sources {
		indices, _ := g.indices(s.Column, g.positions(s.rows))
		to = to.Slice(to.Len, indices.Len)
		g.store(to, indices)
	}
	if out.Children = []batch.Child{*longest}; g.alias {
		out.Children[0] = g.gather(&longest.Column, []source{{&longest.Column, Span(0, longest.Len)}})
	}
}

// usedEntries makes a dictionary of the entries that the rows use, in their old order.
func (g gatherer) usedEntries(out *batch.Child, like *batch.Column, sources []source) {
	// The dictionaries are numbered as one, from 1. That leaves 0 for null.
	all, which := dictionariesOf(sources)
	firsts := []int{1}
	for i, dictionary := range all {
		firsts = append(firsts, firsts[i]+dictionary.Len)
	}
	numbers := g.temporary(out.Len)
	to := numbers.Slice(0, 0)
	for i, s := range sources {
		indices, valid := g.indices(s.Column, g.positions(s.rows))
		to = to.Slice(to.Len, indices.Len)
		g.Compute(Mul, to, indices.Plus(firsts[which[i]]), valid)
	}
	ranks := g.temporary(out.Len)
	used := g.Rank(ranks, numbers, firsts[len(all)]-1)

	entries, from := make([]source, len(all)), 0
	for i, dictionary := range all {
		to := used.Len
		if i+1 < len(all) {
			to = g.at(g.apply(Search, used, Constant(firsts[i+1]-1, 1)), 0)
		}
		entries[i], from = source{&dictionary.Column, Each(used.Slice(from, to-from).Plus(-firsts[i]))}, to
	}
	dictionary := g.gather(&like.Children[0].Column, entries)

	out.Values = g.Output(out.Len * like.Width)
	indices := valuesOf(&out.Column).Slice(0, out.Len)
	if byRank := g.unify(&dictionary, len(all) > 1); byRank != nil {
		g.Compute(Lookup, indices, g.table(byRank), ranks)
	} else {
		g.Compute(Sub, indices, ranks, Validity(&out.Column).Slice(0, out.Len))
	}
	g.fits(like, indices, dictionary.Len-1, "dictionary indices")
	out.Children = []batch.Child{dictionary}
}

// unify drops the repeated entries of a dictionary that was made of several, since many readers refuse those. It
// returns the new index of each entry, counted from 1, or nil if it changed nothing.
func (g gatherer) unify(dictionary *batch.Child, several bool) []int64 {
	if !several {
		return nil
	}
	identities, _ := g.identities(dictionary)
	indexOf, byRank, kept := make(map[string]int64, len(identities)), []int64{0}, []int64(nil)
	for i, identity := range identities {
		if _, seen := indexOf[identity]; !seen {
			indexOf[identity], kept = int64(len(kept)), append(kept, int64(i))
		}
		byRank = append(byRank, indexOf[identity])
	}
	if len(kept) == len(identities) {
		return nil
	}
	whole := dictionary.Column
	*dictionary = g.gather(&whole, []source{{&whole, Each(g.table(kept))}})
	return byRank
}

// identities fetches a column to the host, and returns strings that are equal where its values are. Values that have
// children are not comparable.
func (g gatherer) identities(column *batch.Child) (identities []string, comparable bool) {
	if len(column.Children) > 0 {
		return nil, false
	}
	g.share, g.alias = false, true
	c := g.gather(&column.Column, []source{{&column.Column, Span(0, column.Len)}})
	fetch := func(b batch.Buffer) []byte { return g.Download(b, 0, batch.Len(b)) }
	validity, offsets, values, data := fetch(c.Validity), fetch(c.Offsets), fetch(c.Values), []byte(nil)
	if len(c.Data) > 0 {
		data = fetch(c.Data[0])
	}
	if !g.ok() {
		return nil, true
	}
	value := func(i int) []byte {
		switch c.Shape {
		case batch.Bits:
			return []byte{values[i/8] >> (i % 8) & 1}
		case batch.Variable:
			return values[loadInt(offsets, c.Width, i):loadInt(offsets, c.Width, i+1)]
		case batch.Viewed:
			return viewAt(values, i).bytes(data)
		default:
			return values[i*c.Width:][:c.Width]
		}
	}
	identities = make([]string, c.Len)
	for i := range identities {
		if c.Shape != batch.Empty && (len(validity) == 0 || bitutil.BitIsSet(validity, i)) {
			identities[i] = "=" + string(value(i))
		}
	}
	return identities, true
}
