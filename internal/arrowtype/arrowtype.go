// Package arrowtype looks into Arrow types, and spells them as stored files do.
package arrowtype

import "github.com/apache/arrow-go/v18/arrow"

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
