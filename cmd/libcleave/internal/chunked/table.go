package chunked

import (
	"fmt"
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
)

// Tabulate returns a batch of so many rows, each of which has a Go value or nil for every field. Release it.
func Tabulate(allocator memory.Allocator, fields []arrow.Field, rows int, row func(i int) ([]any, error)) (*batch.Batch, error) {
	builder := array.NewRecordBuilder(allocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	for i := range rows {
		values, err := row(i)
		if err != nil {
			return nil, err
		}
		for k, value := range values {
			appendValue(builder.Field(k), value)
			if overflows(builder.Field(k)) {
				return nil, fmt.Errorf("%w: the values of %q have more bytes than %s can hold", batch.ErrOverflow, fields[k].Name, fields[k].Type)
			}
		}
	}
	columns := make([]arrow.Array, len(fields))
	for k := range columns {
		columns[k] = builder.Field(k).NewArray()
		defer columns[k].Release()
	}
	record := array.NewRecordBatch(builder.Schema(), columns, int64(rows)) // which has its rows even with no columns
	defer record.Release()
	return batch.FromRecord(record)
}

// overflows reports whether a builder's 32-bit offsets have wrapped around, which it does not check itself.
func overflows(b array.Builder) bool {
	bytes, ok := b.(interface{ DataLen() int })
	return ok && arrow.IsBinaryLike(b.Type().ID()) && bytes.DataLen() > math.MaxInt32
}

// appendValue takes a value that has the Go type that its builder's Append does.
func appendValue(to array.Builder, value any) {
	if value == nil {
		to.AppendNull()
		return
	}
	switch to := to.(type) {
	case *array.StructBuilder:
		to.Append(true)
		for i, field := range value.([]any) {
			appendValue(to.FieldBuilder(i), field)
		}
	case *array.ExtensionBuilder:
		appendValue(to.StorageBuilder(), value)
	case *array.ListBuilder:
		to.Append(true)
		for _, item := range value.([]any) {
			appendValue(to.ValueBuilder(), item)
		}
	default:
		reflect.ValueOf(to).MethodByName("Append").Call([]reflect.Value{reflect.ValueOf(value)})
	}
}
