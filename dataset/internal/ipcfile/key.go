package ipcfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/cleave-go/cleave/internal/reshape"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// appendKey appends bytes that are equal for two values of one type only if those are the same, bit for bit.
func appendKey(key []byte, a arrow.Array, i int) []byte {
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		return append(key, 0)
	}
	key = append(key, 1)
	switch a := a.(type) {
	case array.ExtensionArray:
		return appendKey(key, a.Storage(), i)
	case *array.Dictionary:
		return appendKey(key, a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return appendKey(key, a.Values(), a.GetPhysicalIndex(i))
	case *array.SparseUnion:
		return appendKey(append(key, byte(a.TypeCode(i))), a.Field(a.ChildID(i)), i)
	case *array.DenseUnion:
		return appendKey(append(key, byte(a.TypeCode(i))), a.Field(a.ChildID(i)), int(a.ValueOffset(i)))
	case *array.Struct:
		for field := range a.NumField() {
			key = appendKey(key, a.Field(field), i)
		}
		return key
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		key = binary.AppendVarint(key, end-start)
		for item := start; item < end; item++ {
			key = appendKey(key, a.ListValues(), int(item))
		}
		return key
	case *array.Boolean:
		return append(key, a.ValueStr(i)[0])
	default:
		value := bytesAt(a, i)
		return append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
}

// bytesAt returns a string, a byte string or a value of a fixed width, without copying it.
func bytesAt(a arrow.Array, i int) []byte {
	switch a := a.(type) {
	case interface{ Value(int) []byte }:
		return a.Value(i)
	case interface{ Value(int) string }:
		value := a.Value(i)
		return unsafe.Slice(unsafe.StringData(value), len(value))
	}
	width, data := a.DataType().(arrow.FixedWidthDataType).Bytes(), a.Data()
	return data.Buffers()[1].Bytes()[(data.Offset()+i)*width:][:width]
}

// SameBytes reports whether two arrays of one type are flat, and have the same range of equal buffers. It takes no
// time where they share those. The second may be nil.
func SameBytes(a, b arrow.ArrayData) bool {
	return b != nil && isFlat(a) && a.Len() == b.Len() && a.Offset() == b.Offset() &&
		slices.EqualFunc(a.Buffers(), b.Buffers(), func(a, b *memory.Buffer) bool {
			return bytes.Equal(contentsOf(a), contentsOf(b))
		})
}

func isFlat(a arrow.ArrayData) bool {
	return len(a.Children()) == 0 && arrowtype.Storage(a.DataType()).ID() != arrow.DICTIONARY
}

func contentsOf(b *memory.Buffer) []byte {
	if b == nil {
		return nil
	}
	return b.Bytes()
}

// cloneFlat returns a garbage-collected copy for [SameBytes], or nil.
func cloneFlat(a arrow.ArrayData) arrow.ArrayData {
	if !isFlat(a) {
		return nil
	}
	buffers := make([]*memory.Buffer, len(a.Buffers()))
	for i, b := range a.Buffers() {
		buffers[i] = memory.NewBufferBytes(bytes.Clone(contentsOf(b)))
	}
	return array.NewData(a.DataType(), a.Len(), buffers, nil, a.NullN(), a.Offset())
}

// A keySet numbers distinct keys in the order in which they come. It takes less than half the memory of a map.
type keySet struct {
	keys  []byte
	ends  []int         // of each key
	table reshape.Table // at most half full
}

func (s *keySet) len() int { return len(s.ends) }

func (s *keySet) at(index int) []byte {
	if index == 0 {
		return s.keys[:s.ends[0]]
	}
	return s.keys[s.ends[index-1]:s.ends[index]]
}

func (s *keySet) cell(key []byte) *uint32 {
	return s.table.Cell(key, func(index int) bool { return bytes.Equal(s.at(index), key) })
}

// add returns the index of a key, and whether it was there before.
func (s *keySet) add(key []byte) (index int32, known bool) {
	if 2*s.len() >= len(s.table) {
		s.table = make(reshape.Table, max(2*len(s.table), 16))
		for i := range s.len() {
			*s.cell(s.at(i)) = uint32(i + 1)
		}
	}
	cell := s.cell(key)
	if *cell != 0 {
		return int32(*cell) - 1, true
	}
	s.keys = append(s.keys, key...)
	s.ends = append(s.ends, len(s.keys))
	*cell = uint32(s.len())
	return int32(*cell) - 1, false
}
