package routing

import (
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/internal/scalar"
)

// appendPacked appends the shortest form of an integer from -2^63 up to 2^64.
func appendPacked(dst []byte, v scalar.Int128) []byte {
	if signed := int64(v.Lo); v == scalar.Int128Of(signed) && signed >= -32 && signed < 128 {
		return append(dst, byte(signed))
	}
	header, significant := byte(0xCC), v.Lo
	if v.Negative() {
		header, significant = 0xD0, ^v.Lo<<1
	}
	size := 1
	for size < 8 && significant>>(8*size) != 0 {
		header, size = header+1, 2*size
	}
	return appendBigEndian(append(dst, header), v.Lo, size)
}

func appendPackedFloat(dst []byte, t *scalar.Type, c scalar.Cell, wholeAsInteger bool) []byte {
	f := t.Float(c)
	switch whole := wholeAsInteger && f == math.Trunc(f); {
	case whole && f >= 0 && f < 0x1p64:
		return appendPacked(dst, scalar.Int128{Lo: uint64(f)})
	case whole && f < 0 && f >= -0x1p63:
		return appendPacked(dst, scalar.Int128Of(int64(f)))
	}
	double := math.Float64bits(f)
	if math.IsNaN(f) && t.Width == 4 { // processors differ in what widening keeps of a NaN
		double = scalar.ZeroExtend(c)>>31<<63 | scalar.CanonicalNaN | scalar.ZeroExtend(c)&0x7FFFFF<<29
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

func appendPackedDecimal(dst []byte, coefficient scalar.Int128, scale int) []byte {
	// The digits, two a byte, are written backwards from the sign.
	var room [20]byte
	at, low := len(room), byte(0xC)
	if coefficient.Negative() {
		low = 0xD
	}
	for rest, more := coefficient.Magnitude(), true; more; {
		var high byte
		rest, high = rest.LastDigit()
		at--
		room[at], more = high<<4|low, rest != scalar.Int128{}
		rest, low = rest.LastDigit()
	}

	var scaleRoom [9]byte
	packedScale := appendPacked(scaleRoom[:0], scalar.Int128Of(int64(scale)))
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
