package layout

// These functions read Arrow arrays that are known to be sound. A position counts from the start of the buffers.

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/mem"
)

// BytesOf returns one of an array's buffers, or nil if that is missing or empty.
func BytesOf(data arrow.ArrayData, buffer int) []byte {
	if buffers := data.Buffers(); buffer < len(buffers) && buffers[buffer] != nil && buffers[buffer].Len() > 0 {
		return buffers[buffer].Bytes()
	}
	return nil
}

// BoundsOf returns a function that says which items each list of an array has, or which bytes each string.
func BoundsOf(data arrow.ArrayData) func(i int) (start, end int) {
	switch t := arrowtype.Storage(data.DataType()).(type) {
	case *arrow.FixedSizeListType:
		size := int(t.Len())
		return func(i int) (int, int) { return i * size, (i + 1) * size }
	case *arrow.ListViewType:
		return viewBounds[int32](data)
	case *arrow.LargeListViewType:
		return viewBounds[int64](data)
	case *arrow.LargeListType, *arrow.LargeStringType, *arrow.LargeBinaryType:
		return offsetBounds[int64](data)
	default:
		return offsetBounds[int32](data)
	}
}

func offsetBounds[O int32 | int64](data arrow.ArrayData) func(int) (int, int) {
	offsets := mem.View[O](BytesOf(data, 1))
	return func(i int) (int, int) { return int(offsets[i]), int(offsets[i+1]) }
}

func viewBounds[O int32 | int64](data arrow.ArrayData) func(int) (int, int) {
	offsets, sizes := mem.View[O](BytesOf(data, 1)), mem.View[O](BytesOf(data, 2))
	return func(i int) (int, int) { return int(offsets[i]), int(offsets[i]) + int(sizes[i]) }
}
