package kernel

import (
	"encoding/binary"
	"math/bits"
)

// MurmurWords sets hashes[i] to the MurmurHash3 (x86, 32 bits) of the 8 bytes of words[i] with seeds[i].
func (s *Set) MurmurWords(hashes, seeds []uint32, words []uint64) {
	hashes, seeds = hashes[:len(words)], seeds[:len(words)]
	n := s.whole(len(words))
	if n > 0 {
		s.murmurWords(hashes[:n], seeds, words)
	}
	for i := n; i < len(words); i++ {
		hashes[i] = avalanche(round(round(seeds[i], uint32(words[i])), uint32(words[i]>>32)) ^ 8)
	}
}

// MurmurBytes is [Set.MurmurWords] for the strings between offsets, which [FirstBadOffset] has passed.
func (s *Set) MurmurBytes(hashes, seeds []uint32, offsets []int32, data []byte) {
	hashes, seeds = hashes[:len(offsets)-1], seeds[:len(offsets)-1]
	n := wholeStrings(s, offsets, data)
	if n > 0 {
		s.murmurBytes(hashes[:n], seeds, offsets, data)
	}
	for i := n; i < len(hashes); i++ {
		hashes[i] = Murmur(data[offsets[i]:offsets[i+1]], seeds[i])
	}
}

// Murmur hashes one string.
func Murmur(data []byte, seed uint32) uint32 {
	h, length := seed, uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = round(h, binary.LittleEndian.Uint32(data))
	}
	var tail uint32
	for i, b := range data {
		tail |= uint32(b) << (8 * i)
	}
	return avalanche(h ^ scramble(tail) ^ length)
}

// Reduce sets ids[i] to the high half of hashes[i] * n.
func (s *Set) Reduce(ids, hashes []uint32, n uint32) {
	hashes = hashes[:len(ids)]
	whole := s.whole(len(ids))
	if whole > 0 {
		s.reduce(ids[:whole], hashes, n)
	}
	for i := whole; i < len(ids); i++ {
		ids[i], _ = bits.Mul32(hashes[i], n)
	}
}

func scramble(word uint32) uint32 { return bits.RotateLeft32(word*0xCC9E2D51, 15) * 0x1B873593 }

func round(h, word uint32) uint32 { return bits.RotateLeft32(h^scramble(word), 13)*5 + 0xE6546B64 }

func avalanche(h uint32) uint32 {
	h = (h ^ h>>16) * 0x85EBCA6B
	h = (h ^ h>>13) * 0xC2B2AE35
	return h ^ h>>16
}
