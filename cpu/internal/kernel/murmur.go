package kernel

import "math/bits"

// Murmur3 returns MurmurHash3 (x86, 32 bits).
func (s *Set) Murmur3() Hash[uint32] {
	return Hash[uint32]{Of: murmur3, set: s, goWords: murmur3Words, words: s.murmur3Words, strings: s.murmur3Strings}
}

// Spark returns Spark's Murmur3, which differs in the tail. So its words must have 4 or 8 bytes.
func (s *Set) Spark() Hash[uint32] {
	f := s.Murmur3()
	f.Of, f.strings = spark, s.sparkStrings
	return f
}

func murmur3Words(hashes, seeds []uint32, words []uint64, size int) {
	hashes, seeds = hashes[:len(words)], seeds[:len(words)]
	if size == 8 {
		for i, word := range words {
			hashes[i] = avalanche(round(round(seeds[i], uint32(word)), uint32(word>>32)) ^ 8)
		}
		return
	}
	for i, word := range words {
		hashes[i] = MurmurStream{hash: seeds[i]}.put(word&lowBytes(size), size).Sum()
	}
}

func murmur3(data []byte, h uint32) uint32 {
	length := uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = round(h, blockOf(data))
	}
	return avalanche(h ^ scramble(tailOf(data)) ^ length)
}

func spark(data []byte, h uint32) uint32 {
	length := uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = round(h, blockOf(data))
	}
	for _, b := range data {
		h = round(h, uint32(int8(b)))
	}
	return avalanche(h ^ length)
}

// Murmur3Packed sets hashes[i] to the Murmur3 of words[i], an int64, in the shortest form that MessagePack has for it.
func (s *Set) Murmur3Packed(hashes, seeds []uint32, words []uint64) {
	hashes, seeds = hashes[:len(words)], seeds[:len(words)]
	n := s.whole(len(words))
	if n > 0 {
		s.murmur3Packed(hashes[:n], seeds, words)
	}
	for i := n; i < len(words); i++ {
		hashes[i] = MurmurStream{hash: seeds[i]}.Packed(words[i]).Sum()
	}
}

// A MurmurStream is a Murmur3 that has not been finished, so that more bytes can be joined to it.
type MurmurStream struct {
	hash, length uint32
	pending      uint32 // the last length mod 4 bytes
}

// NewMurmurStream returns a stream of no bytes.
func NewMurmurStream(seed uint32) MurmurStream { return MurmurStream{hash: seed} }

// JoinedMurmur3 returns Murmur3 as a function that streams.
func (s *Set) JoinedMurmur3() Hash[MurmurStream] {
	return Hash[MurmurStream]{
		Streams: true, set: s,
		Of: func(data []byte, m MurmurStream) MurmurStream {
			for ; len(data) >= 4; data = data[4:] {
				m = m.put(uint64(blockOf(data)), 4)
			}
			return m.put(uint64(tailOf(data)), len(data))
		},
		goWords: func(streams, seeds []MurmurStream, words []uint64, size int) {
			for i, word := range words {
				streams[i] = seeds[i].putWord(word&lowBytes(size), size)
			}
		},
	}
}

// put adds up to 4 bytes.
func (m MurmurStream) put(bytes uint64, count int) MurmurStream {
	held := m.length & 3
	bytes = bytes<<(8*held) | uint64(m.pending)
	if held+uint32(count) >= 4 {
		m.hash, bytes = round(m.hash, uint32(bytes)), bytes>>32
	}
	return MurmurStream{m.hash, m.length + uint32(count), uint32(bytes)}
}

// putWord adds up to 8.
func (m MurmurStream) putWord(bytes uint64, count int) MurmurStream {
	if count > 4 {
		m, bytes, count = m.put(uint64(uint32(bytes)), 4), bytes>>32, count-4
	}
	return m.put(bytes, count)
}

// Packed adds an int64 in the shortest form that MessagePack has for it.
func (m MurmurStream) Packed(word uint64) MurmurStream {
	if word+32 < 160 {
		return m.put(word&0xFF, 1)
	}
	sign := uint64(int64(word) >> 63)
	form := bits.Len(uint(bits.Len64((word^sign)<<(sign&1)|1)-1) / 8) // for 1, 2, 4 or 8 bytes
	size := 1 << form
	return m.put(0xCC+sign&4+uint64(form), 1).putWord(bits.ReverseBytes64(word<<(64-8*size)), size)
}

// Sum finishes the hash.
func (m MurmurStream) Sum() uint32 { return avalanche(m.hash ^ scramble(m.pending) ^ m.length) }

func scramble(word uint32) uint32 { return bits.RotateLeft32(word*0xCC9E2D51, 15) * 0x1B873593 }

func round(h, word uint32) uint32 { return bits.RotateLeft32(h^scramble(word), 13)*5 + 0xE6546B64 }

func avalanche(h uint32) uint32 {
	h = (h ^ h>>16) * 0x85EBCA6B
	h = (h ^ h>>13) * 0xC2B2AE35
	return h ^ h>>16
}

// Murmur2 returns MurmurHash2 (32 bits).
func (s *Set) Murmur2() Hash[uint32] {
	return Hash[uint32]{Of: murmur2, set: s, goWords: murmur2Words, words: s.murmur2Words, strings: s.murmur2Strings}
}

const murmur2Factor = 0x5BD1E995

func murmur2Words(hashes, seeds []uint32, words []uint64, size int) {
	for i, word := range words {
		switch h := seeds[i] ^ uint32(size); size {
		case 8:
			hashes[i] = avalanche2(round2(round2(h, uint32(word)), uint32(word>>32)))
		case 4:
			hashes[i] = avalanche2(round2(h, uint32(word)))
		default:
			hashes[i] = avalanche2((h ^ uint32(word&lowBytes(size))) * murmur2Factor)
		}
	}
}

func murmur2(data []byte, seed uint32) uint32 {
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = round2(h, blockOf(data))
	}
	if len(data) > 0 {
		h = (h ^ tailOf(data)) * murmur2Factor
	}
	return avalanche2(h)
}

func round2(h, block uint32) uint32 {
	block *= murmur2Factor
	return h*murmur2Factor ^ (block^block>>24)*murmur2Factor
}

func avalanche2(h uint32) uint32 {
	h = (h ^ h>>13) * murmur2Factor
	return h ^ h>>15
}
