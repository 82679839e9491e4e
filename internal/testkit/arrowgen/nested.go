package arrowgen

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func (g Generator) dictionary(t *arrow.DictionaryType, n int) body {
	entries := 1 + g.IntN(Pick(g, 4, 30))
	indices := g.each(n, func() int { return g.IntN(entries) })
	return body{
		buffers:    [][]byte{integers(indices, t.IndexType.(arrow.FixedWidthDataType).Bytes())},
		dictionary: g.data(t.ValueType, entries, true),
	}
}

func (g Generator) each(n int, next func() int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func (g Generator) nested(dataType arrow.NestedType, n int) body {
	var b body
	// children gives every child at least the rows that the parent uses.
	children := func(rows int) {
		for _, field := range dataType.Fields() {
			b.children = append(b.children, g.data(field.Type, rows+Pick(g, 0, 2), field.Nullable))
		}
	}
	switch t := dataType.(type) {
	case *arrow.StructType:
		children(n)
	case *arrow.FixedSizeListType:
		children(n * int(t.Len()))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		width := t.Layout().Buffers[1].ByteWidth
		starts, sizes := g.each(n, func() int { return g.IntN(n) }), g.each(n, func() int { return g.IntN(4) })
		b.buffers = [][]byte{integers(starts, width), integers(sizes, width)}
		children(n + 3)
	case arrow.ListLikeType:
		end := g.IntN(3)
		offsets := g.each(n+1, func() int { end += g.IntN(Pick(g, 1, 3, 6)); return end })
		b.buffers = [][]byte{integers(offsets, t.Layout().Buffers[1].ByteWidth)}
		children(end)
	case arrow.UnionType:
		return g.union(t, n)
	case *arrow.RunEndEncodedType:
		return g.runs(t, n)
	}
	return b
}

func (g Generator) union(t arrow.UnionType, n int) body {
	codes, offsets, sizes := make([]int, n), make([]int, n), make([]int, t.NumFields())
	for i := range codes {
		child := g.IntN(len(sizes))
		codes[i], offsets[i] = int(t.TypeCodes()[child]), sizes[child]+Pick(g, 0, 0, 1)
		sizes[child] = offsets[i] + 1
	}
	b := body{buffers: [][]byte{integers(codes, 1)}}
	if t.Mode() == arrow.DenseMode {
		b.buffers = append(b.buffers, integers(offsets, 4))
	}
	for child, field := range t.Fields() {
		if t.Mode() == arrow.SparseMode {
			sizes[child] = n
		}
		b.children = append(b.children, g.data(field.Type, sizes[child], true))
	}
	return b
}

func (g Generator) runs(t *arrow.RunEndEncodedType, n int) body {
	var ends []int
	for end, longest := 0, Pick(g, 1, 4, 50); end < n; {
		end += 1 + g.IntN(longest)
		ends = append(ends, end)
	}
	buffer := g.buffer(integers(ends, t.RunEnds().(arrow.FixedWidthDataType).Bytes()))
	defer buffer.Release()
	return body{children: []arrow.ArrayData{
		array.NewData(t.RunEnds(), len(ends), []*memory.Buffer{nil, buffer}, nil, 0, 0),
		g.data(t.Encoded(), len(ends), true),
	}}
}
