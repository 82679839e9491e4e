package scheme

import (
	"math"
	"math/big"
	"sort"
)

// convert returns c, of type from, as a value of type t, if that loses nothing.
func (t Type) convert(c cell, from Type) (cell, bool) {
	switch {
	case c == nil:
		return nil, true
	case !from.convertsTo(t):
		return nil, false
	case t.isBytes():
		return c, t.Class == Bytes || len(c) == t.Width
	case from.Class == t.Class && from.Width == t.Width && from.unit == t.unit:
		return c, true
	case from.Class == Float && t.Class == Float:
		return t.fromFloat(from.float(c))
	default:
		return t.fromExact(from.exact(c))
	}
}

// exact returns a number, or a date or time in nanoseconds. It is nil for NaN and the infinities.
func (t Type) exact(c cell) *big.Rat {
	if t.Class == Float {
		return new(big.Rat).SetFloat64(t.float(c))
	}
	v := new(big.Rat).SetInt(t.integer(c))
	return v.Mul(v, t.unit.exact())
}

// fromExact is the inverse of exact, for the values that t can hold.
func (t Type) fromExact(v *big.Rat) (cell, bool) {
	if v == nil {
		return nil, false
	}
	if t.Class == Float {
		f, exact := v.Float64()
		c, fits := t.fromFloat(f)
		return c, exact && fits
	}
	stored := new(big.Rat).Quo(v, t.unit.exact())
	if !stored.IsInt() {
		return nil, false
	}
	return t.fromInteger(stored.Num())
}

// fromInteger is the inverse of integer, for the values that t can hold.
func (t Type) fromInteger(v *big.Int) (cell, bool) {
	c := wrapInteger(v, t.Width)
	return c, t.integer(c).Cmp(v) == 0
}

// fromFloat is the inverse of float, for the values that t can hold.
func (t Type) fromFloat(f float64) (cell, bool) {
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
	c := wordCell(bits, t.Width)
	return c, canonicalBits(t.float(c)) == canonicalBits(f)
}

func (u unit) exact() *big.Rat {
	v := new(big.Rat).SetInt(powerOfTen(max(u.exponent, -u.exponent)))
	if u.exponent < 0 {
		v.Inv(v)
	}
	return v.Mul(v, big.NewRat(u.factor, 1))
}
