package scalar

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
)

// Cell is one value as Arrow stores it, with a whole byte for a bool. Nil is null; the empty string is not nil.
type Cell []byte

// Compare orders two values that are not null, ascending. NaN is above +Inf, and the two zeros are equal.
func (t Type) Compare(a, b Cell) int {
	switch {
	case t.IsBytes():
		return bytes.Compare(a, b)
	case t.Class == Float:
		return cmp.Compare(-t.Float(b), -t.Float(a)) // cmp puts NaN lowest, so mirror the line
	case t.Class != Signed:
		return cmp.Compare(ZeroExtend(a), ZeroExtend(b))
	case t.Width <= 8:
		return cmp.Compare(SignExtend(a), SignExtend(b))
	default:
		top := t.Width - 8
		order := cmp.Compare(SignExtend(a[top:]), SignExtend(b[top:]))
		for i := top - 1; order == 0 && i >= 0; i-- {
			order = cmp.Compare(a[i], b[i])
		}
		return order
	}
}

// Word widens an integer of at most 8 bytes.
func (t Type) Word(c Cell) uint64 {
	if t.Class == Signed {
		return uint64(SignExtend(c))
	}
	return ZeroExtend(c)
}

// Integer returns the stored integer, whatever its width.
func (t Type) Integer(c Cell) *big.Int {
	bigEndian := slices.Clone(c)
	slices.Reverse(bigEndian)
	v := new(big.Int).SetBytes(bigEndian)
	if t.Class == Signed && bigEndian[0] >= 0x80 {
		v.Sub(v, Modulus(len(c)))
	}
	return v
}

// Float widens a float of any width.
func (t Type) Float(c Cell) float64 {
	switch bits := ZeroExtend(c); t.Width {
	case 2:
		return halfToFloat(uint16(bits))
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return math.Float64frombits(bits)
	}
}

func halfToFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1F), float64(bits&0x3FF)
	var magnitude float64
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent < 0x1F:
		magnitude = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		magnitude = math.Inf(1)
	default:
		magnitude = math.NaN()
	}
	return math.Copysign(magnitude, float64(int16(bits)))
}

// ZeroExtend reads a little-endian unsigned integer of at most 8 bytes.
func ZeroExtend(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

// SignExtend reads a little-endian signed integer of at most 8 bytes.
func SignExtend(b []byte) int64 {
	spare := 64 - 8*len(b)
	return int64(ZeroExtend(b)) << spare >> spare
}

func boolCell(v bool) Cell {
	if v {
		return Cell{1}
	}
	return Cell{0}
}

// WordCell stores the low width bytes of v.
func WordCell(v uint64, width int) Cell {
	return binary.LittleEndian.AppendUint64(nil, v)[:width]
}

// wrapInteger stores v modulo 2^(8*width).
func wrapInteger(v *big.Int, width int) Cell {
	c := new(big.Int).Mod(v, Modulus(width)).FillBytes(make([]byte, width))
	slices.Reverse(c)
	return c
}

// Modulus returns 2^(8*width).
func Modulus(width int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*width)) }

// PowerOfTen returns 10^exponent.
func PowerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}
