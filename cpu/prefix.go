package cpu

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/scheme"
)

// prefixes returns words that, xored with bias, are the rows' prefixes as [scheme.Table] defines them. The bias lets
// 64-bit integers be searched where they lie.
func (b *keyBlock) prefixes(room []uint64, table *scheme.TableColumn) (prefixes []uint64, bias uint64) {
	room = room[:b.rows]
	switch class := b.Type.Class; {
	case class == scheme.Bytes || class == scheme.FixedBytes:
		b.stringPrefixes(room, table.Shared)
		return room, 0
	case b.Type.Wide():
		for i := range room {
			room[i] = uint64(clampedWord(b.bytes(i), table.Shift))
		}
		return room, signBit
	case class == scheme.Float:
		for i, double := range b.doubles(room) {
			room[i] = double ^ uint64(int64(double)>>63)>>1
		}
		return room, signBit
	case class == scheme.Signed:
		return b.integers(room), signBit
	default:
		return b.integers(room), 0
	}
}

func (b *keyBlock) stringPrefixes(room []uint64, shared []byte) {
	if b.loose == nil && len(shared) == 0 {
		values, offsets := b.values, b.offsets[:len(room)+1]
		for i := range room {
			room[i] = leadingWord(values[offsets[i]:], int(offsets[i+1]-offsets[i]))
		}
		return
	}
	for i := range room {
		room[i] = prefixAfter(b.bytes(i), shared)
	}
}

func prefixAfter(value, shared []byte) uint64 {
	if !bytes.HasPrefix(value, shared) {
		return uint64(-max(bytes.Compare(value, shared), 0)) // the least prefix or the greatest
	}
	rest := value[len(shared):]
	return leadingWord(rest[:cap(rest)], len(rest))
}

// leadingWord returns the first 8 of size bytes, big-endian and padded with zeros. It may read the rest of data.
func leadingWord(data []byte, size int) (word uint64) {
	if len(data) >= 8 {
		return binary.BigEndian.Uint64(data) &^ (math.MaxUint64 >> (8 * uint(size)))
	}
	for i, b := range data[:size] {
		word |= uint64(b) << (56 - 8*uint(i))
	}
	return word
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

func compareWideIntegers(a, b []byte) int {
	flip := uint64(signBit) // only the top word has a sign
	for i := len(a) - 8; i >= 0; i, flip = i-8, 0 {
		if x, y := binary.LittleEndian.Uint64(a[i:]), binary.LittleEndian.Uint64(b[i:]); x != y {
			return cmp.Compare(x^flip, y^flip)
		}
	}
	return 0
}
