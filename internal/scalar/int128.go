package scalar

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Int128 is a two's complement integer in two words. Its arithmetic wraps.
type Int128 struct{ Lo, Hi uint64 }

// Int128Of widens v.
func Int128Of(v int64) Int128 { return Int128{uint64(v), uint64(v >> 63)} }

// WrapInt128 returns v modulo 2^128.
func WrapInt128(v *big.Int) Int128 {
	c := wrapInteger(v, 16)
	return Int128{binary.LittleEndian.Uint64(c), binary.LittleEndian.Uint64(c[8:])}
}

// Int128 returns the low 128 bits of a stored integer, and whether they are all of it.
func (t *Type) Int128(c Cell) (v Int128, fits bool) {
	switch {
	case len(c) > 8:
		v, fits = Int128{binary.LittleEndian.Uint64(c), binary.LittleEndian.Uint64(c[8:])}, true
		for at := 16; at < len(c); at += 8 {
			fits = fits && int64(binary.LittleEndian.Uint64(c[at:])) == int64(v.Hi)>>63
		}
		return v, fits
	case t.Class == Signed:
		return Int128Of(SignExtend(c)), true
	default:
		return Int128{Lo: ZeroExtend(c)}, true
	}
}

// Big widens v.
func (v Int128) Big() *big.Int {
	high := big.NewInt(int64(v.Hi))
	return high.Add(high.Lsh(high, 64), new(big.Int).SetUint64(v.Lo))
}

// Negative reports whether v < 0.
func (v Int128) Negative() bool { return int64(v.Hi) < 0 }

// Less reports whether v < w.
func (v Int128) Less(w Int128) bool { return int64(v.Hi) < int64(w.Hi) || v.Hi == w.Hi && v.Lo < w.Lo }

// Times returns v * w.
func (v Int128) Times(w Int128) Int128 {
	carry, low := bits.Mul64(v.Lo, w.Lo)
	return Int128{low, carry + v.Lo*w.Hi + v.Hi*w.Lo}
}

// Magnitude returns v without its sign.
func (v Int128) Magnitude() Int128 {
	if v.Negative() {
		return v.Times(Int128Of(-1))
	}
	return v
}

// LastDigit divides a magnitude by ten.
func (v Int128) LastDigit() (rest Int128, digit byte) {
	if v.Hi == 0 {
		return Int128{Lo: v.Lo / 10}, byte(v.Lo % 10)
	}
	low, remainder := bits.Div64(v.Hi%10, v.Lo, 10)
	return Int128{low, v.Hi / 10}, byte(remainder)
}

// FloorDivide rounds toward minus infinity. The divisor is positive, and so the remainder is not negative.
func FloorDivide(v, divisor int64) (quotient, remainder int64) {
	quotient, remainder = v/divisor, v%divisor
	if remainder < 0 {
		return quotient - 1, remainder + divisor
	}
	return quotient, remainder
}
