package scheme

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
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
	Bytes                   // byte strings, found through offsets or views
	Struct                  // fields
	List                    // elements
)

// Type is an Arrow type reduced to what matters for a key. A backend needs only Class and Width.
type Type struct {
	Class Class
	Width int // bytes in a value, or for Bytes in an offset

	family    family
	unit      unit
	zoned     bool // a timestamp that is an instant, not a wall-clock reading
	uuid      bool
	coded     bool   // behind a dictionary
	precision int    // of a decimal
	name      string // as scheme files spell it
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
	structFamily
	listFamily
)

// unit is what a stored 1 is worth, factor * 10^exponent: in nanoseconds for dates and times, in ones for numbers.
type unit struct {
	factor   int64
	exponent int
}

const (
	secondsPerDay      = 86_400
	millisecondsPerDay = 1000 * secondsPerDay
)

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
	arrow.NULL:              plain(Null, 0, nullFamily),
	arrow.BOOL:              plain(Bit, 1, boolFamily),
	arrow.INT8:              plain(Signed, 1, integerFamily),
	arrow.INT16:             plain(Signed, 2, integerFamily),
	arrow.INT32:             plain(Signed, 4, integerFamily),
	arrow.INT64:             plain(Signed, 8, integerFamily),
	arrow.UINT8:             plain(Unsigned, 1, integerFamily),
	arrow.UINT16:            plain(Unsigned, 2, integerFamily),
	arrow.UINT32:            plain(Unsigned, 4, integerFamily),
	arrow.UINT64:            plain(Unsigned, 8, integerFamily),
	arrow.FLOAT16:           plain(Float, 2, floatFamily),
	arrow.FLOAT32:           plain(Float, 4, floatFamily),
	arrow.FLOAT64:           plain(Float, 8, floatFamily),
	arrow.DECIMAL32:         plain(Signed, 4, decimalFamily),
	arrow.DECIMAL64:         plain(Signed, 8, decimalFamily),
	arrow.DECIMAL128:        plain(Signed, 16, decimalFamily),
	arrow.DECIMAL256:        plain(Signed, 32, decimalFamily),
	arrow.DATE32:            plain(Signed, 4, dateFamily).in(day),
	arrow.DATE64:            plain(Signed, 8, dateFamily).in(unit{1, 6}),
	arrow.TIME32:            plain(Signed, 4, timeFamily),
	arrow.TIME64:            plain(Signed, 8, timeFamily),
	arrow.TIMESTAMP:         plain(Signed, 8, timestampFamily),
	arrow.DURATION:          plain(Signed, 8, durationFamily),
	arrow.STRING:            plain(Bytes, 4, textFamily),
	arrow.LARGE_STRING:      plain(Bytes, 8, textFamily),
	arrow.BINARY:            plain(Bytes, 4, binaryFamily),
	arrow.LARGE_BINARY:      plain(Bytes, 8, binaryFamily),
	arrow.FIXED_SIZE_BINARY: plain(FixedBytes, 0, binaryFamily),
	arrow.STRUCT:            plain(Struct, 0, structFamily),
	arrow.LIST:              plain(List, 0, listFamily),
	arrow.LARGE_LIST:        plain(List, 0, listFamily),
	arrow.LIST_VIEW:         plain(List, 0, listFamily),
	arrow.LARGE_LIST_VIEW:   plain(List, 0, listFamily),
	arrow.FIXED_SIZE_LIST:   plain(List, 0, listFamily),
	arrow.STRING_VIEW:       plain(Bytes, 4, textFamily),
	arrow.BINARY_VIEW:       plain(Bytes, 4, binaryFamily),
}

func plain(class Class, width int, f family) Type {
	return Type{Class: class, Width: width, family: f, unit: one}
}

func (t Type) in(u unit) Type {
	t.unit = u
	return t
}

const uuidExtension = "arrow.uuid"

// storageOf returns the type that gives an array its layout.
func storageOf(dataType arrow.DataType) arrow.DataType {
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		return storageOf(extension.StorageType())
	}
	return dataType
}

// valueTypeOf looks through extensions, dictionaries and run-end encoding.
func valueTypeOf(dataType arrow.DataType) arrow.DataType {
	switch d := storageOf(dataType).(type) {
	case *arrow.DictionaryType:
		return valueTypeOf(d.ValueType)
	case *arrow.RunEndEncodedType:
		return valueTypeOf(d.Encoded())
	default:
		return d
	}
}

// flatTypeOf is typeOf for a value that can be ordered.
func flatTypeOf(dataType arrow.DataType) (Type, error) {
	t, err := typeOf(dataType)
	if err == nil && t.Nested() {
		err = fmt.Errorf("%w: %s has no order, and so cannot be a range key", ErrType, dataType)
	}
	return t, err
}

// typeOf classifies an Arrow type. An extension type counts as its storage, and an encoded one as its values.
func typeOf(dataType arrow.DataType) (Type, error) {
	switch d := dataType.(type) {
	case nil:
		return Type{}, fmt.Errorf("%w: the type is nil", ErrType)
	case arrow.ExtensionType:
		t, err := typeOf(d.StorageType())
		t.uuid = t.uuid || d.ExtensionName() == uuidExtension && t.Class == FixedBytes && t.Width == 16
		return t, err
	case *arrow.DictionaryType:
		t, err := typeOf(d.ValueType)
		t.coded = true
		return t, err
	case *arrow.RunEndEncodedType:
		return typeOf(d.Encoded())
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
		t.unit.exponent, t.precision = -int(d.GetScale()), int(d.GetPrecision())
	case arrow.TemporalWithUnit:
		if t.unit, ok = timeUnits[d.TimeUnit()]; !ok {
			return Type{}, fmt.Errorf("%w: %s has an unknown unit", ErrType, dataType.Name())
		}
		stamp, ok := d.(*arrow.TimestampType)
		t.zoned = ok && stamp.TimeZone != ""
	case *arrow.FixedSizeBinaryType:
		if d.ByteWidth < 0 {
			return Type{}, fmt.Errorf("%w: %s has a negative width", ErrType, d)
		}
		t.Width = d.ByteWidth
	}
	t.name = arrowtype.Name(dataType)
	return t, nil
}

// Nested reports whether t is a struct or a list.
func (t Type) Nested() bool { return t.Class == Struct || t.Class == List }

// signedWidth is the width of the narrowest signed integer that holds every value of an integer type.
func (t Type) signedWidth() int {
	if t.Class == Unsigned {
		return 2 * t.Width
	}
	return t.Width
}

func (t Type) isDate64() bool { return t.family == dateFamily && t.unit != day }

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
