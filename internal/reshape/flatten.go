package reshape

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
)

// IsFlat reports whether a backend can move b as it is.
func IsFlat(b *batch.Batch) bool {
	return !slices.ContainsFunc(b.Columns, func(c batch.Column) bool { return !c.Shape.Flat() })
}

// Flat is a batch taken apart into flat columns, which a backend can move.
type Flat struct {
	// Batch has those columns, and no schema. It borrows its references.
	Batch *batch.Batch

	gatherer
	whole   *batch.Batch
	origins bool // whether the last column is the row numbers
}

// Flatten validates the columns of b that are not flat, and takes them apart. What lies in step with the rows, such as
// a struct's fields or a dictionary's indices, becomes flat columns. The rest is gathered afterwards, by row number.
func Flatten(m Machine, b *batch.Batch) *Flat {
	f := &Flat{Batch: &batch.Batch{Rows: b.Rows, Device: b.Device}, whole: b}
	f.gatherer = gatherer{vectors: vectors{m}, share: true, sound: true}
	var counted []int // the flat columns that are parts of others
	for k := range b.Columns {
		first := len(f.Batch.Columns)
		f.add(b.Columns[k])
		for i := first; i < len(f.Batch.Columns) && !b.Columns[k].Shape.Flat(); i++ {
			counted = append(counted, i)
		}
	}
	m.Each(len(b.Columns)+1, func(k int) {
		switch {
		case k == len(b.Columns):
			f.countNulls(counted)
		case !b.Columns[k].Shape.Flat():
			f.validate(&b.Columns[k], 0, b.Rows)
		}
	})
	if f.origins {
		numbers := Ints{Buffer: m.Scratch(4 * b.Rows), Len: b.Rows, Width: 4}
		f.store(numbers, Counting(0, b.Rows))
		f.addFixed(batch.Column{Type: arrow.PrimitiveTypes.Int32}, numbers.Buffer, 4)
	}
	return f
}

// isGathered reports whether a column is left out of the flat batch.
func isGathered(shape layout.Shape) bool {
	return shape == layout.Runs || shape == layout.List || shape == layout.FixedList || shape == layout.DenseUnion
}

// Gathers reports whether any part of a column is.
func Gathers(c batch.Column) bool {
	inStep := c.Shape == layout.Struct || c.Shape == layout.SparseUnion
	return isGathered(c.Shape) || inStep && slices.ContainsFunc(c.Children, func(child batch.Child) bool { return Gathers(child.Column) })
}

func (f *Flat) add(c batch.Column) {
	if isGathered(c.Shape) {
		f.origins = true
		return
	}
	if c.Shape.Flat() {
		f.Batch.Columns = append(f.Batch.Columns, c)
		return
	}
	f.addFixed(c, c.Values, c.Width)
	switch c.Shape {
	case layout.ListView:
		f.addFixed(batch.Column{Name: c.Name, Type: c.Type, Offset: c.Offset}, c.Offsets, c.Width)
	case layout.Struct, layout.SparseUnion:
		for k := range c.Children {
			f.add(*Aligned(&c, k))
		}
	}
}

// countNulls makes the null counts of some flat columns exact, and drops a bitmap that has none.
func (f *Flat) countNulls(columns []int) {
	rows := f.Batch.Rows
	bitmaps := listOf(len(columns), func(i int) Ints { return validRows(&f.Batch.Columns[columns[i]], 0, rows) })
	for i, valid := range f.CountBits(bitmaps...) {
		c := &f.Batch.Columns[columns[i]]
		c.Nulls = rows - valid
		if c.Nulls == 0 {
			c.Validity = nil
		}
	}
}

func (f *Flat) addFixed(c batch.Column, values batch.Buffer, width int) {
	c.Layout, c.Values = layout.Layout{Shape: layout.Fixed, Width: width}, values
	c.Offsets, c.Data, c.Children = nil, nil, nil
	f.Batch.Columns = append(f.Batch.Columns, c)
}

// Rebuild puts the columns together again, once f.Batch has been moved. The result holds references of its own, and is
// nil if the machine has failed.
func (f *Flat) Rebuild(moved *batch.Batch) *batch.Batch {
	rows, next := moved.Rows, moved.Columns
	take := func() (c batch.Column) {
		c, next = next[0], next[1:]
		return c
	}
	var left []*batch.Column // to be gathered: as yet they are the input's
	var rebuild func(c *batch.Column)
	rebuild = func(c *batch.Column) {
		if isGathered(c.Shape) {
			left = append(left, c)
			return
		}
		from := *c
		*c = take()
		c.Layout, c.Data = from.Layout, from.Data
		switch c.Shape {
		case layout.Indexed:
			c.Children = from.Children
		case layout.ListView:
			c.Offsets, c.Children = take().Values, from.Children
		case layout.Struct, layout.SparseUnion:
			c.Children = listOf(len(from.Children), func(k int) batch.Child { return batch.Child{Column: *Aligned(&from, k), Len: rows} })
			for k := range c.Children {
				rebuild(&c.Children[k].Column)
			}
		}
	}
	out := Like(f.whole, rows)
	copy(out.Columns, f.whole.Columns)
	for k := range out.Columns {
		rebuild(&out.Columns[k])
	}
	f.Each(len(left), func(i int) {
		origins := Ints{Buffer: next[0].Values, Len: rows, Width: 4}
		*left[i] = f.gather(left[i], picked(left[i:i+1], []int{0, rows}, origins)).Column
	})
	return retained(f, out)
}
