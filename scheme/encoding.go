package scheme

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
)

// Form is the shape of the bytes that stand for a value in a hash. Numbers are little-endian.
type Form uint8

// The forms.
const (
	AsStored  Form = iota // the value's own bytes
	AsInt64               // floor(value / Divisor) * Multiplier, modulo 2^64
	AsInt128              // value * Multiplier, modulo 2^128
	AsFloat64             // widened, with one zero (+0.0) and one NaN ([CanonicalNaN])
)

// CanonicalNaN is the float64 that stands for every NaN.
const CanonicalNaN = 0x7FF8000000000000

// An Encoding turns a value that is not null into the bytes that are hashed.
type Encoding struct {
	Form       Form
	Divisor    int64
	Multiplier Uint128
}

// Uint128 is an unsigned integer in two words.
type Uint128 struct{ Lo, Hi uint64 }

// hashScale is the scale to which the default hash brings every decimal.
const hashScale = 38

// defaultEncoding gives equal values of one family the same bytes. Stored data depends on it: it never changes.
func defaultEncoding(t Type) (Encoding, error) {
	switch t.family {
	case boolFamily, integerFamily:
		return scaled(AsInt64, 1, 0), nil
	case timeFamily, timestampFamily, durationFamily:
		return scaled(AsInt64, 1, t.unit.exponent), nil
	case dateFamily:
		if t.unit == day {
			return scaled(AsInt64, 1, 0), nil
		}
		return scaled(AsInt64, millisecondsPerDay, 0), nil
	case decimalFamily:
		if t.scale() > hashScale {
			return Encoding{}, fmt.Errorf("%w: %s cannot be hashed: its scale is above %d", ErrType, t, hashScale)
		}
		return scaled(AsInt128, 1, hashScale-t.scale()), nil
	case floatFamily:
		return Encoding{Form: AsFloat64}, nil
	default:
		return Encoding{Form: AsStored}, nil
	}
}

// scaled returns the encoding that divides by divisor and multiplies by 10^exponent.
func scaled(form Form, divisor int64, exponent int) Encoding {
	m := wrapInteger(powerOfTen(exponent), 16)
	return Encoding{
		Form:       form,
		Divisor:    divisor,
		Multiplier: Uint128{Lo: binary.LittleEndian.Uint64(m), Hi: binary.LittleEndian.Uint64(m[8:])},
	}
}

func (k *Key) encode(c cell) []byte {
	switch e := k.Encoding; e.Form {
	case AsInt64:
		v := int64(k.Type.word(c))
		quotient := v / e.Divisor
		if v%e.Divisor < 0 {
			quotient--
		}
		return binary.LittleEndian.AppendUint64(nil, uint64(quotient)*e.Multiplier.Lo)
	case AsInt128:
		m := new(big.Int).SetUint64(e.Multiplier.Hi)
		m.Lsh(m, 64).Or(m, new(big.Int).SetUint64(e.Multiplier.Lo))
		return wrapInteger(m.Mul(m, k.Type.integer(c)), 16)
	case AsFloat64:
		return binary.LittleEndian.AppendUint64(nil, canonicalBits(k.Type.float(c)))
	default:
		return c
	}
}

func canonicalBits(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return CanonicalNaN
	case f == 0:
		return 0
	default:
		return math.Float64bits(f)
	}
}
