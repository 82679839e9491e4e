package reshape

import (
	"fmt"
	"slices"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// Validate fails unless every offset, index, view, type code and run end on which the first rows of c depend is sound.
// A child that is not in step with its parent must be sound throughout. The exception is a dictionary far larger
// than the rows ([isThin]): a caller that reads entries which no row uses must validate those itself.
func Validate(m Machine, c *batch.Column, rows int) { vectors{m}.validate(c, 0, rows) }

func (m vectors) validate(c *batch.Column, first, n int) {
	if !m.ok() {
		return
	}
	s := spanOf(c, first, n)
	m.validateOwn(c, s)
	m.Each(len(c.Children), func(k int) {
		switch child := &c.Children[k]; {
		case !hasPointers(*child):
		case c.Shape == layout.Struct, c.Shape == layout.SparseUnion:
			m.validate(Aligned(c, k), first, n)
		case c.Shape == layout.FixedList:
			m.validate(Aligned(c, k), first*c.Width, n*c.Width)
		case isThin(c, n):
			m.validateEntries(&child.Column, child.Len, s)
		case c.Shape != layout.List:
			m.validate(&child.Column, 0, child.Len)
		case n == 0:
			m.validate(&child.Column, 0, 0)
		default:
			bounds, firsts := m.itemSpans(s)
			m.validate(&child.Column, firsts[0], last(bounds))
		}
	})
}

// isThin reports whether a dictionary is so much larger than n rows that only the entries they use are checked.
// Each of the many batches that share it would otherwise pay for all of it.
func isThin(c *batch.Column, n int) bool {
	const entriesPerRow, spare = 8, 4096
	if c.Shape != layout.Indexed {
		return false
	}
	return len(c.Children[0].Children) == 0 && c.Children[0].Len > entriesPerRow*n+spare
}

// validateEntries checks the entries that a span of rows uses, and the last entry, which Arrow's constructors read.
func (m vectors) validateEntries(dictionary *batch.Column, entries int, s source) {
	m.validateOwn(dictionary, spanOf(dictionary, entries-1, 1))
	if s.len() == 0 {
		return
	}
	indices := m.apply(Mul, positionWidth, m.read(s, valuesOf), m.read(s, Validity))
	used := picked([]*batch.Column{dictionary}, s.bounds, indices)
	if dictionary.Shape == layout.Viewed {
		m.measureViews(Ints{}, used)
	} else {
		m.extents(used, Temporary(m, s.len(), dictionary.Width))
	}
}

// hasPointers reports whether there is anything to validate in a column.
func hasPointers(c batch.Child) bool {
	if c.Shape == layout.Struct || c.Shape == layout.FixedList {
		return slices.ContainsFunc(c.Children, hasPointers)
	}
	return c.Shape >= layout.Variable
}

// validateOwn checks spans of rows, but not what they point to.
func (m vectors) validateOwn(like *batch.Column, s source) {
	if s.len() == 0 {
		return
	}
	switch like.Shape {
	case layout.Variable, layout.List:
		m.checkOffsets(s, false)
	case layout.ListView:
		m.extents(s, Temporary(m, s.len(), like.Width))
	case layout.Indexed:
		if !allIndicesFit(s) {
			m.checkIndices(s, m.read(s, valuesOf))
		}
	case layout.Viewed:
		m.measureViews(Ints{}, s)
	case layout.SparseUnion:
		m.variants(like, s)
	case layout.DenseUnion:
		m.variantRows(s, m.variants(like, s), Temporary(m, s.len(), positionWidth))
	case layout.Runs:
		n := len(s.columns)
		m.checkRunEnds(allRunEnds(s))
		lastRow := func(i int) int { return s.firsts[i] + s.size(i) - 1 }
		lastRows := spansOf(s.columns, boundsOf(n, func(int) int { return 1 }), listOf(n, lastRow))
		m.runs(lastRows, m.plusEach(Constant(0, n), lastRows.bounds, lastRow))
	}
}

// allIndicesFit is a quick test of one span of a dictionary column on the host. False proves nothing, since the index of
// a null may be anything.
func allIndicesFit(s source) bool {
	c := s.columns[0]
	if !s.isOneSpan() || !mem.LivesOn(c.Values, false) {
		return false
	}
	indices := batch.Bytes(c.Values)[(c.Offset+s.firsts[0])*c.Width:][:s.len()*c.Width]
	var most uint64 // read without a sign, so that a negative index is too great
	switch c.Width {
	case 1:
		most = uint64(slices.Max(indices))
	case 2:
		most = uint64(slices.Max(mem.View[uint16](indices)))
	case 4:
		most = uint64(slices.Max(mem.View[uint32](indices)))
	default:
		most = slices.Max(mem.View[uint64](indices))
	}
	return most < uint64(c.Children[0].Len) && most <= uint64(valuesOf(c).Greatest())
}

// ValidateRunEnds fails unless the ends of all the runs within c ascend. A search among them cannot tell.
func ValidateRunEnds(machine Machine, c *batch.Column) {
	if m := (vectors{machine}); c.Shape == layout.Runs && m.ok() {
		m.checkRunEnds(whole(&c.Children[0]))
	}
	for k := range c.Children {
		if c.Children[k].Len > 0 {
			ValidateRunEnds(machine, &c.Children[k].Column)
		}
	}
}

// verify fails unless some columns of one type, and their children, are sound throughout and have the nulls that they
// declare. Unless own is set it leaves out the columns' own pointers, for a caller that follows them all anyway.
func (m vectors) verify(columns []*batch.Child, own bool) {
	if own {
		m.validateOwn(&columns[0].Column, whole(columns...))
	}
	m.Each(1+len(columns[0].Children), func(k int) {
		if k == 0 {
			m.verifyNulls(columns)
		} else {
			m.verify(listOf(len(columns), func(i int) *batch.Child { return &columns[i].Children[k-1] }), true)
		}
	})
}

func (m vectors) verifyNulls(columns []*batch.Child) {
	counts := m.CountBits(listOf(len(columns), func(i int) Ints { return validRows(&columns[i].Column, 0, columns[i].Len) })...)
	for i, c := range columns {
		if nulls := c.Len - counts[i]; nulls != c.Nulls && m.ok() {
			m.Fail(malformed(&c.Column, batch.NoRow, fmt.Sprintf("it declares %d nulls, but has %d", c.Nulls, nulls)))
		}
	}
}
