package ipcfile

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// appendKey appends bytes that two values of one type share only if they are the same, bit for bit.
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
