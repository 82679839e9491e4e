package reference

import (
	"encoding/binary"
	"reflect"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// AppendValue appends bytes that stand for value i of an array of any type. Values of one type get the same bytes
// exactly when they are the same, bit for bit, however they are laid out.
func AppendValue(to []byte, data arrow.ArrayData, i int) []byte {
	i += data.Offset()
	dataType, buffers, children := data.DataType(), data.Buffers(), data.Children()
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		dataType = extension.StorageType()
	}
	if dataType.ID() == arrow.NULL || buffers[0] != nil && buffers[0].Len() > 0 && bitutil.BitIsNotSet(buffers[0].Bytes(), i) {
		return append(to, '-')
	}
	integer := func(buffer, i int) int {
		return integerAt(buffers[buffer].Bytes(), dataType.Layout().Buffers[buffer].ByteWidth, i)
	}
	sized := func(size int) []byte { return binary.AppendUvarint(append(to, '+'), uint64(size)) }
	items := func(start, size int) []byte {
		to = sized(size)
		for j := range size {
			to = AppendValue(to, children[0], start+j)
		}
		return to
	}
	str := func(buffer, start, size int) []byte {
		if size == 0 {
			return sized(0)
		}
		return append(sized(size), buffers[buffer].Bytes()[start:][:size]...)
	}

	switch t := dataType.(type) {
	case *arrow.BooleanType:
		return sized(int(buffers[1].Bytes()[i/8] >> (i % 8) & 1))
	case arrow.BinaryViewDataType:
		view := &arrow.GetData[arrow.ViewHeader](buffers[1].Bytes())[i]
		if view.IsInline() {
			return str(1, 16*i+4, view.Len())
		}
		return str(2+int(view.BufferIndex()), int(view.BufferOffset()), view.Len())
	case arrow.BinaryDataType:
		return str(2, integer(1, i), integer(1, i+1)-integer(1, i))
	case *arrow.DictionaryType:
		index := integer(1, i)
		if width := t.IndexType.(arrow.FixedWidthDataType).BitWidth(); width < 64 && arrow.IsUnsignedInteger(t.IndexType.ID()) {
			index &= 1<<width - 1
		}
		return AppendValue(to, data.Dictionary(), index)
	case arrow.FixedWidthDataType:
		return str(1, i*t.Bytes(), t.Bytes())
	case *arrow.FixedSizeListType:
		return items(i*int(t.Len()), int(t.Len()))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		return items(integer(1, i), integer(2, i))
	case arrow.ListLikeType:
		return items(integer(1, i), integer(1, i+1)-integer(1, i))
	case arrow.UnionType:
		code := integerAt(buffers[1].Bytes(), 1, i)
		if t.Mode() == arrow.DenseMode {
			i = integerAt(buffers[2].Bytes(), 4, i)
		}
		return AppendValue(sized(code), children[t.ChildIDs()[code]], i)
	case *arrow.RunEndEncodedType:
		ends, width := children[0], t.RunEnds().(arrow.FixedWidthDataType).Bytes()
		run := sort.Search(ends.Len(), func(j int) bool {
			return integerAt(ends.Buffers()[1].Bytes(), width, ends.Offset()+j) > i
		})
		return AppendValue(to, children[1], run)
	default:
		to = sized(0)
		for _, field := range children {
			to = AppendValue(to, field, i)
		}
		return to
	}
}

// integerAt returns element i of a buffer of signed integers that are width bytes each.
func integerAt(data []byte, width, i int) int {
	var word [8]byte
	copy(word[8-width:], data[i*width:])
	return int(int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*width))
}

// Key returns some columns of a row as the Go values that single-key routing takes. Arrow's own accessors read them.
func Key(record arrow.RecordBatch, columns []int, row int) []any {
	values := make([]any, len(columns))
	for k, column := range columns {
		values[k] = keyValue(record.Column(column), row)
	}
	return values
}

func keyValue(column arrow.Array, row int) any {
	if column.DataType().ID() == arrow.NULL || column.IsNull(row) {
		return nil
	}
	switch c := column.(type) {
	case array.ExtensionArray:
		return keyValue(c.Storage(), row)
	case *array.Dictionary:
		return keyValue(c.Dictionary(), c.GetValueIndex(row))
	case *array.RunEndEncoded:
		return keyValue(c.Values(), c.GetPhysicalIndex(row))
	case *array.Struct:
		fields := make([]any, c.NumField())
		for i := range fields {
			fields[i] = keyValue(c.Field(i), row)
		}
		return fields
	case array.ListLike:
		start, end := c.ValueOffsets(row)
		elements := make([]any, end-start)
		for i := range elements {
			elements[i] = keyValue(c.ListValues(), int(start)+i)
		}
		return elements
	default:
		return reflect.ValueOf(c).MethodByName("Value").Call([]reflect.Value{reflect.ValueOf(row)})[0].Interface()
	}
}
