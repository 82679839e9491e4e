package scheme

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
)

// cell is one value as Arrow stores it, with a whole byte for a bool. Nil is null; the empty string is not nil.
type cell []byte

// A Row holds a copy of the key columns of one row. Only the [Order] that read it can interpret it.
type Row []cell

// compare orders two values that are not null, ascending. NaN is above +Inf, and the two zeros are equal.
func (t Type) compare(a, b cell) int {
	switch {
	case t.isBytes():
		return bytes.Compare(a, b)
	case t.Class == Float:
		return cmp.Compare(-t.float(b), -t.float(a)) // cmp puts NaN lowest, so mirror the line
	case t.Class != Signed:
		return cmp.Compare(zeroExtend(a), zeroExtend(b))
	case t.Width <= 8:
		return cmp.Compare(signExtend(a), signExtend(b))
	default:
		top := t.Width - 8
		order := cmp.Compare(signExtend(a[top:]), signExtend(b[top:]))
		for i := top - 1; order == 0 && i >= 0; i-- {
			order = cmp.Compare(a[i], b[i])
		}
		return order
	}
}

// word widens an integer of at most 8 bytes.
func (t Type) word(c cell) uint64 {
	if t.Class == Signed {
		return uint64(signExtend(c))
	}
	return zeroExtend(c)
}

// integer returns the stored integer, whatever its width.
func (t Type) integer(c cell) *big.Int {
	bigEndian := slices.Clone(c)
	slices.Reverse(bigEndian)
	v := new(big.Int).SetBytes(bigEndian)
	if t.Class == Signed && bigEndian[0] >= 0x80 {
		v.Sub(v, modulus(len(c)))
	}
	return v
}

// float widens a float of any width.
func (t Type) float(c cell) float64 {
	switch bits := zeroExtend(c); t.Width {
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

func zeroExtend(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

func signExtend(b []byte) int64 {
	spare := 64 - 8*len(b)
	return int64(zeroExtend(b)) << spare >> spare
}

func boolCell(v bool) cell {
	if v {
		return cell{1}
	}
	return cell{0}
}

// wordCell stores the low width bytes of v.
func wordCell(v uint64, width int) cell {
	return binary.LittleEndian.AppendUint64(nil, v)[:width]
}

// wrapInteger stores v modulo 2^(8*width).
func wrapInteger(v *big.Int, width int) cell {
	c := new(big.Int).Mod(v, modulus(width)).FillBytes(make([]byte, width))
	slices.Reverse(c)
	return c
}

func modulus(width int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*width)) }

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}
