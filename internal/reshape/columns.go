package reshape

import (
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
	for i := range b.Columns {
		like.Columns[i] = Blank(&b.Columns[i])
	}
	return &like
}

// Blank returns a column with c's name and type, and no buffers or children yet.
func Blank(c *batch.Column) batch.Column {
	return batch.Column{Name: c.Name, Type: c.Type, Layout: c.Layout}
}

// Buffers returns the fields that hold a column's own three buffers, without Data.
func Buffers(c *batch.Column) [3]*batch.Buffer {
	return [3]*batch.Buffer{&c.Validity, &c.Offsets, &c.Values}
}

// ownBuffers returns a column's three buffers and then its Data, without those of its children. Any may be nil.
func ownBuffers(c *batch.Column) []batch.Buffer {
	return append([]batch.Buffer{c.Validity, c.Offsets, c.Values}, c.Data...)
}

// Mapped returns a deep copy of a column in which each buffer is what replace makes of it.
func Mapped(c batch.Column, replace func(batch.Buffer) batch.Buffer) batch.Column {
	detach(&c)
	c.EachBuffer(func(buffer *batch.Buffer) { *buffer = replace(*buffer) })
	return c
}

// Retained returns a copy of a column that holds references of its own.
func Retained(c batch.Column) batch.Column {
	retain(&c)
	return c
}

func retain(c *batch.Column) {
	detach(c)
	readBuffers(c, batch.Buffer.Retain)
}

// Release gives up a column's buffers. Releasing it again does nothing.
func Release(c *batch.Column) { c.EachBuffer(mem.Drop) }

// Size returns the bytes in all the buffers of some columns, whether or not their rows use them.
func Size(columns ...batch.Column) (size int) {
	for i := range columns {
		readBuffers(&columns[i], func(b batch.Buffer) { size += b.Len() })
	}
	return size
}

// readBuffers is [batch.Column.EachBuffer] for a visitor that changes none. It does not move the column to the heap.
func readBuffers(c *batch.Column, visit func(batch.Buffer)) {
	for _, own := range [...][]batch.Buffer{{c.Validity, c.Offsets, c.Values}, c.Data} {
		for _, b := range own {
			if b != nil {
				visit(b)
			}
		}
	}
	for k := range c.Children {
		readBuffers(&c.Children[k].Column, visit)
	}
}

// detach gives a shallow copy of a column its own lists of buffers and children.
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
	return layout.OffsetAt(batch.Bytes(c.Offsets), c.Width, c.Offset+i)
}
