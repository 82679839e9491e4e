package chunked

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
)

// HeavyKeys returns the table that cleave.h describes. Release it.
func (s *Sample) HeavyKeys(allocator memory.Allocator) (*batch.Batch, error) {
	builder := array.NewRecordBuilder(allocator, arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: plain(arrow.StructOf(s.keys.Schema.Fields()...)), Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.String},
		{Name: "rows", Type: arrow.PrimitiveTypes.Int64},
		{Name: "share", Type: arrow.PrimitiveTypes.Float64},
	}, nil))
	defer builder.Release()
	_, heavy := s.Range()
	for _, key := range heavy {
		var values any
		if len(key.Values) == len(s.keys.Columns) {
			values = key.Values
		}
		for i, value := range []any{values, key.Key, key.Rows, key.Share} {
			appendValue(builder.Field(i), value)
		}
	}
	record := builder.NewRecordBatch()
	defer record.Release()
	return batch.FromRecord(record)
}

// plain returns the type of a key's values, without encodings and extensions. Every list becomes one kind.
func plain(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return plain(t.StorageType())
	case *arrow.DictionaryType:
		return plain(t.ValueType)
	case *arrow.RunEndEncodedType:
		return plain(t.Encoded())
	case arrow.ListLikeType:
		return arrow.ListOf(plain(t.Elem()))
	case *arrow.StructType:
		fields := t.Fields()
		for i, field := range fields {
			fields[i] = arrow.Field{Name: field.Name, Type: plain(field.Type), Nullable: true}
		}
		return arrow.StructOf(fields...)
	default:
		return t
	}
}

// appendValue takes one of a heavy key's values, which has the Go type that its builder's Append does.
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
	case *array.ListBuilder:
		to.Append(true)
		for _, item := range value.([]any) {
			appendValue(to.ValueBuilder(), item)
		}
	default:
		reflect.ValueOf(to).MethodByName("Append").Call([]reflect.Value{reflect.ValueOf(value)})
	}
}
