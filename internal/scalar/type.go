// Package scalar is one value of a key: its type, and how it is read, compared, converted and spelt.
package scalar

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
)

// ErrType marks a type that cannot be a key, or a value that a type cannot hold exactly.
var ErrType = errors.New("incompatible type")

// Class says how a key's values are stored.
type Class uint8

// The classes. Fingerprints hold their values, which never change. Numbers are little-endian.
const (
	Null       Class = 0 // no storage: every value is null
	Bit        Class = 1 // one bit a value
	Signed     Class = 2 // two's complement, of 1 to 32 bytes
	Unsigned   Class = 3 // of 1 to 8 bytes
	Float      Class = 4 // IEEE 754, of 2 to 8 bytes
	FixedBytes Class = 5 // byte strings of one length
	Bytes      Class = 6 // byte strings, found through offsets or views
	Struct     Class = 7 // fields
	List       Class = 8 // elements
)

// Type is an Arrow type reduced to what matters for a key. A backend needs only Class and Width.
type Type struct {
	Class Class
	Width int // bytes in a value, or for Bytes in an offset

	Family    Family
	Unit      Unit
	Zoned     bool // a timestamp that is an instant, not a wall-clock reading
	UUID      bool
	Coded     bool   // behind a dictionary
	Precision int    // of a decimal
	name      string // as scheme files spell it
}

// String returns the type's name in scheme files.
func (t Type) String() string { return t.name }

// Family groups the types that differ only in width, unit or scale.
type Family uint8

// The families. Fingerprints hold their values, which never change.
const (
	NullFamily      Family = 0
	BoolFamily      Family = 1
	IntegerFamily   Family = 2
	FloatFamily     Family = 3
	DecimalFamily   Family = 4
	DateFamily      Family = 5
	TimeFamily      Family = 6
	TimestampFamily Family = 7
	DurationFamily  Family = 8
	TextFamily      Family = 9
	BinaryFamily    Family = 10
	StructFamily    Family = 11
	ListFamily      Family = 12
)

// Unit is what a stored 1 is worth, factor * 10^exponent: in nanoseconds for dates and times, in ones for numbers.
type Unit struct {
	Factor   int64
	Exponent int
}

// The length of a day.
const (
	SecondsPerDay      = 86_400
	MillisecondsPerDay = 1000 * SecondsPerDay
)

// Day is the unit of a date32.
var Day = Unit{MillisecondsPerDay, 6}

var (
	one       = Unit{1, 0}
	timeUnits = map[arrow.TimeUnit]Unit{
		arrow.Second: {1, 9}, arrow.Millisecond: {1, 6}, arrow.Microsecond: {1, 3}, arrow.Nanosecond: one,
	}
)

// maxScale bounds the powers of ten that a decimal type can make us compute.
const maxScale = 255

// types has an entry for each Arrow type that can be a key; [TypeOf] fills in the parameters.
var types = map[arrow.Type]Type{
	arrow.NULL:              plain(Null, 0, NullFamily),
	arrow.BOOL:              plain(Bit, 1, BoolFamily),
	arrow.INT8:              plain(Signed, 1, IntegerFamily),
	arrow.INT16:             plain(Signed, 2, IntegerFamily),
	arrow.INT32:             plain(Signed, 4, IntegerFamily),
	arrow.INT64:             plain(Signed, 8, IntegerFamily),
	arrow.UINT8:             plain(Unsigned, 1, IntegerFamily),
	arrow.UINT16:            plain(Unsigned, 2, IntegerFamily),
	arrow.UINT32:            plain(Unsigned, 4, IntegerFamily),
	arrow.UINT64:            plain(Unsigned, 8, IntegerFamily),
	arrow.FLOAT16:           plain(Float, 2, FloatFamily),
	arrow.FLOAT32:           plain(Float, 4, FloatFamily),
	arrow.FLOAT64:           plain(Float, 8, FloatFamily),
	arrow.DECIMAL32:         plain(Signed, 4, DecimalFamily),
	arrow.DECIMAL64:         plain(Signed, 8, DecimalFamily),
	arrow.DECIMAL128:        plain(Signed, 16, DecimalFamily),
	arrow.DECIMAL256:        plain(Signed, 32, DecimalFamily),
	arrow.DATE32:            {Class: Signed, Width: 4, Family: DateFamily, Unit: Day},
	arrow.DATE64:            {Class: Signed, Width: 8, Family: DateFamily, Unit: Unit{1, 6}},
	arrow.TIME32:            plain(Signed, 4, TimeFamily),
	arrow.TIME64:            plain(Signed, 8, TimeFamily),
	arrow.TIMESTAMP:         plain(Signed, 8, TimestampFamily),
	arrow.DURATION:          plain(Signed, 8, DurationFamily),
	arrow.STRING:            plain(Bytes, 4, TextFamily),
	arrow.LARGE_STRING:      plain(Bytes, 8, TextFamily),
	arrow.BINARY:            plain(Bytes, 4, BinaryFamily),
	arrow.LARGE_BINARY:      plain(Bytes, 8, BinaryFamily),
	arrow.FIXED_SIZE_BINARY: plain(FixedBytes, 0, BinaryFamily),
	arrow.STRUCT:            plain(Struct, 0, StructFamily),
	arrow.LIST:              plain(List, 0, ListFamily),
	arrow.LARGE_LIST:        plain(List, 0, ListFamily),
	arrow.LIST_VIEW:         plain(List, 0, ListFamily),
	arrow.LARGE_LIST_VIEW:   plain(List, 0, ListFamily),
	arrow.FIXED_SIZE_LIST:   plain(List, 0, ListFamily),
	arrow.STRING_VIEW:       plain(Bytes, 4, TextFamily),
	arrow.BINARY_VIEW:       plain(Bytes, 4, BinaryFamily),
}

func plain(class Class, width int, f Family) Type {
	return Type{Class: class, Width: width, Family: f, Unit: one}
}

// UUIDExtension is the name of Arrow's uuid type.
const UUIDExtension = "arrow.uuid"

// FlatTypeOf is [TypeOf] for a value that can be ordered.
func FlatTypeOf(dataType arrow.DataType) (Type, error) {
	t, err := TypeOf(dataType)
	if err == nil && t.Nested() {
		err = fmt.Errorf("%w: %s has no order, and so cannot be a range key", ErrType, dataType)
	}
	return t, err
}

// TypeOf classifies an Arrow type. An extension type counts as its storage, and an encoded one as its values.
func TypeOf(dataType arrow.DataType) (Type, error) {
	switch d := dataType.(type) {
	case nil:
		return Type{}, fmt.Errorf("%w: the type is nil", ErrType)
	case arrow.ExtensionType:
		t, err := TypeOf(d.StorageType())
		t.UUID = t.UUID || d.ExtensionName() == UUIDExtension && t.Class == FixedBytes && t.Width == 16
		return t, err
	case *arrow.DictionaryType:
		t, err := TypeOf(d.ValueType)
		t.Coded = true
		return t, err
	case *arrow.RunEndEncodedType:
		return TypeOf(d.Encoded())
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
		t.Unit.Exponent, t.Precision = -int(d.GetScale()), int(d.GetPrecision())
	case arrow.TemporalWithUnit:
		t.Unit, ok = timeUnits[d.TimeUnit()]
		if !ok {
			return Type{}, fmt.Errorf("%w: %s has an unknown unit", ErrType, dataType.Name())
		}
		stamp, ok := d.(*arrow.TimestampType)
		t.Zoned = ok && stamp.TimeZone != ""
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

// SignedWidth is the width of the narrowest signed integer that holds every value of an integer type.
func (t Type) SignedWidth() int {
	if t.Class == Unsigned {
		return 2 * t.Width
	}
	return t.Width
}

// IsDate64 reports whether t is a date that counts milliseconds.
func (t Type) IsDate64() bool { return t.Family == DateFamily && t.Unit != Day }

// Scale returns the digits after a decimal's point.
func (t Type) Scale() int { return -t.Unit.Exponent }

func (t Type) isNumber() bool {
	return t.Family == IntegerFamily || t.Family == FloatFamily || t.Family == DecimalFamily
}

// IsBytes reports whether t is text or binary.
func (t Type) IsBytes() bool { return t.Class == Bytes || t.Class == FixedBytes }

// ConvertsTo reports whether values of t and of other are the same kind of thing.
func (t Type) ConvertsTo(other Type) bool {
	return t.Family == NullFamily ||
		t.isNumber() && other.isNumber() ||
		t.IsBytes() && other.IsBytes() ||
		t.Family == other.Family && t.Zoned == other.Zoned
}

// Wide reports whether different values of t can have one prefix in a boundary table.
func (t Type) Wide() bool { return t.IsBytes() || t.Width > 8 }

// Extremes returns the least and the greatest integer that t stores.
func (t Type) Extremes() (least, most *big.Int) {
	least, most = new(big.Int), Modulus(t.Width)
	switch t.Class {
	case Signed:
		least.Neg(most.Rsh(most, 1))
	case Bit:
		most.SetInt64(2)
	}
	return least, most.Sub(most, big.NewInt(1))
}

// CanStore reports whether c is a value of type t.
func (t Type) CanStore(c Cell) bool {
	return t.Class == Bytes || t.Class != Null && len(c) == t.Width && (t.Class != Bit || c[0] <= 1)
}

// PerDay returns how many of a date's, a time's or a timestamp's units make a day.
func (t Type) PerDay() int64 { return new(big.Rat).Quo(Day.Exact(), t.Unit.Exact()).Num().Int64() }
