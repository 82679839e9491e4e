package reshape

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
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
	f.gatherer = gatherer{vectors: vectors{m}, share: true}
	for k := range b.Columns {
		if c := &b.Columns[k]; c.Shape.Flat() {
			f.Batch.Columns = append(f.Batch.Columns, *c)
		} else {
			f.validate(c, Counting(0, b.Rows))
			f.add(*c)
		}
	}
	if f.origins {
		numbers := Ints{Buffer: m.Scratch(4 * b.Rows), Len: b.Rows, Width: 4}
		f.store(numbers, Counting(0, b.Rows))
		f.addFixed(batch.Column{Type: arrow.PrimitiveTypes.Int32}, numbers.Buffer, 4)
	}
	return f
}

// gathered reports whether a column is left out of the flat batch.
func gathered(shape batch.Shape) bool {
	return shape == batch.Runs || shape == batch.List || shape == batch.FixedList || shape == batch.DenseUnion
}

func (f *Flat) add(c batch.Column) {
	if gathered(c.Shape) {
		f.origins = true
		return
	}
	if f.countNulls(&c, f.Batch.Rows); c.Shape.Flat() {
		f.Batch.Columns = append(f.Batch.Columns, c)
		return
	}
	f.addFixed(c, c.Values, c.Width)
	switch c.Shape {
	case batch.ListView:
		f.addFixed(batch.Column{Name: c.Name, Type: c.Type, Offset: c.Offset}, c.Offsets, c.Width)
	case batch.Struct, batch.SparseUnion:
		for k := range c.Children {
			f.add(*c.Aligned(k))
		}
	}
}

func (f *Flat) addFixed(c batch.Column, values batch.Buffer, width int) {
	c.Layout, c.Values = batch.Layout{Shape: batch.Fixed, Width: width}, values
	c.Offsets, c.Data, c.Children = nil, nil, nil
	f.Batch.Columns = append(f.Batch.Columns, c)
}

// Rebuild puts the columns together again, once f.Batch has been moved. The result holds references of its own, and is
// nil if the machine has failed.
func (f *Flat) Rebuild(moved *batch.Batch) *batch.Batch {
	rows, next := moved.Rows, moved.Columns
	var origins Selection
	if f.origins {
		origins = Each(Ints{Buffer: next[len(next)-1].Values, Len: rows, Width: 4})
	}
	take := func() (c batch.Column) {
		c, next = next[0], next[1:]
		return c
	}
	var rebuild func(from *batch.Column) batch.Column
	rebuild = func(from *batch.Column) batch.Column {
		if gathered(from.Shape) {
			return f.gather(from, []source{{from, origins}}).Column
		}
		c := take()
		c.Layout, c.Data = from.Layout, from.Data
		switch c.Shape {
		case batch.Indexed:
			c.Children = from.Children
		case batch.ListView:
			c.Offsets, c.Children = take().Values, from.Children
		case batch.Struct, batch.SparseUnion:
			for k := range from.Children {
				c.Children = append(c.Children, batch.Child{Column: rebuild(from.Aligned(k)), Len: rows})
			}
		}
		return c
	}
	out := f.whole.Like(rows)
	for k := range out.Columns {
		out.Columns[k] = rebuild(&f.whole.Columns[k])
	}
	return retained(f, out)
}
