package cpu

import (
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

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
