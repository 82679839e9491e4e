package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Class says how a key's values are stored.
type Class uint8

// The classes. Numbers are little-endian.
const (
	Null       Class = iota // no storage: every value is null
	Bit                     // one bit a value
	Signed                  // two's complement, of 1 to 32 bytes
	Unsigned                // of 1 to 8 bytes
	Float                   // IEEE 754, of 2 to 8 bytes
	FixedBytes              // byte strings of one length
	Bytes                   // byte strings, found through offsets
)

// Type is an Arrow type reduced to what matters for a key. A backend needs only Class and Width.
type Type struct {
	Class Class
	Width int // bytes in a value, or for Bytes in an offset

	family family
	unit   unit
	zoned  bool   // a timestamp that is an instant, not a wall-clock reading
	name   string // as scheme files spell it
}

// String returns the type's name in scheme files.
func (t Type) String() string { return t.name }

// family groups the types that differ only in width, unit or scale.
type family uint8

const (
	nullFamily family = iota
	boolFamily
	integerFamily
	floatFamily
	decimalFamily
	dateFamily
	timeFamily
	timestampFamily
	durationFamily
	textFamily
	binaryFamily
)

// unit is what a stored 1 is worth, factor * 10^exponent: in nanoseconds for dates and times, in ones for numbers.
type unit struct {
	factor   int64
	exponent int
}

const millisecondsPerDay = 86_400_000

var (
	one       = unit{1, 0}
	day       = unit{millisecondsPerDay, 6}
	timeUnits = map[arrow.TimeUnit]unit{
		arrow.Second: {1, 9}, arrow.Millisecond: {1, 6}, arrow.Microsecond: {1, 3}, arrow.Nanosecond: one,
	}
)

// maxScale bounds the powers of ten that a decimal type can make us compute.
const maxScale = 255

// types has an entry for each Arrow type that can be a key; typeOf fills in the parameters.
var types = map[arrow.Type]Type{
	arrow.NULL:              {Null, 0, nullFamily, one, false, "null"},
	arrow.BOOL:              {Bit, 1, boolFamily, one, false, "bool"},
	arrow.INT8:              {Signed, 1, integerFamily, one, false, "int8"},
	arrow.INT16:             {Signed, 2, integerFamily, one, false, "int16"},
	arrow.INT32:             {Signed, 4, integerFamily, one, false, "int32"},
	arrow.INT64:             {Signed, 8, integerFamily, one, false, "int64"},
	arrow.UINT8:             {Unsigned, 1, integerFamily, one, false, "uint8"},
	arrow.UINT16:            {Unsigned, 2, integerFamily, one, false, "uint16"},
	arrow.UINT32:            {Unsigned, 4, integerFamily, one, false, "uint32"},
	arrow.UINT64:            {Unsigned, 8, integerFamily, one, false, "uint64"},
	arrow.FLOAT16:           {Float, 2, floatFamily, one, false, "float16"},
	arrow.FLOAT32:           {Float, 4, floatFamily, one, false, "float32"},
	arrow.FLOAT64:           {Float, 8, floatFamily, one, false, "float64"},
	arrow.DECIMAL32:         {Signed, 4, decimalFamily, one, false, "decimal32"},
	arrow.DECIMAL64:         {Signed, 8, decimalFamily, one, false, "decimal64"},
	arrow.DECIMAL128:        {Signed, 16, decimalFamily, one, false, "decimal128"},
	arrow.DECIMAL256:        {Signed, 32, decimalFamily, one, false, "decimal256"},
	arrow.DATE32:            {Signed, 4, dateFamily, day, false, "date32"},
	arrow.DATE64:            {Signed, 8, dateFamily, unit{1, 6}, false, "date64"},
	arrow.TIME32:            {Signed, 4, timeFamily, one, false, "time32"},
	arrow.TIME64:            {Signed, 8, timeFamily, one, false, "time64"},
	arrow.TIMESTAMP:         {Signed, 8, timestampFamily, one, false, "timestamp"},
	arrow.DURATION:          {Signed, 8, durationFamily, one, false, "duration"},
	arrow.STRING:            {Bytes, 4, textFamily, one, false, "utf8"},
	arrow.LARGE_STRING:      {Bytes, 8, textFamily, one, false, "large_utf8"},
	arrow.BINARY:            {Bytes, 4, binaryFamily, one, false, "binary"},
	arrow.LARGE_BINARY:      {Bytes, 8, binaryFamily, one, false, "large_binary"},
	arrow.FIXED_SIZE_BINARY: {FixedBytes, 0, binaryFamily, one, false, "fixed_size_binary"},
}

// typeOf classifies an Arrow type. An extension type counts as its storage.
func typeOf(dataType arrow.DataType) (Type, error) {
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		return typeOf(extension.StorageType())
	}
	t, ok := types[dataType.ID()]
	if !ok {
		return Type{}, fmt.Errorf("%w: %s cannot be a key", ErrType, dataType)
	}
	switch d := dataType.(type) {
	case arrow.DecimalType:
		if d.GetScale() < -maxScale || d.GetScale() > maxScale {
			return Type{}, fmt.Errorf("%w: %s cannot be a key: its scale is beyond ±%d", ErrType, d, maxScale)
		}
		t.unit.exponent = -int(d.GetScale())
		t.name += fmt.Sprintf("(%d,%d)", d.GetPrecision(), d.GetScale())
	case arrow.TemporalWithUnit:
		if t.unit, ok = timeUnits[d.TimeUnit()]; !ok {
			return Type{}, fmt.Errorf("%w: %s has an unknown unit", ErrType, t)
		}
		parameters := d.TimeUnit().String()
		if stamp, ok := d.(*arrow.TimestampType); ok && stamp.TimeZone != "" {
			t.zoned = true
			parameters += "," + stamp.TimeZone
		}
		t.name += "[" + parameters + "]"
	case *arrow.FixedSizeBinaryType:
		if d.ByteWidth < 0 {
			return Type{}, fmt.Errorf("%w: %s has a negative width", ErrType, d)
		}
		t.Width = d.ByteWidth
		t.name += fmt.Sprintf("[%d]", d.ByteWidth)
	}
	return t, nil
}

func (t Type) scale() int { return -t.unit.exponent }

func (t Type) isNumber() bool {
	return t.family == integerFamily || t.family == floatFamily || t.family == decimalFamily
}

func (t Type) isBytes() bool { return t.Class == Bytes || t.Class == FixedBytes }

// convertsTo reports whether values of t and of other are the same kind of thing.
func (t Type) convertsTo(other Type) bool {
	return t.family == nullFamily ||
		t.isNumber() && other.isNumber() ||
		t.isBytes() && other.isBytes() ||
		t.family == other.family && t.zoned == other.zoned
}
