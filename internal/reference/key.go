package reference

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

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
