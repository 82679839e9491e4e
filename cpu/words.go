package cpu

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// The methods here turn each row of a block into a word. The result is room, or the column's own memory where that needs
// no change.

// integers extends each integer to 64 bits, or keeps that many of it. Of a float it returns the bits.
func (b *keyBlock) integers(room []uint64) []uint64 {
	room = room[:b.rows]
	switch t := b.Type; {
	case t.Class == scalar.Null:
		clear(room)
	case t.Width == 8:
		return mem.View[uint64](b.values)[:b.rows]
	case t.Width > 8:
		for i := range room {
			room[i] = binary.LittleEndian.Uint64(b.values[i*t.Width:])
		}
	case t.Class == scalar.Signed:
		signExtenders[t.Width](room, b.values)
	default:
		zeroExtenders[t.Width](room, b.values)
	}
	return room
}

type widener func(dst []uint64, src []byte)

var (
	signExtenders = [...]widener{1: widenIntegers[int8], 2: widenIntegers[int16], 4: widenIntegers[int32]}
	zeroExtenders = [...]widener{1: widenIntegers[uint8], 2: widenIntegers[uint16], 4: widenIntegers[uint32]}
	floatWideners = [...]widener{2: widenHalves, 4: widenFloats[float32], 8: widenFloats[float64]}
)

func widenIntegers[T int8 | int16 | int32 | uint8 | uint16 | uint32](dst []uint64, src []byte) {
	for i, v := range mem.View[T](src)[:len(dst)] {
		dst[i] = uint64(v)
	}
}

// scaled returns floor(value * Multiplier / Divisor).
func (b *keyBlock) scaled(kernels *kernel.Set, room []uint64) []uint64 {
	words, room := b.integers(room), room[:b.rows]
	if multiplier := b.Encoding.Multiplier.Lo; multiplier != 1 {
		for i, word := range words {
			room[i] = word * multiplier
		}
		words = room
	}
	if divisor := uint64(b.Encoding.Divisor); divisor != 1 {
		kernels.FloorDivide(room, words, divisor)
		words = room
	}
	return words
}

// doubles returns [routing.AsFloat64].
func (b *keyBlock) doubles(room []uint64) []uint64 {
	floatWideners[b.Type.Width](room[:b.rows], b.values)
	return room[:b.rows]
}

// singles returns [routing.AsFloat32].
func (b *keyBlock) singles(room []uint64) []uint64 {
	for i, single := range mem.View[uint32](b.values)[:b.rows] {
		room[i] = canonical(uint64(single), 1<<31, 0xFF<<23, scalar.CanonicalNaN32)
	}
	return room[:b.rows]
}

// oneNaN returns doubles as they are, but for NaNs.
func (b *keyBlock) oneNaN(room []uint64) []uint64 {
	for i, double := range b.integers(room) {
		if double&^signBit > infinity {
			double = scalar.CanonicalNaN
		}
		room[i] = double
	}
	return room[:b.rows]
}

// int128s puts [routing.AsInt128] in room, in two words a row.
func (b *keyBlock) int128s(room []uint64) {
	m, width := b.Encoding.Multiplier, b.Type.Width
	for i := range b.rows {
		low := integerAt(b.values[i*width:], min(width, 8), 0)
		high := low >> 63
		if width > 8 {
			high = integerAt(b.values[i*width:], 8, 1)
		}
		carry, product := bits.Mul64(uint64(low), m.Lo)
		room[2*i], room[2*i+1] = product, carry+uint64(low)*m.Hi+uint64(high)*m.Lo
	}
}

func widenFloats[T float32 | float64](dst []uint64, src []byte) {
	for i, v := range mem.View[T](src)[:len(dst)] {
		dst[i] = canonical(math.Float64bits(float64(v)), signBit, infinity, scalar.CanonicalNaN)
	}
}

func widenHalves(dst []uint64, src []byte) {
	for i, v := range mem.View[uint16](src)[:len(dst)] {
		// In a double's fields, the half's exponent and fraction make its value over 2^1008, subnormals included.
		magnitude := uint64(v&0x7FFF) << 42
		if v&0x7C00 == 0x7C00 {
			magnitude |= infinity
		} else {
			magnitude = math.Float64bits(math.Float64frombits(magnitude) * 0x1p1008)
		}
		dst[i] = canonical(uint64(v>>15)<<63|magnitude, signBit, infinity, scalar.CanonicalNaN)
	}
}

const (
	signBit  = 1 << 63
	infinity = 0x7FF << 52
)

// canonical leaves a float one zero and one NaN.
func canonical(float, sign, infinity, nan uint64) uint64 {
	magnitude := float &^ sign
	if magnitude == 0 {
		float = 0
	}
	if magnitude > infinity {
		float = nan
	}
	return float
}

// prefixes returns words that, xored with bias, are the rows' prefixes as [routing.Table] defines them. The bias lets
// 64-bit integers be searched where they lie.
func (r *termRouter) prefixes(b *keyBlock, table *routing.TableColumn, shared kernel.Shared) (prefixes []uint64, bias uint64) {
	room := r.room.words[:b.rows]
	switch class := b.Type.Class; {
	case b.loose != nil:
		for i, value := range b.loose {
			room[i] = shared.Prefix(value)
		}
		return room, 0
	case class == scalar.Bytes || class == scalar.FixedBytes:
		r.kernels.Prefixes(room, r.room.offsets[:], b.offsets, b.values, shared)
		return room, 0
	case b.Type.Wide():
		for i := range room {
			room[i] = uint64(clampedWord(b.bytes(i), table.Shift))
		}
		return room, signBit
	case class == scalar.Float:
		for i, double := range b.doubles(room) {
			room[i] = double ^ uint64(int64(double)>>63)>>1
		}
		return room, signBit
	case class == scalar.Signed:
		return b.integers(room), signBit
	default:
		return b.integers(room), 0
	}
}

// clampedWord shifts a wide integer right by whole bytes, and clamps it.
func clampedWord(value []byte, shift int) int64 {
	word := int64(binary.LittleEndian.Uint64(value[shift:]))
	for _, b := range value[shift+8:] {
		if b != byte(word>>63) {
			return math.MaxInt64 ^ int64(int8(value[len(value)-1])>>7)
		}
	}
	return word
}

// putSortable writes a wide integer as bytes that sort as it does.
func putSortable(to, value []byte) {
	for i := 0; i < len(value); i += 8 {
		binary.BigEndian.PutUint64(to[i:], binary.LittleEndian.Uint64(value[len(value)-8-i:]))
	}
	to[0] ^= 0x80
}
