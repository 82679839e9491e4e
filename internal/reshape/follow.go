package reshape

// The functions of this file read what some rows of a column point to, and fail unless that exists.

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// check fails unless a <= b <= c for every row of s, as unsigned numbers.
func (m vectors) check(s source, a, b, c Ints, blame func(c *batch.Column, row int) error) {
	m.checkValid(s, a, b, c, Constant(1, s.len()), blame)
}

func (m vectors) checkValid(s source, a, b, c, valid Ints, blame func(c *batch.Column, row int) error) {
	if s.len() > 0 {
		rows, byNumber := s.byColumn().numbered(blame)
		m.CheckOrder(a, b, c, valid, rows, byNumber)
	}
}

// numbered returns a number for each row of a source that has a segment for each column, and blame by those numbers.
// Spans are simply counted.
func (s source) numbered(blame func(c *batch.Column, row int) error) (Selection, Blame) {
	columns, bounds, firsts := s.columns, s.bounds, s.firsts
	if !s.isSpans() {
		return s.rows, func(row int) error { return blame(columns[0], row) }
	}
	return Each(Counting(0, s.len())), func(at int) error {
		i := sort.SearchInts(bounds, at+1) - 1
		return blame(columns[i], firsts[i]+at-bounds[i])
	}
}

// itemsIn returns the size of what a column's offsets or indices point into.
func itemsIn(c *batch.Column) int {
	if c.Shape == layout.Variable {
		return mem.Len(c.Values)
	}
	return c.Children[0].Len
}

// limits returns [itemsIn] for each row.
func (m vectors) limits(s source) Ints {
	return m.plusEach(Constant(0, s.len()), s.byColumn().bounds, func(i int) int { return itemsIn(s.columns[i]) })
}

// extents returns where the rows of a Variable, a List or a ListView start, and sets where they end. That takes the
// width of their offsets or more.
func (m vectors) extents(s source, ends Ints) (starts Ints) {
	starts = m.read(s, offsetsOf)
	ends.Unsigned = s.len() > 0 && s.columns[0].Shape == layout.ListView
	if ends.Unsigned {
		m.Compute(Add, ends, m.readWith(ends, s, valuesOf), starts)
	} else {
		m.readInto(ends, s, endsOf)
	}
	m.check(s, starts, ends, m.limits(s), OffsetsError)
	return starts
}

func endsOf(c *batch.Column) Ints { return offsetsOf(c).Slice(1, 0) }

// checkOffsets looks at spans of Variable or List columns.
func (m vectors) checkOffsets(s source, tight bool) {
	s = s.byColumn()
	for i, c := range s.columns {
		first := s.firsts[i]
		m.CheckOffsets(offsetsOf(c).Slice(first, s.size(i)+1), itemsIn(c), tight, func(i int) error { return OffsetsError(c, first+i) })
	}
}

// itemSpans returns the bounds and the starts of the items of spans whose offsets have been checked.
func (m vectors) itemSpans(s source) (bounds, firsts []int) {
	n := len(s.columns)
	if n == 0 {
		return s.bounds, nil
	}
	if n == 1 {
		at := m.Fetch(listOf(len(s.bounds), func(i int) Ints { return offsetsOf(s.columns[0]).Slice(s.first(i), 1) }))
		return listOf(len(at), func(i int) int { return at[i] - at[0] }), at[:1]
	}
	at := m.Fetch(listOf(2*n, func(i int) Ints { return offsetsOf(s.columns[i%n]).Slice(s.firsts[i%n]+i/n*s.size(i%n), 1) }))
	return boundsOf(n, func(i int) int { return at[n+i] - at[i] }), at[:n]
}

// checkIndices is given the dictionary index of each row, and returns whether that is valid.
func (m vectors) checkIndices(s source, indices Ints) (valid Ints) {
	switch n := s.len(); {
	case !slices.ContainsFunc(s.columns, func(c *batch.Column) bool { return c.Validity != nil }):
		valid = Constant(1, n)
	case s.isOneSpan():
		valid = m.read(s, Validity)
	default:
		valid = Ints{Buffer: m.readBits(m.Scratch(bitmapSize(n)), s, Validity), Len: n}
	}
	m.checkValid(s, indices, indices.Plus(1), m.limits(s), valid, because("the index is outside the dictionary"))
	return valid
}

// measureViews takes a source that has rows.
func (m vectors) measureViews(sizes Ints, s source) Views {
	s = s.byColumn()
	rows, blame := s.numbered(because("the view points outside the data"))
	views := Views{Columns: s.columns, Bounds: s.bounds, Origins: make([]int, len(s.columns)), Rows: rows.Starts}
	if !s.isSpans() {
		views.Rows = m.positions(s)
	}
	for i, first := range s.firsts {
		views.Origins[i] = first - s.bounds[i]
	}
	m.MeasureViews(sizes, views, blame)
	return views
}

const outsideUnion = "the type code is unknown, or the offset is outside its child"

// variants returns the child of each row of a union. An unknown code leads to one more child, which has no rows: for a
// dense union that is a fault only in [vectors.variantRows].
func (m vectors) variants(like *batch.Column, s source) Ints {
	unknown := len(like.Children)
	childOf := slices.Repeat([]uint8{uint8(unknown)}, 256)
	for k, code := range arrowtype.Storage(like.Type).(arrow.UnionType).TypeCodes() {
		childOf[uint8(code)] = uint8(k)
	}
	children, table := Temporary(m, s.len(), flagWidth), Ints{Buffer: m.Upload(childOf), Width: 1, Unsigned: true}
	m.Compute(Lookup, children, table, m.readWith(children, s, valuesOf))
	if like.Shape == layout.SparseUnion {
		m.check(s, Ints{}, children.Plus(1), Constant(unknown, s.len()), because(outsideUnion))
	}
	return children
}

// variantRows returns where each row of a dense union lies in its child. It overwrites a spare vector of positions.
func (m vectors) variantRows(s source, children, spare Ints) Ints {
	if s.len() == 0 {
		return Ints{}
	}
	size := len(s.columns[0].Children) + 1
	lengths := make([]int64, len(s.columns)*size)
	for i, c := range s.columns {
		for k := range c.Children {
			lengths[i*size+k] = int64(c.Children[k].Len)
		}
	}
	places := m.plusEach(children, s.byColumn().bounds, func(i int) int { return i * size })
	m.Compute(Lookup, spare, Uploaded(m, lengths), places)
	offsets := m.read(s, offsetsOf)
	m.check(s, offsets, offsets.Plus(1), spare, because(outsideUnion))
	return offsets
}

func runEndsOf(c *batch.Column) Ints {
	return valuesOf(&c.Children[0].Column).Slice(0, c.Children[0].Len)
}

const (
	pastLastRun  = "the row is past the last run"
	notAscending = "the runs do not ascend"
)

// runsAt sets the run in which each of some rows lies, or the count of the runs. Those from bounds[i] up to
// bounds[i+1] are rows of segment i of s.
func (m vectors) runsAt(runs Ints, s source, bounds []int, rows Ints) {
	rows = m.plusEach(rows, bounds, func(i int) int { return s.column(i).Offset })
	m.computeEach(Search, runs, bounds, func(i int) Ints { return runEndsOf(s.column(i)) }, rows)
}

// runs returns the run in which each row lies, given where it lies in its column.
func (m vectors) runs(s source, rows Ints) Ints {
	runs := Temporary(m, s.len(), positionWidth)
	m.runsAt(runs, s, s.byColumn().bounds, rows)
	m.check(s, runs, runs.Plus(1), m.limits(s), because(pastLastRun))
	return runs
}

// checkRunEnds looks at spans of columns of run ends.
func (m vectors) checkRunEnds(s source) {
	if s.len() == 0 {
		return
	}
	s = s.byColumn()
	ends, n := m.read(s, valuesOf), s.len()
	rows, blame := s.numbered(because(notAscending))
	m.CheckOrder(Ints{}, ends.Plus(-1), Constant(ends.Greatest(), n), Constant(1, n), rows, blame)
	if n == 1 {
		return
	}
	// The first end of each column follows none of its own.
	bounds := listOf(2*s.segments()+1, func(i int) int { return s.bounds[i/2] + i%2 })
	follows, later := Constant(1, n), ends.Slice(1, n-1)
	if s.segments() > 1 {
		follows = m.plusEach(Constant(0, n), bounds, func(i int) int { return i % 2 })
	}
	m.CheckOrder(ends.Plus(1), later, later, follows.Slice(1, n-1), Each(Counting(1, n-1)), blame)
}
