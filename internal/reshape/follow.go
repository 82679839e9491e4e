package reshape

// The functions of this file read what some rows of a column point to, and fail unless that exists.

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
)

// blame fails with the earliest of the faults, which are places among rows, or -1 for none.
func (m vectors) blame(c *batch.Column, rows Ints, cause string, faults ...int) {
	first := -1
	for _, fault := range faults {
		if fault >= 0 && (first < 0 || fault < first) {
			first = fault
		}
	}
	switch {
	case first < 0:
	case cause == "":
		m.Fail(c.OffsetsError(m.at(rows, first)))
	default:
		m.Fail(&batch.ColumnError{Column: c.Name, Row: m.at(rows, first), Err: fmt.Errorf("%w: %s", batch.ErrMalformed, cause)})
	}
}

// extents returns where the rows of a Variable, a List or a ListView start and end.
func (m vectors) extents(c *batch.Column, rows Ints) (starts, ends Ints) {
	limit := batch.Len(c.Values)
	if c.Shape != batch.Variable {
		limit = c.Children[0].Len
	}
	starts = m.lookup(offsetsOf(c), rows)
	if c.Shape == batch.ListView {
		ends = m.apply(Add, starts, m.lookup(valuesOf(c), rows))
	} else {
		ends = m.lookup(offsetsOf(c), rows.Plus(1))
	}
	m.blame(c, rows, "", m.FirstAbove(starts, ends), m.FirstAbove(ends, Constant(limit, rows.Len)))
	return starts, ends
}

// items returns the bytes or the child's rows that belong to rows, and where each row's finish among those.
func (m vectors) items(c *batch.Column, rows Ints) (items Selection, ends Ints) {
	starts, ends := m.extents(c, rows)
	if rows.counts() && c.Shape != batch.ListView {
		first := m.at(starts, 0)
		return Span(first, m.at(ends, rows.Len-1)-first), ends.Plus(-first)
	}
	items = m.spans(starts, m.apply(Sub, ends, starts))
	return items, items.Ends
}

// indices returns the dictionary index of each row, with 0 for a null, and whether it is valid.
func (m vectors) indices(c *batch.Column, rows Ints) (indices, valid Ints) {
	indices, valid = m.lookup(valuesOf(c), rows), Constant(1, rows.Len)
	if c.Validity != nil {
		valid = m.lookup(Validity(c), rows)
		indices = m.apply(Mul, indices, valid)
	}
	const cause = "the index is outside the dictionary"
	if entries := c.Children[0].Len; entries > 0 {
		m.blame(c, rows, cause, m.FirstAbove(indices, Constant(entries-1, rows.Len)))
	} else {
		m.blame(c, rows, cause, m.FirstAbove(valid, Constant(0, rows.Len)))
	}
	return indices, valid
}

func (m vectors) measureViews(sizes Ints, c *batch.Column, rows Ints) {
	m.blame(c, rows, "the view points outside the data", m.MeasureViews(sizes, c, rows))
}

// variants returns the type code of each row of a union, and for a dense one its row in that child.
func (m vectors) variants(c *batch.Column, rows Ints) (codes, offsets Ints) {
	codes, offsets = m.lookup(valuesOf(c), rows), Constant(0, rows.Len)
	if c.Shape == batch.DenseUnion {
		offsets = m.lookup(offsetsOf(c), rows)
	}
	lengths := make([]int64, 256)
	for k, code := range typeCodes(c) {
		lengths[uint8(code)] = int64(c.Children[k].Len)
	}
	limits := m.lookup(m.table(lengths), codes)
	m.blame(c, rows, "the type code is unknown, or the offset is outside its child",
		m.FirstAbove(offsets, limits), m.FirstAbove(offsets.Plus(1), limits))
	return codes, offsets
}

func typeCodes(c *batch.Column) []arrow.UnionTypeCode {
	return batch.Storage(c.Type).(arrow.UnionType).TypeCodes()
}

func runEndsOf(c *batch.Column) Ints {
	return valuesOf(&c.Children[0].Column).Slice(0, c.Children[0].Len)
}

// runs returns the run in which each row lies.
func (m vectors) runs(c *batch.Column, rows Ints) Ints {
	ends := runEndsOf(c)
	runs := m.apply(Search, ends, rows.Plus(c.Offset))
	m.blame(c, rows, "the row is past the last run", m.FirstAbove(runs, Constant(ends.Len-1, rows.Len)))
	return runs
}

// Validate fails unless every offset, index, view, type code and run end on which the first rows of c depend is sound.
// A child that is not in step with its parent, such as a dictionary, must be sound throughout.
func Validate(machine Machine, c *batch.Column, rows int) {
	vectors{machine}.validate(c, Counting(0, rows))
}

func (m vectors) validate(c *batch.Column, rows Ints) {
	if !m.ok() {
		return
	}
	items := Span(0, 0)
	if rows.Len > 0 {
		items = m.validateOwn(c, rows)
	}
	for k := range c.Children {
		switch child := &c.Children[k]; c.Shape {
		case batch.Struct, batch.SparseUnion:
			m.validate(c.Aligned(k), rows)
		case batch.FixedList:
			m.validate(c.Aligned(k), Counting(rows.Base*c.Width, rows.Len*c.Width))
		case batch.List:
			m.validate(&child.Column, m.positions(items))
		default:
			m.validate(&child.Column, Counting(0, child.Len))
		}
	}
}

// validateOwn checks a span of rows, but not what they point to. It returns the items of a List.
func (m vectors) validateOwn(c *batch.Column, rows Ints) (items Selection) {
	switch c.Shape {
	case batch.List:
		items, _ = m.items(c, rows)
	case batch.Variable, batch.ListView:
		m.extents(c, rows)
	case batch.Indexed:
		m.indices(c, rows)
	case batch.Viewed:
		m.measureViews(Ints{}, c, rows)
	case batch.SparseUnion, batch.DenseUnion:
		m.variants(c, rows)
	case batch.Runs:
		m.checkRunEnds(c, 0, c.Children[0].Len)
		m.runs(c, rows.Slice(rows.Len-1, 1))
	}
	return items
}

// ValidateRunEnds fails unless the ends of all the runs within c ascend. A search among them cannot tell.
func ValidateRunEnds(machine Machine, c *batch.Column) {
	if m := (vectors{machine}); c.Shape == batch.Runs && c.Children[0].Len > 0 && m.ok() {
		m.checkRunEnds(c, 0, c.Children[0].Len)
	}
	for k := range c.Children {
		if c.Children[k].Len > 0 {
			ValidateRunEnds(machine, &c.Children[k].Column)
		}
	}
}

// checkRunEnds looks at n runs, from the given one on.
func (m vectors) checkRunEnds(c *batch.Column, from, n int) {
	ends, cause := runEndsOf(c).Slice(from, n), "the runs do not ascend"
	later := ends.Slice(1, ends.Len-1)
	m.blame(&c.Children[0].Column, Counting(from, n), cause, m.FirstAbove(ends.Plus(-1), Constant(greatest(ends), ends.Len)))
	m.blame(&c.Children[0].Column, Counting(from+1, n-1), cause, m.FirstAbove(ends.Slice(0, later.Len).Plus(1), later))
}
