package scalar

import (
	"math"
	"math/big"
	"sort"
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
