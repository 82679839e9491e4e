package routing

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/scalar"
)

// ValueTerm returns the term that goes by a key's own value or, unless width is 0, by Iceberg's truncation of it. The key
// is not nested. A decimal must lie within 128 bits.
func ValueTerm(key Key, width int) *Term {
	key.Encoding = As(AsStored)
	t := &Term{Kind: ByValue, Keys: []Key{key}, Width: width, Result: key.ValueType()}
	switch { // a truncation may lie below the least value of a narrow type
	case width == 0:
	case key.Type.Family == scalar.DecimalFamily:
		t.Result = &arrow.Decimal128Type{Precision: int32(key.Type.Precision), Scale: int32(key.Type.Scale())}
	case key.Type.Class == scalar.Signed && key.Type.Width < 4:
		t.Result = arrow.PrimitiveTypes.Int32
	}
	return t
}

// ValueType returns the type of the key's values, behind any encoding, and behind any extension but uuid.
func (k *Key) ValueType() arrow.DataType {
	values := arrowtype.Values(k.DataType)
	if k.Type.UUID {
		return arrowtype.Extension(scalar.UUIDExtension, "", values)
	}
	return values
}

// AppendValue appends what a ByValue term makes of a key that is given as for [Key.Append]. Two rows share a partition
// just if those bytes are equal, and labels are made of them, so they never change:
//
//	text, binary   the bytes
//	decimal        the stored integer, in 16 bytes
//	float          the bits of a float64, with one NaN and both zeros, as Iceberg compares them
//	any other      the stored integer, in 8 bytes
func (t *Term) AppendValue(dst, stored []byte) []byte {
	switch kt := &t.Keys[0].Type; {
	case kt.IsBytes():
		return append(dst, t.Cut(stored)...)
	case kt.Family == scalar.DecimalFamily:
		v, _ := kt.Int128(stored)
		v = t.TruncateDecimal(v)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, v.Lo), v.Hi)
	case kt.Class != scalar.Float:
		return binary.LittleEndian.AppendUint64(dst, t.TruncateWord(kt.Word(stored)))
	case math.IsNaN(kt.Float(stored)):
		return binary.LittleEndian.AppendUint64(dst, scalar.CanonicalNaN)
	default:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(kt.Float(stored)))
	}
}

// Cut returns the start of a string that the term keeps: so many bytes, or of text so many code points. Every byte that
// does not continue a code point starts one, whether or not the text is valid.
func (t *Term) Cut(value []byte) []byte {
	switch {
	case t.Width == 0 || len(value) <= t.Width:
		return value
	case t.Keys[0].Type.Family != scalar.TextFamily:
		return value[:t.Width]
	}
	left := t.Width
	for i, b := range value {
		if !utf8.RuneStart(b) {
			continue
		}
		if left == 0 {
			return value[:i]
		}
		left--
	}
	return value
}

// TruncateWord rounds an integer down to a multiple of the term's width.
func (t *Term) TruncateWord(word uint64) uint64 {
	kt := &t.Keys[0].Type
	switch {
	case t.Width == 0:
		return word
	case kt.Class == scalar.Unsigned:
		return word - word%uint64(t.Width)
	}
	_, remainder := scalar.FloorDivide(int64(word), int64(t.Width))
	return t.Wrap(word - uint64(remainder))
}

// Wrap makes a truncation that lies below the least int32 wrap around, as one below the least int64 does, and as in Iceberg's
// own libraries. What results is then no multiple of the width, and so is the truncation of nothing else.
func (t *Term) Wrap(word uint64) uint64 {
	if kt := &t.Keys[0].Type; kt.Width == 4 && kt.Class == scalar.Signed {
		return uint64(int32(word))
	}
	return word
}

// TruncateDecimal rounds a stored integer down to a multiple of the term's width.
func (t *Term) TruncateDecimal(v scalar.Int128) scalar.Int128 {
	if t.Width == 0 {
		return v
	}
	magnitude := v.Magnitude()
	remainder := bits.Rem64(magnitude.Hi, magnitude.Lo, uint64(t.Width))
	if v.Negative() && remainder != 0 {
		remainder = uint64(t.Width) - remainder
	}
	low, borrow := bits.Sub64(v.Lo, remainder, 0)
	return scalar.Int128{Lo: low, Hi: v.Hi - borrow}
}
