package unify

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/cast"
)

// The functions here widen flat types of one kind. Where no type holds every value of them all, they choose one that
// other programs can read, and each value is checked as it is converted.

func bytesFor(types []arrow.DataType) arrow.DataType {
	large := some(types, is(arrow.LARGE_STRING, arrow.LARGE_BINARY))
	switch {
	case all(types, cast.IsText) && large:
		return arrow.BinaryTypes.LargeString
	case all(types, cast.IsText):
		return arrow.BinaryTypes.String
	case large:
		return arrow.BinaryTypes.LargeBinary
	default:
		return arrow.BinaryTypes.Binary
	}
}

func bitsOf(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

// narrowest returns the first of the choices that has so many bits, or else the last.
func narrowest(bits int, choices ...arrow.DataType) arrow.DataType {
	for len(choices) > 1 && bitsOf(choices[0]) < bits {
		choices = choices[1:]
	}
	return choices[0]
}

func numberFor(types []arrow.DataType) arrow.DataType {
	switch {
	case some(types, func(t arrow.DataType) bool { return arrow.IsFloating(t.ID()) }):
		return floatFor(types)
	case some(types, func(t arrow.DataType) bool { return arrow.IsDecimal(t.ID()) }):
		return decimalFor(types)
	default:
		return integerFor(types)
	}
}

func integerFor(types []arrow.DataType) arrow.DataType {
	if all(types, func(t arrow.DataType) bool { return arrow.IsUnsignedInteger(t.ID()) }) {
		return slices.MaxFunc(types, func(a, b arrow.DataType) int { return bitsOf(a) - bitsOf(b) })
	}
	bits := 0
	for _, t := range types {
		bits = max(bits, bitsOf(t))
		if arrow.IsUnsignedInteger(t.ID()) {
			bits = max(bits, bitsOf(t)+1)
		}
	}
	p := arrow.PrimitiveTypes
	return narrowest(bits, p.Int8, p.Int16, p.Int32, p.Int64)
}

func floatFor(types []arrow.DataType) arrow.DataType {
	bits := 0
	for _, t := range types {
		bits = max(bits, bitsOf(t))
		if !arrow.IsFloating(t.ID()) {
			bits = max(bits, 2*bitsOf(t))
		}
	}
	return narrowest(bits, arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64)
}

// decimalFor passes 38 digits, which is the most that Spark, DuckDB and Polars have, only if a file does.
func decimalFor(types []arrow.DataType) arrow.DataType {
	var whole, scale int32
	bits, most := 0, int32(38)
	for _, t := range types {
		if d, ok := t.(arrow.DecimalType); ok {
			whole, scale = max(whole, d.GetPrecision()-d.GetScale()), max(scale, d.GetScale())
			bits = max(bits, bitsOf(t))
			if d.GetPrecision() > most {
				most = 76
			}
			continue
		}
		magnitude := bitsOf(t)
		if arrow.IsSignedInteger(t.ID()) {
			magnitude--
		}
		whole = max(whole, int32(len(strconv.FormatUint(1<<magnitude-1, 10))))
	}
	digits := min(whole+scale, most)
	switch {
	case digits <= 9 && bits <= 32:
		return &arrow.Decimal32Type{Precision: digits, Scale: scale}
	case digits <= 18 && bits <= 64:
		return &arrow.Decimal64Type{Precision: digits, Scale: scale}
	case digits <= 38 && bits <= 128:
		return &arrow.Decimal128Type{Precision: digits, Scale: scale}
	default:
		return &arrow.Decimal256Type{Precision: digits, Scale: scale}
	}
}

// timeFor has the finest unit. Zones only say how instants are shown, so those that differ give way to UTC.
func timeFor(types []arrow.DataType) arrow.DataType {
	if is(arrow.DATE32, arrow.DATE64)(types[0]) {
		return arrow.FixedWidthTypes.Date64
	}
	unitOf := func(t arrow.DataType) arrow.TimeUnit { return t.(arrow.TemporalWithUnit).TimeUnit() }
	finest := slices.MaxFunc(types, func(a, b arrow.DataType) int { return cmp.Compare(unitOf(a), unitOf(b)) })
	if finest.ID() != arrow.TIMESTAMP {
		return finest
	}
	stamp := &arrow.TimestampType{Unit: unitOf(finest)}
	for _, t := range types {
		zone := t.(*arrow.TimestampType).TimeZone
		stamp.TimeZone = cmp.Or(stamp.TimeZone, zone)
		if zone != "" && zone != stamp.TimeZone {
			stamp.TimeZone = "UTC"
		}
	}
	return stamp
}
