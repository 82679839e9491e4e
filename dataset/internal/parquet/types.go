package parquet

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

type logicalType = format.LogicalTypeValue

var (
	millis = format.TimeUnit{Value: new(format.MilliSeconds)}
	micros = format.TimeUnit{Value: new(format.MicroSeconds)}
	nanos  = format.TimeUnit{Value: new(format.NanoSeconds)}
)

func integer(bits int8, signed bool) logicalType {
	return &format.IntType{BitWidth: bits, IsSigned: signed}
}

// convertedTypes are the older spellings of logical types. Both are written, since some readers know only these.
var convertedTypes = map[deprecated.ConvertedType]logicalType{
	deprecated.UTF8:            new(format.StringType),
	deprecated.Map:             new(format.MapType),
	deprecated.List:            new(format.ListType),
	deprecated.Enum:            new(format.EnumType),
	deprecated.Date:            new(format.DateType),
	deprecated.Json:            new(format.JsonType),
	deprecated.Bson:            new(format.BsonType),
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Int8:            integer(8, true),
	deprecated.Int16:           integer(16, true),
	deprecated.Int32:           integer(32, true),
	deprecated.Int64:           integer(64, true),
	deprecated.Uint8:           integer(8, false),
	deprecated.Uint16:          integer(16, false),
	deprecated.Uint32:          integer(32, false),
	deprecated.Uint64:          integer(64, false),
}

// logical returns the element's logical type, in either spelling, or nil.
func (e *element) logical() logicalType {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	default:
		return convertedTypes[e.ConvertedType.V]
	}
}

// setLogical gives an element a logical type, in both spellings. The format asks that a local time or timestamp get the
// converted type of one in UTC.
func setLogical(e *schemaElement, logical logicalType) {
	e.LogicalType.Value, e.ConvertedType = logical, thrift.Null[deprecated.ConvertedType]{}
	switch l := logical.(type) {
	case *format.DecimalType:
		e.ConvertedType = thrift.New(deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(l.Precision), thrift.New(l.Scale)
	case *format.TimeType:
		logical = &format.TimeType{IsAdjustedToUTC: true, Unit: l.Unit}
	case *format.TimestampType:
		logical = &format.TimestampType{IsAdjustedToUTC: true, Unit: l.Unit}
	}
	for converted, same := range convertedTypes {
		if reflect.DeepEqual(same, logical) {
			e.ConvertedType = thrift.New(converted)
		}
	}
}

// A form is the way in which Parquet stores an Arrow type.
type form struct {
	arrow    arrow.DataType
	physical format.Type
	logical  logicalType
}

func timestampForm(unit arrow.TimeUnit, stored format.TimeUnit, zone string) form {
	logical := &format.TimestampType{IsAdjustedToUTC: zone != "", Unit: stored}
	return form{&arrow.TimestampType{Unit: unit, TimeZone: zone}, format.Int64, logical}
}

// forms has the types that go both ways unchanged, apart from decimals and fixed-size binary.
var forms = []form{
	{arrow.Null, format.Int32, new(format.NullType)},
	{arrow.FixedWidthTypes.Boolean, format.Boolean, nil},
	{arrow.PrimitiveTypes.Int8, format.Int32, integer(8, true)},
	{arrow.PrimitiveTypes.Int16, format.Int32, integer(16, true)},
	{arrow.PrimitiveTypes.Int32, format.Int32, nil},
	{arrow.PrimitiveTypes.Int64, format.Int64, nil},
	{arrow.PrimitiveTypes.Uint8, format.Int32, integer(8, false)},
	{arrow.PrimitiveTypes.Uint16, format.Int32, integer(16, false)},
	{arrow.PrimitiveTypes.Uint32, format.Int32, integer(32, false)},
	{arrow.PrimitiveTypes.Uint64, format.Int64, integer(64, false)},
	{arrow.FixedWidthTypes.Float16, format.FixedLenByteArray, new(format.Float16Type)},
	{arrow.PrimitiveTypes.Float32, format.Float, nil},
	{arrow.PrimitiveTypes.Float64, format.Double, nil},
	{arrow.BinaryTypes.String, format.ByteArray, new(format.StringType)},
	{arrow.BinaryTypes.Binary, format.ByteArray, nil},
	{arrow.FixedWidthTypes.Date32, format.Int32, new(format.DateType)},
	{arrow.FixedWidthTypes.Time32ms, format.Int32, &format.TimeType{Unit: millis}},
	{arrow.FixedWidthTypes.Time64us, format.Int64, &format.TimeType{Unit: micros}},
	{arrow.FixedWidthTypes.Time64ns, format.Int64, &format.TimeType{Unit: nanos}},
	timestampForm(arrow.Millisecond, millis, ""), timestampForm(arrow.Millisecond, millis, "UTC"),
	timestampForm(arrow.Microsecond, micros, ""), timestampForm(arrow.Microsecond, micros, "UTC"),
	timestampForm(arrow.Nanosecond, nanos, ""), timestampForm(arrow.Nanosecond, nanos, "UTC"),
}

// The most digits that each width of decimal holds.
const (
	int32Digits      = 9
	int64Digits      = 18
	decimal128Digits = 38
	decimal256Digits = 76
	mostDigits       = 1000 // a decimal that claims more is written as Arrow has it
)

// arrowType returns the type of a leaf. One whose logical type Arrow lacks has that of its stored values.
func (e *element) arrowType() arrow.DataType {
	logical := e.logical()
	switch l := logical.(type) {
	case *format.NullType:
		return arrow.Null
	case *format.DecimalType:
		if l.Precision > decimal128Digits {
			return &arrow.Decimal256Type{Precision: min(l.Precision, decimal256Digits), Scale: l.Scale}
		}
		return &arrow.Decimal128Type{Precision: l.Precision, Scale: l.Scale}
	case *format.TimeType:
		logical = &format.TimeType{Unit: l.Unit}
	case *format.JsonType:
		logical = new(format.StringType)
	}
	for _, wanted := range []logicalType{logical, nil} {
		for _, f := range forms {
			if f.physical == e.Type.V && reflect.DeepEqual(f.logical, wanted) {
				return f.arrow
			}
		}
	}
	return &arrow.FixedSizeBinaryType{ByteWidth: int(e.TypeLength.V)}
}

// plainType returns the type that a leaf written from t has for a reader that knows only Parquet.
func plainType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.DurationType:
		return arrow.PrimitiveTypes.Int64
	case *arrow.Date64Type:
		return arrow.FixedWidthTypes.Date32
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time32ms
	case *arrow.TimestampType:
		plain := &arrow.TimestampType{Unit: max(t.Unit, arrow.Millisecond)}
		if t.TimeZone != "" {
			plain.TimeZone = "UTC"
		}
		return plain
	case arrow.DecimalType:
		if t.GetPrecision() <= decimal128Digits {
			return &arrow.Decimal128Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
		}
	}
	return t
}

// restore returns the type that a leaf had when it was written, where the plain type shows that it is still true.
// Units that Parquet lacks come back only from our own files: other readers do not restore them, and a key's unit can
// decide its partition.
func restore(plain, origin arrow.DataType, ours bool) arrow.DataType {
	if d, ok := origin.(*arrow.DictionaryType); ok {
		if !arrow.IsBinaryLike(plain.ID()) {
			return restore(plain, arrowtype.Storage(d.ValueType), ours)
		}
		return &arrow.DictionaryType{IndexType: d.IndexType, ValueType: plain, Ordered: d.Ordered}
	}
	stamp, isStamp := plain.(*arrow.TimestampType)
	was, wasStamp := origin.(*arrow.TimestampType)
	switch {
	case arrow.TypeEqual(plainType(origin), plain) && (ours || !isRescaled(origin)):
		return origin
	case isStamp && wasStamp && stamp.TimeZone != "" && was.TimeZone != "":
		return &arrow.TimestampType{Unit: stamp.Unit, TimeZone: was.TimeZone}
	default:
		return plain
	}
}

// isRescaled reports whether Parquet stores t in another unit.
func isRescaled(t arrow.DataType) bool {
	unit, ok := t.(arrow.TemporalWithUnit)
	return t.ID() == arrow.DATE64 || ok && unit.TimeUnit() == arrow.Second && t.ID() != arrow.DURATION
}

// width returns the bytes in each stored value, or 0 if that varies. A boolean is held as one byte.
func (e *element) width() int {
	return [...]int{
		format.Boolean: 1, format.Int32: 4, format.Float: 4, format.Int64: 8, format.Double: 8, format.Int96: int96Width,
		format.ByteArray: 0, format.FixedLenByteArray: int(e.TypeLength.V),
	}[e.Type.V]
}
