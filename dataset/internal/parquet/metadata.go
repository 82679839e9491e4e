package parquet

import (
	"bytes"
	"encoding/base64"
	"maps"
	"strings"

	"github.com/cleave-go/cleave/internal/arrowtype"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
)

// Keys of metadata.
const (
	// schemaKey holds the Arrow schema from which a file was written.
	schemaKey = "ARROW:schema"
	// FieldIDKey holds the id of a field.
	FieldIDKey = "PARQUET:field_id"
	// AnnotationKey holds a Parquet type that Arrow lacks: one of the names below, or a logical type as Thrift in base64.
	AnnotationKey = "cleave:parquet_type"
	// secondsKey marks, in the Arrow schema of a file, a time that was in seconds. It is declared as it is stored, in
	// milliseconds, since Polars would take those for seconds.
	secondsKey = "cleave:seconds"

	int96Annotation    = "INT96"
	intervalAnnotation = "INTERVAL"
)

// The Arrow extension types that Parquet has as logical types.
const (
	uuidExtension = "arrow.uuid"
	jsonExtension = "arrow.json"
)

// splitMetadata returns a file's own metadata, and the fields that it was written from or why they cannot be read.
func splitMetadata(pairs []format.KeyValue) (_ arrow.Metadata, origin []arrow.Field, err error) {
	var keys, values []string
	for _, pair := range pairs {
		if pair.Key != schemaKey {
			keys, values = append(keys, pair.Key), append(values, pair.Value)
			continue
		}
		message, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(pair.Value, "="))
		var r *ipcfile.Reader
		if r, err = ipcfile.OpenStream(bytes.NewReader(message), 0, memory.DefaultAllocator); err == nil {
			origin = r.Schema().Fields()
			r.Close()
		}
	}
	return arrow.NewMetadata(keys, values), origin, err
}

func encodeSchema(schema *arrow.Schema) string {
	payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
	defer payload.Release()
	var message bytes.Buffer
	_, _ = payload.WritePayload(&message) // a buffer takes everything
	return base64.StdEncoding.EncodeToString(message.Bytes())
}

func (e *element) extension() string {
	switch e.logical().(type) {
	case *format.UUIDType:
		return uuidExtension
	case *format.JsonType:
		return jsonExtension
	default:
		return ""
	}
}

// annotation returns the value for [AnnotationKey], if the element needs one.
func (e *element) annotation() string {
	switch l := e.LogicalType.Value.(type) {
	case *format.TimeType:
		if l.IsAdjustedToUTC {
			return encodeLogical(l)
		}
	case nil:
		if e.Type.Valid && e.Type.V == format.Int96 {
			return int96Annotation
		}
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
			return intervalAnnotation
		}
	}
	switch l := e.logical().(type) {
	case *format.DecimalType:
		if l.Precision > decimal256Digits {
			return encodeLogical(l)
		}
	case *format.EnumType, *format.BsonType, *format.VariantType, *format.GeometryType, *format.GeographyType:
		return encodeLogical(l)
	}
	return ""
}

func encodeLogical(logical logicalType) string {
	return base64.StdEncoding.EncodeToString(marshal(&format.LogicalType{Value: logical}))
}

// annotate gives an element of the given type the Parquet type that its field's metadata names. Metadata that does
// not suit the type, as when a column was cast after it was read, is ignored.
func annotate(e *schemaElement, field arrow.Field, t arrow.DataType) {
	annotation, _ := field.Metadata.GetValue(AnnotationKey)
	extension, _ := field.Metadata.GetValue(arrowtype.ExtensionNameKey)
	var stored format.LogicalType
	if encoded, _ := base64.StdEncoding.DecodeString(annotation); thrift.Unmarshal(protocol, encoded, &stored) != nil {
		stored.Value = nil
	}
	plain := plainType(t)
	switch {
	case annotation == int96Annotation && holdsInt96(t):
		e.Type = thrift.New(format.Int96)
		setLogical(e, nil)
	case annotation == intervalAnnotation && isFixedBinary(t, 12):
		e.ConvertedType = thrift.New(deprecated.Interval)
	case extension == uuidExtension && isFixedBinary(t, 16):
		setLogical(e, new(format.UUIDType))
	case extension == jsonExtension && plain.ID() == arrow.STRING:
		setLogical(e, new(format.JsonType))
	case suits(stored.Value, e, plain):
		setLogical(e, stored.Value)
	}
}

func suits(logical logicalType, e *schemaElement, plain arrow.DataType) bool {
	switch l := logical.(type) {
	case *format.TimeType:
		local, ok := e.LogicalType.Value.(*format.TimeType)
		return ok && l.Unit.Value != nil && local.Unit.Value.Duration() == l.Unit.Value.Duration()
	case *format.DecimalType:
		return l.Precision > decimal256Digits && l.Precision <= mostDigits &&
			arrow.TypeEqual(plain, &arrow.Decimal256Type{Precision: decimal256Digits, Scale: l.Scale})
	case *format.VariantType:
		return plain.ID() == arrow.STRUCT
	case *format.EnumType, *format.BsonType, *format.GeometryType, *format.GeographyType:
		return plain.ID() == arrow.BINARY
	default:
		return false
	}
}

// withMetadata returns a field with more pairs of a key and a value.
func withMetadata(field arrow.Field, pairs map[string]string) arrow.Field {
	all := field.Metadata.ToMap()
	maps.Copy(all, pairs)
	field.Metadata = arrow.MetadataFrom(all)
	return field
}

func isFixedBinary(t arrow.DataType, width int) bool {
	return arrow.TypeEqual(t, &arrow.FixedSizeBinaryType{ByteWidth: width})
}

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
