package parquet

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// A file can spell a type in three ways: converted, logical, and in its Arrow schema. Readers differ in which they
// heed, so a leaf's metadata notes under spellingKey what it takes to spell it again as it was. For an INT96 that is
// the unit and then the zone that the Arrow schema gave it, in which Polars reads it.
const (
	spellingKey = "cleave:parquet_spelling"

	// A time or a timestamp had no logical type. DuckDB and Polars take it for local, and the others for UTC.
	onlyConverted = "converted"
	// The file had no Arrow schema, and Polars knows the type only from one. Without this note, the type makes us write one.
	onlyParquet = "parquet"
)

// spelling returns the value for [spellingKey], if the element needs one. Declared is its type in the Arrow schema, or
// nil in a file that has none.
func (e *element) spelling(declared arrow.DataType) string {
	switch e.logical().(type) {
	case *format.TimeType, *format.TimestampType:
		if e.LogicalType.Value == nil {
			return onlyConverted
		}
	case *format.NullType, *format.Float16Type, *format.JsonType:
		if declared == nil {
			return onlyParquet
		}
	}
	if stamp, ok := arrowtype.Values(declared).(*arrow.TimestampType); ok && e.Type.V == format.Int96 {
		return max(stamp.Unit, arrow.Microsecond).String() + stamp.TimeZone
	}
	return ""
}

// spell makes an element as the field's metadata says, and returns the type to declare for values of the type t.
func spell(e *schemaElement, field arrow.Field, t arrow.DataType) arrow.DataType {
	spelling, _ := field.Metadata.GetValue(spellingKey)
	stamp, isStamp := t.(*arrow.TimestampType)
	if spelling == onlyConverted && e.ConvertedType.Valid && (!isStamp || stamp.TimeZone != "") {
		e.LogicalType.Value = nil
	}
	if !isStamp || e.Type.V != format.Int96 {
		return t
	}
	for _, unit := range []arrow.TimeUnit{arrow.Microsecond, arrow.Nanosecond} {
		if zone, ok := strings.CutPrefix(spelling, unit.String()); ok {
			return &arrow.TimestampType{Unit: max(unit, stamp.Unit), TimeZone: zone} // a coarser one would cut the values
		}
	}
	return t
}
