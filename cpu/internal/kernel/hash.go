package kernel

import (
	"encoding/binary"
	"math/bits"
)

// hashing is the assembly that turns keys into ids.
type hashing struct {
	murmur3Words, murmur2Words, crcWords         wordsFunc[uint32]
	fnvWords                                     wordsFunc[uint64]
	murmur3Strings, sparkStrings, murmur2Strings stringsFunc[uint32]
	murmur3Packed                                func(hashes, seeds []uint32, words []uint64)

	bigEndian func(dst, words []uint64, flip, spare uint64)
	combine   func(hashes, before, added []uint32)
	scale     func(ids, hashes []uint32, n uint32)
	modulo    func(ids, hashes []uint32, keep, flip, n, reciprocal, excess, wrap uint32)
	modulo64  func(ids []uint32, hashes []uint64, n, reciprocal uint64)
}

type (
	wordsFunc[State any]   func(hashes, seeds []State, words []uint64, size int)
	stringsFunc[State any] func(hashes, seeds []State, offsets []int32, data []byte)
)

// A Hash is a hash function that runs over many values at once, each with a seed of its own. The hashes may be
// written over the seeds.
type Hash[State any] struct {
	// Of hashes one string.
	Of func(data []byte, seed State) State
	// Streams is whether hashing two strings in turn, the first's hash seeding the second, is hashing them joined.
	Streams bool

	set       *Set
	goWords   wordsFunc[State]
	words     wordsFunc[State] // like strings, it is nil if there is no assembly
	doubled   bool             // whether words takes twice as many rows at a time as the other kernels
	leastSize int              // that words takes
	strings   stringsFunc[State]
}

// Words hashes the low 1, 2, 4 or 8 bytes of each word.
func (f *Hash[State]) Words(hashes, seeds []State, words []uint64, size int) {
	hashes, seeds = hashes[:len(words)], seeds[:len(words)]
	n := f.set.whole(len(words))
	if f.doubled {
		n &^= f.set.lanes
	}
	if n > 0 && f.words != nil && size >= f.leastSize {
		f.words(hashes[:n], seeds, words, size)
		hashes, seeds, words = hashes[n:], seeds[n:], words[n:]
	}
	f.goWords(hashes, seeds, words, size)
}

// Strings hashes the strings between offsets, which [layout.FirstBadOffset] has passed.
func (f *Hash[State]) Strings(hashes, seeds []State, offsets []int32, data []byte) {
	hashes, seeds = hashes[:len(offsets)-1], seeds[:len(offsets)-1]
	n := 0
	if f.strings != nil {
		n = wholeStrings(f.set, offsets, data, overread)
		if n > 0 {
			f.strings(hashes[:n], seeds, offsets, data)
		}
	}
	for i := n; i < len(hashes); i++ {
		hashes[i] = f.Of(data[offsets[i]:offsets[i+1]], seeds[i])
	}
}

// lowBytes returns a mask of the low 0 to 8 bytes of a word.
func lowBytes(size int) uint64 { return 1<<(8*uint(size)) - 1 }

// tailOf reads fewer than 4 bytes as a number. It may read up to their capacity, which spares it a branch on each.
func tailOf(data []byte) (tail uint32) {
	if cap(data) >= 4 {
		return blockOf(data[:4]) & (1<<(8*len(data)&31) - 1)
	}
	for i, b := range data {
		tail |= uint32(b) << (8 * i & 31)
	}
	return tail
}

func blockOf(data []byte) uint32 { return binary.LittleEndian.Uint32(data) }

// BigEndian xors each word with flip, and reverses its low size bytes.
func (s *Set) BigEndian(dst, words []uint64, flip uint64, size int) {
	dst = dst[:len(words)]
	n, spare := s.whole(len(words)), uint64(64-8*size)
	if n > 0 {
		s.bigEndian(dst[:n], words, flip, spare)
	}
	for i := n; i < len(words); i++ {
		dst[i] = bits.ReverseBytes64((words[i] ^ flip) << (spare & 63))
	}
}

// Combine sets hashes[i] to Boost's hash_combine of before[i] and added[i].
func (s *Set) Combine(hashes, before, added []uint32) {
	before, added = before[:len(hashes)], added[:len(hashes)]
	n := s.whole(len(hashes))
	if n > 0 {
		s.combine(hashes[:n], before, added)
	}
	for i := n; i < len(hashes); i++ {
		a := before[i]
		hashes[i] = a ^ (added[i] + 0x9E3779B9 + a<<6 + a>>2)
	}
}
