package arrowgen

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// UUID is Arrow's canonical extension type. Arrow's own Go type for it would link Parquet into every test.
var UUID = arrowtype.Extension("arrow.uuid", "", &arrow.FixedSizeBinaryType{ByteWidth: 16})

// FlatTypes are the types without children that can be keys: every class, width and unit.
var FlatTypes = []arrow.DataType{
	arrow.Null, arrow.FixedWidthTypes.Boolean,
	int8s, int16s, int32s, int64s,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, float64s,
	arrow.PrimitiveTypes.Date32, arrow.PrimitiveTypes.Date64,
	arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Time32ms,
	arrow.FixedWidthTypes.Time64us, arrow.FixedWidthTypes.Time64ns,
	&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Millisecond},
	&arrow.TimestampType{Unit: arrow.Microsecond},
	arrow.FixedWidthTypes.Timestamp_us, arrow.FixedWidthTypes.Timestamp_ns,
	arrow.FixedWidthTypes.Duration_s, arrow.FixedWidthTypes.Duration_us,
	&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: -3},
	&arrow.Decimal128Type{Precision: 38, Scale: 10}, &arrow.Decimal256Type{Precision: 76, Scale: 38},
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{ByteWidth: 8},
	&arrow.FixedSizeBinaryType{ByteWidth: 45}, UUID,
	strings, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary,
}

// OtherTypes are the rest of Arrow's types, alone and within each other.
var OtherTypes = []arrow.DataType{
	arrow.FixedWidthTypes.MonthInterval, arrow.FixedWidthTypes.DayTimeInterval, arrow.FixedWidthTypes.MonthDayNanoInterval,
	arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView,
	dictionary(int8s, strings), dictionary(arrow.PrimitiveTypes.Uint16, int64s),
	dictionary(int64s, arrow.BinaryTypes.StringView), dictionary(int32s, arrow.ListOf(dictionary(int8s, strings))),
	&arrow.DictionaryType{IndexType: int16s, ValueType: strings, Ordered: true},
	arrow.RunEndEncodedOf(int16s, strings), arrow.RunEndEncodedOf(int32s, int64s),
	arrow.RunEndEncodedOf(int64s, arrow.ListOf(int8s)),
	arrow.ListOf(int32s), arrow.LargeListOf(strings), arrow.ListOf(arrow.ListOf(arrow.FixedWidthTypes.Boolean)),
	arrow.ListOf(arrow.Null), arrow.ListOf(arrow.BinaryTypes.StringView), arrow.ListOf(arrow.RunEndEncodedOf(int32s, strings)),
	arrow.ListViewOf(strings), arrow.LargeListViewOf(arrow.ListViewOf(int16s)),
	arrow.FixedSizeListOf(3, float64s), arrow.FixedSizeListOf(2, arrow.FixedSizeListOf(1, strings)),
	arrow.StructOf(), arrow.StructOf(fields(int64s, strings)...),
	arrow.StructOf(fields(arrow.StructOf(fields(arrow.FixedWidthTypes.Boolean)...), arrow.ListOf(int8s))...),
	arrow.LargeListOf(arrow.StructOf(fields(dictionary(int16s, strings), float64s)...)),
	arrow.MapOf(strings, arrow.ListOf(int32s)),
	arrow.SparseUnionOf(fields(int32s, strings), []arrow.UnionTypeCode{5, 1}),
	arrow.DenseUnionOf(fields(int64s, arrow.ListOf(strings), arrow.Null), []arrow.UnionTypeCode{0, 126, 3}),
	arrow.ListOf(arrow.DenseUnionOf(fields(int8s, strings), []arrow.UnionTypeCode{1, 0})),
	arrowtype.Extension("example.tags", "", arrow.ListOf(strings)), arrowtype.Extension("example.colour", "", dictionary(int8s, strings)),
}

var (
	int8s    = arrow.PrimitiveTypes.Int8
	int16s   = arrow.PrimitiveTypes.Int16
	int32s   = arrow.PrimitiveTypes.Int32
	int64s   = arrow.PrimitiveTypes.Int64
	float64s = arrow.PrimitiveTypes.Float64
	strings  = arrow.BinaryTypes.String
)

func dictionary(index, value arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}
