package batch

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/layout"
)

// A Column is an Arrow array whose length is its batch's row count. A buffer that it does not need may be nil.
type Column struct {
	Name string // a child's is its path, such as "address.lines.item"
	Type arrow.DataType
	// Layout follows from Type. [NewColumn] sets it.
	layout.Layout

	// Offset is where row 0 lies in each buffer that has an element a row. As in Arrow, it also counts for the
	// children of a Struct, a SparseUnion and a FixedList, and for the ends of Runs.
	Offset int
	Nulls  int // the exact count, or array.UnknownNullCount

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
	own, err := layout.Of(dataType)
	if err != nil {
		return Column{}, &ColumnError{name, NoRow, err}
	}
	c := Column{Name: name, Type: dataType, Layout: own}
	if own.Shape.Flat() {
		return c, nil
	}
	if len(name) > maxPath {
		name = strings.ToValidUTF8(name[:maxPath], "") + "..."
	}
	for _, field := range arrowtype.Children(dataType) {
		if depth > layout.MaxDepth {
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

// EachBuffer visits the field of every buffer that the column and its descendants have.
func (c *Column) EachBuffer(visit func(*Buffer)) {
	c.eachOwnBuffer(visit)
	for i := range c.Children {
		c.Children[i].EachBuffer(visit)
	}
}

func (c *Column) eachOwnBuffer(visit func(*Buffer)) {
	for _, field := range [...]*Buffer{&c.Validity, &c.Offsets, &c.Values} {
		if *field != nil {
			visit(field)
		}
	}
	for i := range c.Data {
		if c.Data[i] != nil {
			visit(&c.Data[i])
		}
	}
}

// retain gives a shallow copy of a column references of its own.
func (c *Column) retain() {
	c.Data, c.Children = slices.Clone(c.Data), slices.Clone(c.Children)
	c.eachOwnBuffer(func(buffer *Buffer) { (*buffer).Retain() })
	for i := range c.Children {
		c.Children[i].retain()
	}
}
