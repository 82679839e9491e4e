package scalar

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"sort"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// Convert returns c, of type from, as a value of type t, if that loses nothing.
func (t Type) Convert(c Cell, from Type) (Cell, bool) {
	switch {
	case c == nil:
		return nil, true
	case !from.ConvertsTo(t):
		return nil, false
	case t.IsBytes():
		return c, t.Class == Bytes || len(c) == t.Width
	case from.Class == t.Class && from.Width == t.Width && from.Unit == t.Unit:
		return c, true
	case from.Class == Float && t.Class == Float:
		return t.fromFloat(from.Float(c))
	default:
		return t.fromExact(from.Exact(c))
	}
}

// Exact returns a number, or a date or time in nanoseconds. It is nil for NaN and the infinities.
func (t Type) Exact(c Cell) *big.Rat {
	if t.Class == Float {
		return new(big.Rat).SetFloat64(t.Float(c))
	}
	v := new(big.Rat).SetInt(t.Integer(c))
	return v.Mul(v, t.Unit.Exact())
}

// fromExact is the inverse of [Type.Exact], for the values that t can hold.
func (t Type) fromExact(v *big.Rat) (Cell, bool) {
	if v == nil {
		return nil, false
	}
	if t.Class == Float {
		f, exact := v.Float64()
		c, fits := t.fromFloat(f)
		return c, exact && fits
	}
	stored := new(big.Rat).Quo(v, t.Unit.Exact())
	if !stored.IsInt() {
		return nil, false
	}
	return t.fromInteger(stored.Num())
}

// fromInteger is the inverse of [Type.Integer], for the values that t can hold.
func (t Type) fromInteger(v *big.Int) (Cell, bool) {
	c := wrapInteger(v, t.Width)
	return c, t.Integer(c).Cmp(v) == 0
}

// fromInt64 is [Type.fromInteger] for a type of at most 8 bytes.
func (t Type) fromInt64(v int64) (Cell, bool) {
	c := WordCell(uint64(v), t.Width)
	return c, t.Word(c) == uint64(v) && (v >= 0 || t.Class == Signed)
}

// fromFloat is the inverse of [Type.Float], for the values that t can hold.
func (t Type) fromFloat(f float64) (Cell, bool) {
	bits := math.Float64bits(f)
	switch t.Width {
	case 2:
		// Half floats of one sign are in the order of their bits, up to infinity.
		magnitude := sort.Search(0x7C00, func(h int) bool { return halfToFloat(uint16(h)) >= math.Abs(f) })
		if math.IsNaN(f) {
			magnitude = 0x7E00
		}
		bits = bits>>48&0x8000 | uint64(magnitude)
	case 4:
		bits = uint64(math.Float32bits(float32(f)))
	}
	c := WordCell(bits, t.Width)
	return c, CanonicalBits(t.Float(c)) == CanonicalBits(f)
}

// Exact returns the unit as a number.
func (u Unit) Exact() *big.Rat {
	v := new(big.Rat).SetInt(PowerOfTen(max(u.Exponent, -u.Exponent)))
	if u.Exponent < 0 {
		v.Inv(v)
	}
	return v.Mul(v, big.NewRat(u.Factor, 1))
}

// The bits that stand for every NaN.
const (
	CanonicalNaN   = 0x7FF8000000000000
	CanonicalNaN32 = 0x7FC00000
)

// CanonicalBits returns the bits of f, with one zero and one NaN.
func CanonicalBits(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return CanonicalNaN
	case f == 0:
		return 0
	default:
		return math.Float64bits(f)
	}
}

// FromValue converts one of the Go values that scheme.Plan.Route lists.
func (t Type) FromValue(value any) (Cell, error) {
	c, ok := t.fromTyped(value)
	if !ok {
		return nil, fmt.Errorf("%w: %s cannot hold %v (%[3]T) exactly", ErrType, t, value)
	}
	return c, nil
}

// fromTyped converts the values whose Go type says more than their representation does.
func (t Type) fromTyped(value any) (Cell, bool) {
	stored := func(f Family, v *big.Int) (Cell, bool) {
		if t.Family != f {
			return nil, false
		}
		return t.fromInteger(v)
	}
	exact := func(applies bool, v *big.Rat) (Cell, bool) {
		if !applies {
			return nil, false
		}
		return t.fromExact(v)
	}
	switch v := value.(type) {
	case nil:
		return nil, true
	case Cell: // which only this module can name, and has read from a column of this type
		return v, true
	case float32: // widening it would change a signalling NaN
		return t.Convert(WordCell(uint64(math.Float32bits(v)), 4), types[arrow.FLOAT32])
	case float16.Num:
		return t.Convert(WordCell(uint64(v.Uint16()), 2), types[arrow.FLOAT16])
	case arrow.Date32:
		return t.Convert(WordCell(uint64(v), 4), types[arrow.DATE32])
	case arrow.Date64:
		return t.Convert(WordCell(uint64(v), 8), types[arrow.DATE64])
	case arrow.Time32, arrow.Time64:
		return stored(TimeFamily, big.NewInt(reflect.ValueOf(v).Int()))
	case arrow.Timestamp:
		return stored(TimestampFamily, big.NewInt(int64(v)))
	case arrow.Duration:
		return stored(DurationFamily, big.NewInt(int64(v)))
	case decimal.Decimal32, decimal.Decimal64:
		return stored(DecimalFamily, big.NewInt(reflect.ValueOf(v).Int()))
	case decimal.Decimal128:
		return stored(DecimalFamily, v.BigInt())
	case decimal.Decimal256:
		return stored(DecimalFamily, v.BigInt())
	case time.Duration:
		return exact(t.Family == DurationFamily, big.NewRat(int64(v), 1))
	case time.Time:
		ns := big.NewRat(v.Unix(), 1)
		ns.Mul(ns, big.NewRat(1e9, 1)).Add(ns, big.NewRat(int64(v.Nanosecond()), 1))
		return exact(t.Family == TimestampFamily, ns)
	case *big.Rat:
		return exact(t.isNumber(), v)
	case *big.Int:
		if v == nil {
			return nil, false
		}
		return exact(t.isNumber(), new(big.Rat).SetInt(v))
	default:
		return t.fromPlain(reflect.ValueOf(value))
	}
}

// fromPlain goes by kind, so that named types such as a UUID or an id need no conversion by the caller.
func (t Type) fromPlain(v reflect.Value) (Cell, bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return t.Convert(boolCell(v.Bool()), types[arrow.BOOL])
	case v.CanInt():
		return t.Convert(WordCell(uint64(v.Int()), 8), types[arrow.INT64])
	case v.CanUint():
		return t.Convert(WordCell(v.Uint(), 8), types[arrow.UINT64])
	case v.CanFloat():
		return t.Convert(WordCell(math.Float64bits(v.Float()), 8), types[arrow.FLOAT64])
	case kind == reflect.String:
		return t.Convert(append(Cell{}, v.String()...), types[arrow.STRING])
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		c := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(c), v)
		return t.Convert(c, types[arrow.BINARY])
	default:
		return nil, false
	}
}

// Value is the inverse of [Type.FromValue]. It gives the Go type in which Arrow's arrays hand out the column's values.
func (t Type) Value(c Cell) any {
	if c == nil {
		return nil
	}
	switch t.Family {
	case BoolFamily:
		return c[0] != 0
	case TextFamily:
		return string(c)
	case BinaryFamily:
		return append([]byte{}, c...)
	case FloatFamily:
		word := ZeroExtend(c)
		return byWidth(t.Width/2, float16.FromBits(uint16(word)), math.Float32frombits(uint32(word)), math.Float64frombits(word))
	}
	v := int64(ZeroExtend(c))
	switch {
	case t.Class == Unsigned:
		return byWidth(t.Width, uint8(v), uint16(v), uint32(v), uint64(v))
	case t.Family == IntegerFamily:
		return byWidth(t.Width, int8(v), int16(v), int32(v), v)
	case t.Family == DateFamily:
		return byWidth(t.Width/4, arrow.Date32(v), arrow.Date64(v))
	case t.Family == TimeFamily:
		return byWidth(t.Width/4, arrow.Time32(v), arrow.Time64(v))
	case t.Family == TimestampFamily:
		return arrow.Timestamp(v)
	case t.Family == DurationFamily:
		return arrow.Duration(v)
	}
	word := func(i int) uint64 { return ZeroExtend(c[min(8*i, len(c)):]) }
	return byWidth(t.Width/4, decimal.Decimal32(v), decimal.Decimal64(v),
		decimal128.New(int64(word(1)), word(0)), decimal256.New(word(3), word(2), word(1), word(0)))
}

// byWidth returns the first choice for a width of 1, and the next for each doubling.
func byWidth(width int, choices ...any) any { return choices[bits.TrailingZeros(uint(width))] }
