package reshape

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/layout"
	"github.com/cleave-go/cleave/internal/mem"
)

// Like returns a batch with b's schema, types and device, and no buffers or children yet.
func Like(b *batch.Batch, rows int) *batch.Batch {
	like := *b
	like.Rows = rows
	like.Columns = make([]batch.Column, len(b.Columns))
	for i, c := range b.Columns {
		like.Columns[i] = batch.Column{Name: c.Name, Type: c.Type, Layout: c.Layout}
	}
	return &like
}

// Buffers returns the fields that hold a column's own three buffers, without Data.
func Buffers(c *batch.Column) [3]*batch.Buffer {
	return [3]*batch.Buffer{&c.Validity, &c.Offsets, &c.Values}
}

// Mapped returns a deep copy of a column in which each buffer is what replace makes of it.
func Mapped(c batch.Column, replace func(batch.Buffer) batch.Buffer) batch.Column {
	detach(&c)
	c.EachBuffer(func(buffer *batch.Buffer) { *buffer = replace(*buffer) })
	return c
}

// Retained returns a copy of a column that holds references of its own.
func Retained(c batch.Column) batch.Column {
	detach(&c)
	c.EachBuffer(func(buffer *batch.Buffer) { (*buffer).Retain() })
	return c
}

// Release gives up a column's buffers. Releasing it again does nothing.
func Release(c *batch.Column) { c.EachBuffer(mem.Drop) }

// Size returns the bytes in all the buffers of some columns, whether or not their rows use them.
func Size(columns ...batch.Column) (size int) {
	for i := range columns {
		columns[i].EachBuffer(func(buffer *batch.Buffer) { size += (*buffer).Len() })
	}
	return size
}

func detach(c *batch.Column) {
	c.Data, c.Children = slices.Clone(c.Data), slices.Clone(c.Children)
	for i := range c.Children {
		detach(&c.Children[i].Column)
	}
}

// Aligned returns child k of a Struct, a SparseUnion or a FixedList, shifted so that its row 0 belongs to c's row 0.
// It borrows c's references.
func Aligned(c *batch.Column, k int) *batch.Column {
	child := c.Children[k].Column
	child.Offset += c.Offset * c.ItemsPerRow()
	if child.Nulls != 0 {
		child.Nulls = array.UnknownNullCount
	}
	return &child
}

// OffsetAt returns where row i of a Variable or List host column starts, unchecked. Row Rows is the end.
func OffsetAt(c *batch.Column, i int) int64 {
	if c.Width == 4 {
		return int64(mem.View[int32](batch.Bytes(c.Offsets))[c.Offset+i])
	}
	return mem.View[int64](batch.Bytes(c.Offsets))[c.Offset+i]
}

// OffsetsError is the error for a row, null or not, whose offsets fail 0 <= start <= end <= the size of what they point into.
func OffsetsError(c *batch.Column, row int) error {
	return &batch.ColumnError{Column: c.Name, Row: row, Err: fmt.Errorf("%w: the offsets decrease or point outside the data", batch.ErrMalformed)}
}

// ReferenceError is the error for a row of a key that leads, at any depth, to somewhere outside its buffers.
func ReferenceError(c *batch.Column, row int) error {
	if c.Shape == layout.Variable {
		return OffsetsError(c, row)
	}
	return &batch.ColumnError{Column: c.Name, Row: row, Err: fmt.Errorf("%w: an index, a view or an offset points outside the data", batch.ErrMalformed)}
}
