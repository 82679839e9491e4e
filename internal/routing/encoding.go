package routing

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"

	"github.com/cleave-go/cleave/internal/scalar"
)

// Form is the shape of the bytes that stand for a value in a hash. Numbers are little-endian unless it says otherwise.
//
// A value's word is floor(value * Multiplier / Divisor) xor Flip, in 64-bit arithmetic. For a float it is its bits.
type Form uint8

// The forms. Fingerprints hold their values, which never change.
const (
	AsStored     Form = 0  // the value's own bytes
	AsInteger    Form = 1  // the low Size bytes of the word
	AsBigEndian  Form = 2  // the same, big-endian
	AsInt128     Form = 3  // value * Multiplier, modulo 2^128
	AsShortest   Form = 4  // the fewest big-endian bytes that hold the value in two's complement
	AsFloat32    Form = 5  // with one zero (+0.0) and one NaN ([CanonicalNaN32])
	AsFloat64    Form = 6  // widened, with one zero and one NaN ([CanonicalNaN])
	AsJavaDouble Form = 7  // big-endian, with one NaN and both zeros
	AsUUIDText   Form = 8  // 36 lower-case characters
	AsCounted    Form = 9  // the length as 8 bytes, and then the bytes
	AsEscaped    Form = 10 // the bytes, with FF after each 00

	// Tarantool's MessagePack.
	AsPackedInteger  Form = 11
	AsPackedDouble   Form = 12 // widened, its bits unchanged
	AsPackedNumber   Form = 13 // AsPackedInteger for a whole number that 64 bits hold, and otherwise AsPackedDouble
	AsPackedDatetime Form = 14 // Divisor units make a second, and each is Multiplier nanoseconds; Minutes is the UTC offset
	AsPackedDecimal  Form = 15 // value * Multiplier, at Scale

	// What Rust's Hash trait writes for RisingWave's scalars.
	AsFloatFields   Form = 16
	AsNormalDecimal Form = 17 // the value, at Scale
	AsOrdinalDate   Form = 18
	AsClock         Form = 19 // the word counts microseconds
	AsDateAndClock  Form = 20 // with Divisor and Multiplier as for AsPackedDatetime
)

// An Encoding turns a value that is not null into the bytes that are hashed.
type Encoding struct {
	Form           Form
	Prefix, Suffix string // at most 4 bytes each, around those of the form

	Size       int
	Divisor    int64
	Multiplier scalar.Int128
	Flip       uint64
	Scale      int
	Minutes    int
}

// As returns the encoding that gives a value a form without scaling it.
func As(form Form) Encoding {
	return Encoding{Form: form, Divisor: 1, Multiplier: scalar.Int128{Lo: 1}}
}

// Sized is [As] for the forms that have a size.
func Sized(form Form, size int) Encoding {
	e := As(form)
	e.Size = size
	return e
}

// Scaled makes e multiply by 10^exponent, which may be negative.
func (e Encoding) Scaled(exponent int) Encoding {
	if exponent < 0 {
		e.Divisor = scalar.PowerOfTen(-exponent).Int64()
	} else {
		e.Multiplier = scalar.WrapInt128(scalar.PowerOfTen(exponent))
	}
	return e
}

// Between gives e a prefix and a suffix.
func (e Encoding) Between(prefix, suffix string) Encoding {
	e.Prefix, e.Suffix = prefix, suffix
	return e
}

// InSeconds returns the encoding of a form that splits a timestamp of type t into seconds and nanoseconds.
func InSeconds(form Form, t scalar.Type) Encoding {
	return As(form).Scaled(t.Unit.Exponent).Scaled(t.Unit.Exponent - 9)
}

// Append appends the bytes that stand for a value, which is given as Arrow stores it, with a whole byte for a bool.
// The value must lie in the key's domain. Append allocates only to grow dst.
func (k *Key) Append(dst, stored []byte) []byte {
	e := &k.Encoding
	return append(k.appendForm(append(dst, e.Prefix...), stored), e.Suffix...)
}

func (k *Key) appendForm(dst []byte, c scalar.Cell) []byte {
	e, t := &k.Encoding, &k.Type
	switch e.Form {
	case AsInteger:
		return binary.LittleEndian.AppendUint64(dst, k.Word(c))[:len(dst)+e.Size]
	case AsBigEndian:
		return appendBigEndian(dst, k.Word(c), e.Size)
	case AsInt128:
		v := k.product(c)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, v.Lo), v.Hi)
	case AsShortest:
		return appendShortest(dst, k.product(c))
	case AsFloat32:
		if f := t.Float(c); !math.IsNaN(f) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(math.Float64frombits(scalar.CanonicalBits(f)))))
		}
		return binary.LittleEndian.AppendUint32(dst, scalar.CanonicalNaN32)
	case AsFloat64:
		return binary.LittleEndian.AppendUint64(dst, scalar.CanonicalBits(t.Float(c)))
	case AsJavaDouble:
		if math.IsNaN(t.Float(c)) {
			return appendBigEndian(dst, scalar.CanonicalNaN, 8)
		}
		return appendBigEndian(dst, scalar.ZeroExtend(c), 8)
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
		return binary.LittleEndian.AppendUint64(dst, floatFields(t.Float(c), t.Width))
	case AsNormalDecimal:
		return appendNormalDecimal(dst, k.product(c), e.Scale)
	case AsOrdinalDate:
		return appendOrdinalDate(dst, scalar.SignExtend(c))
	case AsClock:
		return appendClock(dst, int64(k.Word(c))/1e6, int64(k.Word(c))%1e6*1e3)
	case AsDateAndClock:
		seconds, nanoseconds := k.seconds(c)
		days, seconds := scalar.FloorDivide(seconds, scalar.SecondsPerDay)
		return appendClock(appendOrdinalDate(dst, days), seconds, nanoseconds)
	default:
		return append(dst, c...)
	}
}

func (k *Key) product(c scalar.Cell) scalar.Int128 {
	v, _ := k.Type.Int128(c)
	return v.Times(k.Encoding.Multiplier)
}

// Word returns the word of a value: see [Form].
func (k *Key) Word(c scalar.Cell) uint64 {
	quotient, _ := scalar.FloorDivide(int64(k.product(c).Lo), k.Encoding.Divisor)
	return uint64(quotient) ^ k.Encoding.Flip
}

func (k *Key) seconds(c scalar.Cell) (seconds, nanoseconds int64) {
	seconds, units := scalar.FloorDivide(scalar.SignExtend(c), k.Encoding.Divisor)
	return seconds, units * int64(k.Encoding.Multiplier.Lo)
}

// appendBigEndian appends the low size bytes of word.
func appendBigEndian(dst []byte, word uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, word<<(64-8*size))[:len(dst)+size]
}

func appendShortest(dst []byte, v scalar.Int128) []byte {
	sign := uint64(int64(v.Hi) >> 63)
	if v.Hi == sign && (v.Lo^sign)>>63 == 0 {
		return appendBigEndian(dst, v.Lo, bits.Len64(v.Lo^sign)/8+1)
	}
	return appendBigEndian(appendBigEndian(dst, v.Hi, bits.Len64(v.Hi^sign)/8+1), v.Lo, 8)
}

func appendEscaped(dst, data []byte) []byte {
	for _, b := range data {
		dst = append(dst, b)
		if b == 0 {
			dst = append(dst, 0xFF)
		}
	}
	return dst
}
