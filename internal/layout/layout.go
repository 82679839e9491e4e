// Package layout says how the columns of each Arrow type lie in memory.
package layout

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// Limits on moving rows.
const (
	MaxRows       = 1<<31 - 1
	MaxPartitions = 1 << 24
	MaxItems      = 1<<32 - 1 // in any child of a batch's columns
	MaxDepth      = 64        // of types within types
	MaxOffset     = 1 << 48   // keeps every product of a position and a width far from overflow
)

// ErrUnsupported marks a type that has no layout.
var ErrUnsupported = errors.New("unsupported type")

// Shape is the way in which a column's values lie in memory.
type Shape uint8

// The shapes. The first four are flat: each row's value is its own, and no other column is involved.
const (
	Empty    Shape = iota // no buffers: every value is null
	Bits                  // one bit a row in Values
	Fixed                 // Width bytes a row in Values
	Variable              // an offset of Width bytes a row, and one more, in Offsets; they point into Values

	Viewed      // a view of Width bytes a row in Values; a long string's view points into Data
	Indexed     // an index of Width bytes a row in Values; the child is the dictionary
	Runs        // no buffers; the children are the ends of the runs, of Width bytes, and their values
	List        // as Variable, but the offsets point into the child; a map is a list of entries
	ListView    // an offset into the child in Offsets, and a size in Values, both of Width bytes
	FixedList   // Width rows of the child for each row
	Struct      // one row of each child for each row
	SparseUnion // as Struct, with a type code in Values that says which child counts
	DenseUnion  // a type code in Values, and a 4-byte offset into that child in Offsets
)

// Flat reports whether a column of this shape has neither children nor Data.
func (s Shape) Flat() bool { return s <= Variable }

// Nullable reports whether a column of this shape can have a validity bitmap.
func (s Shape) Nullable() bool { return s != Empty && s != Runs && s != SparseUnion && s != DenseUnion }

// Layout is all that moving a column needs to know of its type.
type Layout struct {
	Shape Shape
	Width int
}

// MaxInline is the length of the longest string that lies within its view.
const MaxInline = 12

// layouts has the types whose layout does not depend on their parameters.
var layouts = map[arrow.Type]Layout{
	arrow.NULL: {Empty, 0}, arrow.BOOL: {Bits, 0},
	arrow.STRING: {Variable, 4}, arrow.LARGE_STRING: {Variable, 8}, arrow.STRING_VIEW: {Viewed, 16},
	arrow.BINARY: {Variable, 4}, arrow.LARGE_BINARY: {Variable, 8}, arrow.BINARY_VIEW: {Viewed, 16},
	arrow.LIST: {List, 4}, arrow.LARGE_LIST: {List, 8}, arrow.MAP: {List, 4},
	arrow.LIST_VIEW: {ListView, 4}, arrow.LARGE_LIST_VIEW: {ListView, 8},
	arrow.STRUCT: {Struct, 0}, arrow.SPARSE_UNION: {SparseUnion, 1}, arrow.DENSE_UNION: {DenseUnion, 1},
}

// Of returns the layout of an Arrow type. An extension type counts as its storage.
func Of(dataType arrow.DataType) (Layout, error) {
	switch t := arrowtype.Storage(dataType).(type) {
	case *arrow.DictionaryType:
		if arrow.IsInteger(t.IndexType.ID()) {
			return Layout{Indexed, t.Bytes()}, nil
		}
	case *arrow.RunEndEncodedType:
		if t.ValidRunEndsType(t.RunEnds()) {
			return Layout{Runs, t.RunEnds().(arrow.FixedWidthDataType).Bytes()}, nil
		}
	case *arrow.FixedSizeListType:
		return Layout{FixedList, int(t.Len())}, nil
	case *arrow.BooleanType:
		return layouts[t.ID()], nil
	case arrow.FixedWidthDataType:
		if t.Bytes() >= 0 {
			return Layout{Fixed, t.Bytes()}, nil
		}
	default:
		if layout, ok := layouts[t.ID()]; ok {
			return layout, nil
		}
	}
	return Layout{}, fmt.Errorf("%w %s", ErrUnsupported, dataType)
}

// RowSizes returns the bytes that Offsets and Values have for each row.
func (l Layout) RowSizes() (offsets, values int) {
	switch l.Shape {
	case Fixed, Viewed, Indexed, SparseUnion:
		return 0, l.Width
	case Variable, List:
		return l.Width, 0
	case ListView:
		return l.Width, l.Width
	case DenseUnion:
		return 4, l.Width
	default:
		return 0, 0
	}
}

// ItemsPerRow returns the rows that each child of a Struct, a SparseUnion or a FixedList has for one of its parent.
func (l Layout) ItemsPerRow() int {
	if l.Shape == FixedList {
		return l.Width
	}
	return 1
}

// InArrowOrder returns those of a column's Offsets and Values that an Arrow array has, in the order in which they follow
// its validity bitmap.
func InArrowOrder[T any](s Shape, offsets, values T) []T {
	switch s {
	case Empty, Runs, FixedList, Struct:
		return nil
	case List:
		return []T{offsets}
	case Variable, ListView:
		return []T{offsets, values}
	case DenseUnion:
		return []T{values, offsets}
	default:
		return []T{values}
	}
}
