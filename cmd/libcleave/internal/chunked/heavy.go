package chunked

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
)

// HeavyKeys returns the table that cleave.h describes. Release it.
func (s *Sample) HeavyKeys(allocator memory.Allocator) (*batch.Batch, error) {
	fields := []arrow.Field{
		{Name: "key", Type: plain(arrow.StructOf(s.keys.Schema.Fields()...)), Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.String},
		{Name: "rows", Type: arrow.PrimitiveTypes.Int64},
		{Name: "share", Type: arrow.PrimitiveTypes.Float64},
	}
	_, heavy := s.Range()
	return Tabulate(allocator, fields, len(heavy), func(i int) ([]any, error) {
		key := heavy[i]
		var values any
		if len(key.Values) == len(s.keys.Columns) {
			values = key.Values
		}
		return []any{values, key.Key, key.Rows, key.Share}, nil
	})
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
