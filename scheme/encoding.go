package scheme

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
)

// Form is the shape of the bytes that stand for a value in a hash. Numbers are little-endian unless it says otherwise.
//
// A value's word is floor(value * Multiplier / Divisor) xor Flip, in 64-bit arithmetic. For a float it is its bits.
type Form uint8

// The forms.
const (
	AsStored     Form = iota // the value's own bytes
	AsInteger                // the low Size bytes of the word
	AsBigEndian              // the same, big-endian
	AsInt128                 // value * Multiplier, modulo 2^128
	AsShortest               // the fewest big-endian bytes that hold the value in two's complement
	AsFloat32                // with one zero (+0.0) and one NaN ([CanonicalNaN32])
	AsFloat64                // widened, with one zero and one NaN ([CanonicalNaN])
	AsJavaDouble             // big-endian, with one NaN and both zeros
	AsUUIDText               // 36 lower-case characters
	AsCounted                // the length as 8 bytes, and then the bytes
	AsEscaped                // the bytes, with FF after each 00

	// Tarantool's MessagePack.
	AsPackedInteger
	AsPackedDouble   // widened, its bits unchanged
	AsPackedNumber   // AsPackedInteger for a whole number that 64 bits hold, and otherwise AsPackedDouble
	AsPackedDatetime // Divisor units make a second, and each is Multiplier nanoseconds; Minutes is the UTC offset
	AsPackedDecimal  // value * Multiplier, at Scale

	// What Rust's Hash trait writes for RisingWave's scalars.
	AsFloatFields
	AsNormalDecimal // the value, at Scale
	AsOrdinalDate
	AsClock        // the word counts microseconds
	AsDateAndClock // with Divisor and Multiplier as for AsPackedDatetime
)

// The bits that stand for every NaN.
const (
	CanonicalNaN   = 0x7FF8000000000000
	CanonicalNaN32 = 0x7FC00000
)

// An Encoding turns a value that is not null into the bytes that are hashed.
type Encoding struct {
	Form           Form
	Prefix, Suffix string // at most 4 bytes each, around those of the form

	Size       int
	Divisor    int64
	Multiplier Int128
	Flip       uint64
	Scale      int
	Minutes    int
}

// as returns the encoding that gives a value a form without scaling it.
func as(form Form) Encoding { return Encoding{Form: form, Divisor: 1, Multiplier: Int128{Lo: 1}} }

// sized is [as] for the forms that have a size.
func sized(form Form, size int) Encoding {
	e := as(form)
	e.Size = size
	return e
}

// scaled makes e multiply by 10^exponent, which may be negative.
func (e Encoding) scaled(exponent int) Encoding {
	if exponent < 0 {
		e.Divisor = powerOfTen(-exponent).Int64()
	} else {
		e.Multiplier = wrapInt128(powerOfTen(exponent))
	}
	return e
}

func (e Encoding) between(prefix, suffix string) Encoding {
	e.Prefix, e.Suffix = prefix, suffix
	return e
}

// inSeconds returns the encoding of a form that splits a timestamp of type t into seconds and nanoseconds.
func inSeconds(form Form, t Type) Encoding {
	return as(form).scaled(t.unit.exponent).scaled(t.unit.exponent - 9)
}

// Append appends the bytes that stand for a value, which is given as Arrow stores it, with a whole byte for a bool.
// The value must lie in the key's domain. Append allocates only to grow dst.
func (k *Key) Append(dst, stored []byte) []byte {
	e := &k.Encoding
	return append(k.appendForm(append(dst, e.Prefix...), stored), e.Suffix...)
}

func (k *Key) appendForm(dst []byte, c cell) []byte {
	switch e, t := &k.Encoding, &k.Type; e.Form {
	case AsInteger:
		return binary.LittleEndian.AppendUint64(dst, k.word(c))[:len(dst)+e.Size]
	case AsBigEndian:
		return appendBigEndian(dst, k.word(c), e.Size)
	case AsInt128:
		v := k.product(c)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, v.Lo), v.Hi)
	case AsShortest:
		return appendShortest(dst, k.product(c))
	case AsFloat32:
		if f := t.float(c); !math.IsNaN(f) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(math.Float64frombits(canonicalBits(f)))))
		}
		return binary.LittleEndian.AppendUint32(dst, CanonicalNaN32)
	case AsFloat64:
		return binary.LittleEndian.AppendUint64(dst, canonicalBits(t.float(c)))
	case AsJavaDouble:
		if math.IsNaN(t.float(c)) {
			return appendBigEndian(dst, CanonicalNaN, 8)
		}
		return appendBigEndian(dst, zeroExtend(c), 8)
	case AsUUIDText:
		for _, group := range [...][]byte{c[:4], c[4:6], c[6:8], c[8:10]} {
			dst = append(hex.AppendEncode(dst, group), '-')
		}
		return hex.AppendEncode(dst, c[10:])
	case AsCounted:
		return append(binary.LittleEndian.AppendUint64(dst, uint64(len(c))), c...)
	case AsEscaped:
		return appendEscaped(dst, c)
	case AsPackedInteger:
		return appendPacked(dst, k.product(c))
	case AsPackedDouble, AsPackedNumber:
		return appendPackedFloat(dst, t, c, e.Form == AsPackedNumber)
	case AsPackedDatetime:
		seconds, nanoseconds := k.seconds(c)
		return appendPackedDatetime(dst, seconds, nanoseconds, e.Minutes)
	case AsPackedDecimal:
		return appendPackedDecimal(dst, k.product(c), e.Scale)
	case AsFloatFields:
		return binary.LittleEndian.AppendUint64(dst, floatFields(t.float(c), t.Width))
	case AsNormalDecimal:
		return appendNormalDecimal(dst, k.product(c), e.Scale)
	case AsOrdinalDate:
		return appendOrdinalDate(dst, signExtend(c))
	case AsClock:
		return appendClock(dst, int64(k.word(c))/1e6, int64(k.word(c))%1e6*1e3)
	case AsDateAndClock:
		seconds, nanoseconds := k.seconds(c)
		days, seconds := floorDivide(seconds, secondsPerDay)
		return appendClock(appendOrdinalDate(dst, days), seconds, nanoseconds)
	default:
		return append(dst, c...)
	}
}

func (k *Key) product(c cell) Int128 {
	v, _ := k.Type.int128(c)
	return v.times(k.Encoding.Multiplier)
}

func (k *Key) word(c cell) uint64 {
	quotient, _ := floorDivide(int64(k.product(c).Lo), k.Encoding.Divisor)
	return uint64(quotient) ^ k.Encoding.Flip
}

func (k *Key) seconds(c cell) (seconds, nanoseconds int64) {
	seconds, units := floorDivide(signExtend(c), k.Encoding.Divisor)
	return seconds, units * int64(k.Encoding.Multiplier.Lo)
}

// appendBigEndian appends the low size bytes of word.
func appendBigEndian(dst []byte, word uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, word<<(64-8*size))[:len(dst)+size]
}

func appendShortest(dst []byte, v Int128) []byte {
	sign := uint64(int64(v.Hi) >> 63)
	if v.Hi == sign && (v.Lo^sign)>>63 == 0 {
		return appendBigEndian(dst, v.Lo, bits.Len64(v.Lo^sign)/8+1)
	}
	return appendBigEndian(appendBigEndian(dst, v.Hi, bits.Len64(v.Hi^sign)/8+1), v.Lo, 8)
}

func appendEscaped(dst, data []byte) []byte {
	for _, b := range data {
		if dst = append(dst, b); b == 0 {
			dst = append(dst, 0xFF)
		}
	}
	return dst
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
