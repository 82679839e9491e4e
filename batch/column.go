package batch

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// UnknownNulls is the null count of a column whose nulls have not been counted.
const UnknownNulls = array.UnknownNullCount

// A Column is an Arrow array whose length is its batch's row count. A buffer that it does not need may be nil.
type Column struct {
	Name string // a child's is its path, such as "address.lines.item"
	Type arrow.DataType
	Layout

	// Offset is where row 0 lies in each buffer that has an element a row. As in Arrow, it also counts for the
	// children of a Struct, a SparseUnion and a FixedList (see [Column.Aligned]), and for the ends of Runs.
	Offset int
	Nulls  int // the exact count, or UnknownNulls

	Validity Buffer // a set bit for each value that is not null; nil if all are set
	Offsets  Buffer
	Values   Buffer
	Data     []Buffer
	Children []Child
}

// A Child is a column within another, with a length of its own.
type Child struct {
	Column
	Len int
}

// NewColumn returns a column of a field's type with no buffers, and with children that have no rows.
func NewColumn(field arrow.Field) (Column, error) { return newColumn(field.Name, field.Type, 1) }

// maxPath is the most bytes of a column's name that each of its children repeats.
const maxPath = 1 << 10

func newColumn(name string, dataType arrow.DataType, depth int) (Column, error) {
	layout, err := LayoutOf(dataType)
	if err != nil {
		return Column{}, &ColumnError{name, NoRow, err}
	}
	c := Column{Name: name, Type: dataType, Layout: layout}
	if layout.Shape.Flat() {
		return c, nil
	}
	if len(name) > maxPath {
		name = strings.ToValidUTF8(name[:maxPath], "") + "..."
	}
	for _, field := range childFields(dataType) {
		if depth > MaxDepth {
			return Column{}, c.tooDeep()
		}
		child, err := newColumn(name+"."+field.Name, field.Type, depth+1)
		if err != nil {
			return Column{}, err
		}
		c.Children = append(c.Children, Child{Column: child})
	}
	return c, nil
}

// Buffers returns the column's own three buffer slots, without Data.
func (c *Column) Buffers() [3]*Buffer { return [3]*Buffer{&c.Validity, &c.Offsets, &c.Values} }

// ArrowBuffers returns the slots of the buffers that an Arrow array of the column's layout has after its validity
// bitmap, in Arrow's order, without Data.
func (c *Column) ArrowBuffers() []*Buffer {
	switch c.Shape {
	case Empty, Runs, FixedList, Struct:
		return nil
	case List:
		return []*Buffer{&c.Offsets}
	case Variable, ListView:
		return []*Buffer{&c.Offsets, &c.Values}
	case DenseUnion:
		return []*Buffer{&c.Values, &c.Offsets}
	default:
		return []*Buffer{&c.Values}
	}
}

// EachBuffer visits the slot of every buffer that the column and its descendants have.
func (c *Column) EachBuffer(visit func(*Buffer)) {
	for _, slot := range c.Buffers() {
		if *slot != nil {
			visit(slot)
		}
	}
	for i := range c.Data {
		if c.Data[i] != nil {
			visit(&c.Data[i])
		}
	}
	for i := range c.Children {
		c.Children[i].EachBuffer(visit)
	}
}

// Mapped returns a deep copy of the column in which each buffer is what replace makes of it.
func (c Column) Mapped(replace func(Buffer) Buffer) Column {
	c.detach()
	c.EachBuffer(func(slot *Buffer) { *slot = replace(*slot) })
	return c
}

func (c *Column) detach() {
	c.Data, c.Children = slices.Clone(c.Data), slices.Clone(c.Children)
	for i := range c.Children {
		c.Children[i].detach()
	}
}

// Retained returns a copy of the column that holds references of its own.
func (c Column) Retained() Column {
	c.retain()
	return c
}

// retain gives a shallow copy of a column references of its own.
func (c *Column) retain() {
	c.detach()
	c.EachBuffer(func(slot *Buffer) { (*slot).Retain() })
}

// Release gives up the column's buffers. Releasing it again does nothing.
func (c *Column) Release() {
	c.EachBuffer(func(slot *Buffer) {
		(*slot).Release()
		*slot = nil
	})
}

// Aligned returns child k of a Struct, a SparseUnion or a FixedList, shifted so that its row 0 belongs to c's row 0.
// It borrows c's references.
func (c *Column) Aligned(k int) *Column {
	child := c.Children[k].Column
	child.Offset += c.Offset * c.itemsPerRow()
	if child.Nulls != 0 {
		child.Nulls = UnknownNulls
	}
	return &child
}

func (c *Column) itemsPerRow() int {
	if c.Shape == FixedList {
		return c.Width
	}
	return 1
}

// OffsetAt returns where row i of a Variable or List host column starts, unchecked. Row Rows is the end.
func (c *Column) OffsetAt(i int) int64 {
	if c.Width == 4 {
		return int64(View[int32](Bytes(c.Offsets))[c.Offset+i])
	}
	return View[int64](Bytes(c.Offsets))[c.Offset+i]
}
