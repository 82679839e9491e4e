// Package arrowtype looks into Arrow types, and spells them as stored files do.
package arrowtype

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Storage returns the type in which an extension type is stored, and any other type as it is.
func Storage(dataType arrow.DataType) arrow.DataType {
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		return Storage(extension.StorageType())
	}
	return dataType
}

// Values returns the type of a column's values, behind any extension, dictionary or run-end encoding.
func Values(dataType arrow.DataType) arrow.DataType {
	switch t := Storage(dataType).(type) {
	case *arrow.DictionaryType:
		return Values(t.ValueType)
	case *arrow.RunEndEncodedType:
		return Values(t.Encoded())
	default:
		return t
	}
}

// Children returns a field for each child that a column of the type has.
func Children(dataType arrow.DataType) []arrow.Field {
	switch t := Storage(dataType).(type) {
	case *arrow.DictionaryType:
		return []arrow.Field{{Name: "dictionary", Type: t.ValueType}}
	case arrow.NestedType:
		return t.Fields()
	default:
		return nil
	}
}

// Contains reports whether a field, or any within its values, passes a test.
func Contains(field arrow.Field, test func(arrow.Field) bool) bool {
	nested, ok := Values(field.Type).(arrow.NestedType)
	return test(field) || ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return Contains(f, test) })
}

// MetadataOf returns a record's own metadata, which is not that of its schema.
func MetadataOf(record arrow.RecordBatch) arrow.Metadata {
	if r, ok := record.(arrow.RecordBatchWithMetadata); ok {
		return r.Metadata()
	}
	return arrow.Metadata{}
}
