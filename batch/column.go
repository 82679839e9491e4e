package batch

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Shape is the way in which a column's values lie in memory.
type Shape uint8

// The shapes.
const (
	Empty    Shape = iota // no buffers: every value is null
	Bits                  // one bit a row in Values
	Fixed                 // Width bytes a row in Values
	Variable              // an offset of Width bytes a row, and one more, in Offsets; they point into Values
)

// Layout is all that moving a column needs to know of its type.
type Layout struct {
	Shape Shape
	Width int
}

// LayoutOf returns the layout of an Arrow type. An extension type counts as its storage.
func LayoutOf(dataType arrow.DataType) (Layout, error) {
	switch t := dataType.(type) {
	case arrow.ExtensionType:
		return LayoutOf(t.StorageType())
	case *arrow.NullType:
		return Layout{Shape: Empty}, nil
	case *arrow.BooleanType:
		return Layout{Shape: Bits}, nil
	case *arrow.StringType, *arrow.BinaryType:
		return Layout{Variable, 4}, nil
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return Layout{Variable, 8}, nil
	case *arrow.DictionaryType: // fixed width, but for its dictionary
	case arrow.FixedWidthDataType:
		if t.Bytes() >= 0 {
			return Layout{Fixed, t.Bytes()}, nil
		}
	}
	return Layout{}, fmt.Errorf("%w %s", ErrUnsupported, dataType)
}

// UnknownNulls is the null count of a column whose nulls have not been counted.
const UnknownNulls = array.UnknownNullCount

// A Column is an Arrow array whose length is its batch's row count. A buffer that it does not need may be nil.
type Column struct {
	Name string
	Type arrow.DataType
	Layout

	Offset int // where row 0 lies in Validity and in Offsets, or else in Values
	Nulls  int // the exact count, or UnknownNulls

	Validity Buffer // a set bit for each value that is not null; nil if all are set
	Offsets  Buffer
	Values   Buffer
}

// Buffers returns the column's three buffer slots, in Arrow's order.
func (c *Column) Buffers() [3]*Buffer { return [3]*Buffer{&c.Validity, &c.Offsets, &c.Values} }

// Release gives up the column's buffers. Releasing it again does nothing.
func (c *Column) Release() {
	for _, buffer := range c.Buffers() {
		if *buffer != nil {
			(*buffer).Release()
			*buffer = nil
		}
	}
}

func (c Column) retained() Column {
	for _, buffer := range c.Buffers() {
		if *buffer != nil {
			(*buffer).Retain()
		}
	}
	return c
}

// maxOffset keeps every product of a position and a width far from overflow.
const maxOffset = 1 << 48

func (c *Column) check(rows int, onDevice bool) error {
	if layout, err := LayoutOf(c.Type); err != nil || layout != c.Layout {
		return c.malformed("its layout is not that of %s", c.Type)
	}
	for _, buffer := range c.Buffers() {
		if *buffer != nil && !livesOn(*buffer, onDevice) {
			return c.malformed("a buffer is not in the same memory as its batch")
		}
	}
	if c.Offset < 0 || int64(c.Offset) > maxOffset {
		return c.malformed("its offset is %d", c.Offset)
	}
	if rows == 0 || c.Shape == Empty {
		return nil
	}

	end := c.Offset + rows
	bitmapSize := int(bitutil.BytesForBits(int64(end)))
	switch {
	case c.Validity == nil && c.Nulls > 0:
		return c.malformed("it has %d nulls but no validity bitmap", c.Nulls)
	case c.Validity != nil && c.Validity.Len() < bitmapSize:
		return c.malformed("its validity bitmap is too short for %d rows", end)
	case c.Shape == Variable && Len(c.Offsets)/c.Width <= end:
		return c.malformed("its offsets buffer is missing or too short for %d rows", end)
	case c.Shape == Bits && Len(c.Values) < bitmapSize,
		c.Shape == Fixed && c.Width > 0 && Len(c.Values)/c.Width < end:
		return c.malformed("its values buffer is missing or too short for %d rows", end)
	}
	return nil
}
