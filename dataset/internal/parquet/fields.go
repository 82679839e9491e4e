package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// IsInt96 reports whether a field was read from INT96 timestamps, and is written as them.
func IsInt96(field arrow.Field) bool {
	annotation, _ := field.Metadata.GetValue(annotationKey)
	return annotation == int96Annotation && holdsInt96(field.Type)
}

// HasRawTimestamps reports whether a field holds INT96 values that fit no Arrow timestamp, as bytes.
func HasRawTimestamps(field arrow.Field) bool {
	return arrowtype.Contains(field, func(f arrow.Field) bool { return IsInt96(f) && isFixedBinary(f.Type, int96Width) })
}

// HasVectors reports whether a field holds fixed-size lists.
func HasVectors(field arrow.Field) bool {
	return arrowtype.Contains(field, func(f arrow.Field) bool { return arrowtype.Values(f.Type).ID() == arrow.FIXED_SIZE_LIST })
}

// HasNullVectors reports whether an array has a null that is, or may hold, a fixed-size list. pyarrow refuses a file
// that declares such a column.
func HasNullVectors(data arrow.ArrayData) bool {
	if !HasVectors(arrow.Field{Type: data.DataType()}) {
		return false
	}
	if arrowtype.Storage(data.DataType()).ID() == arrow.DICTIONARY && HasNullVectors(data.Dictionary()) {
		return true
	}
	return data.NullN() != 0 || slices.ContainsFunc(data.Children(), HasNullVectors)
}
