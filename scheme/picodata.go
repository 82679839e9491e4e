package scheme

import (
	"encoding/binary"
	"fmt"
	"math"
)

// PicodataOptions say how the rows reach a Picodata cluster, where that changes their buckets. The zero value is
// release 26.1.1 or later, decimals sent as text, and timestamps sent in UTC.
type PicodataOptions struct {
	// LegacyDoubles hashes a whole double as a double, as releases up to 25.5 did, and not as an integer.
	LegacyDoubles bool `json:"legacy_doubles,omitempty"`
	// BinaryDecimals is for decimals sent in the binary format, which multiplies out a negative scale. Past 28 digits
	// it rounds, so a longer value is an error.
	BinaryDecimals bool `json:"binary_decimals,omitempty"`
	// OffsetMinutes has, by column, the UTC offset with which timestamps are written as text. It is hashed too.
	OffsetMinutes map[string]int `json:"offset_minutes,omitempty"`
}

func (o *PicodataOptions) isZero() bool {
	return !o.LegacyDoubles && !o.BinaryDecimals && len(o.OffsetMinutes) == 0
}

const binaryDecimalDigits = 28

func encodePicodata(h *Hash, k *Key) bool {
	switch t := k.Type; t.family {
	case boolFamily:
		k.Encoding = sized(AsInteger, 1)
		k.Encoding.Flip = 0xC2
	case integerFamily:
		k.encodeInt64(as(AsPackedInteger))
	case floatFamily:
		if k.Encoding = as(AsPackedNumber); h.Picodata.LegacyDoubles {
			k.Encoding = as(AsPackedDouble)
		}
		return t.Width > 2
	case timestampFamily:
		k.Encoding = inSeconds(AsPackedDatetime, t)
		k.Encoding.Minutes = h.Picodata.OffsetMinutes[k.Name]
		return t.zoned
	case decimalFamily:
		return k.encodePackedDecimal(h.Picodata.BinaryDecimals)
	case binaryFamily:
		k.Encoding.Prefix = "\xD8\x02"
		return t.uuid
	default:
		return t.family == textFamily
	}
	return true
}

func (k *Key) encodePackedDecimal(binaryFormat bool) bool {
	digits, scale := maxDigits, k.Type.scale()
	zeros := max(-scale, 0)
	k.Encoding = as(AsPackedDecimal)
	if binaryFormat {
		digits, scale, k.Encoding = binaryDecimalDigits, scale+zeros, k.Encoding.scaled(zeros)
	}
	k.Encoding.Scale = scale
	k.limitMagnitude(powerOfTen(max(digits-zeros, 0)), fmt.Sprintf("it has more than %d digits", digits))
	return scale <= digits && zeros < digits && k.Type.precision <= maxDigits
}

// appendPacked appends the shortest form of an integer from -2^63 up to 2^64.
func appendPacked(dst []byte, v Int128) []byte {
	if signed := int64(v.Lo); v == int128Of(signed) && signed >= -32 && signed < 128 {
		return append(dst, byte(signed))
	}
	header, significant := byte(0xCC), v.Lo
	if v.negative() {
		header, significant = 0xD0, ^v.Lo<<1
	}
	size := 1
	for size < 8 && significant>>(8*size) != 0 {
		header, size = header+1, 2*size
	}
	return appendBigEndian(append(dst, header), v.Lo, size)
}

func appendPackedFloat(dst []byte, t *Type, c cell, wholeAsInteger bool) []byte {
	f := t.float(c)
	switch whole := wholeAsInteger && f == math.Trunc(f); {
	case whole && f >= 0 && f < 0x1p64:
		return appendPacked(dst, Int128{Lo: uint64(f)})
	case whole && f < 0 && f >= -0x1p63:
		return appendPacked(dst, int128Of(int64(f)))
	}
	double := math.Float64bits(f)
	if math.IsNaN(f) && t.Width == 4 { // processors differ in what widening keeps of a NaN
		double = zeroExtend(c)>>31<<63 | CanonicalNaN | zeroExtend(c)&0x7FFFFF<<29
	}
	return appendBigEndian(append(dst, 0xCB), double, 8)
}

func appendPackedDatetime(dst []byte, seconds, nanoseconds int64, minutes int) []byte {
	rest := uint64(nanoseconds) | uint64(uint16(minutes))<<32
	if rest == 0 {
		return binary.LittleEndian.AppendUint64(append(dst, 0xD7, 4), uint64(seconds))
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(dst, 0xD8, 4), uint64(seconds)), rest)
}

func appendPackedDecimal(dst []byte, coefficient Int128, scale int) []byte {
	// The digits, two a byte, are written backwards from the sign.
	var room [20]byte
	at, low := len(room), byte(0xC)
	if coefficient.negative() {
		low = 0xD
	}
	for rest, more := coefficient.magnitude(), true; more; {
		var high byte
		rest, high = rest.lastDigit()
		at--
		room[at], more = high<<4|low, rest != Int128{}
		rest, low = rest.lastDigit()
	}

	var scaleRoom [9]byte
	packedScale := appendPacked(scaleRoom[:0], int128Of(int64(scale)))
	size := len(packedScale) + len(room) - at
	if header := fixedExtensions[min(size, 17)]; header != 0 {
		dst = append(dst, header, 1)
	} else {
		dst = append(dst, 0xC7, byte(size), 1)
	}
	return append(append(dst, packedScale...), room[at:]...)
}

// fixedExtensions has the header of each payload size that has one of its own.
var fixedExtensions = [18]byte{2: 0xD5, 4: 0xD6, 8: 0xD7, 16: 0xD8}
