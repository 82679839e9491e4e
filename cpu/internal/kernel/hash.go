package kernel

import (
	"encoding/binary"
	"hash/crc32"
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

// CRC32 returns the IEEE CRC without its two inversions: seed it with all ones, and invert the result.
func (s *Set) CRC32() Hash[uint32] {
	return Hash[uint32]{Of: crc, Streams: true, set: s, goWords: crcWords, words: s.crcWords, leastSize: 4}
}

// crcTables[k] has the CRC of each byte with k zeros after it. Package crc32 is built for long inputs: a key would
// spend most of its time getting there.
var crcTables = func() (tables [4][256]uint32) {
	for k := range tables {
		for b := range tables[k] {
			tables[k][b] = ^crc32.Update(^uint32(b), crc32.IEEETable, make([]byte, k+1))
		}
	}
	return tables
}()

func crcBlock(x uint32) uint32 {
	return crcTables[3][byte(x)] ^ crcTables[2][byte(x>>8)] ^ crcTables[1][byte(x>>16)] ^ crcTables[0][x>>24]
}

func crcByte(h uint32, b byte) uint32 { return crcTables[0][byte(h)^b] ^ h>>8 }

func crc(data []byte, h uint32) uint32 {
	const long = 128 // from here on, carry-less multiplication wins
	if len(data) >= long {
		return ^crc32.Update(^h, crc32.IEEETable, data)
	}
	for ; len(data) >= 4; data = data[4:] {
		h = crcBlock(h ^ blockOf(data))
	}
	for _, b := range data {
		h = crcByte(h, b)
	}
	return h
}

func crcWords(hashes, seeds []uint32, words []uint64, size int) {
	for i, word := range words {
		h, left := seeds[i], size
		for ; left >= 4; left, word = left-4, word>>32 {
			h = crcBlock(h ^ uint32(word))
		}
		for ; left > 0; left, word = left-1, word>>8 {
			h = crcByte(h, byte(word))
		}
		hashes[i] = h
	}
}

// FNVBasis is the FNV-1a hash of no bytes, and so its first seed.
const FNVBasis = 0xCBF29CE484222325

const fnvPrime = 0x100000001B3

// FNV1a returns FNV-1a (64 bits).
func (s *Set) FNV1a() Hash[uint64] {
	return Hash[uint64]{Of: fnv, Streams: true, set: s, goWords: fnvWords, words: s.fnvWords, doubled: true}
}

func fnv(data []byte, h uint64) uint64 {
	for _, b := range data {
		h = (h ^ uint64(b)) * fnvPrime
	}
	return h
}

func fnvWords(hashes, seeds, words []uint64, size int) {
	for i, word := range words {
		h := seeds[i]
		for range size {
			h, word = (h^word&0xFF)*fnvPrime, word>>8
		}
		hashes[i] = h
	}
}

// RowIDBits returns the function that takes, from 8 bytes, as many bits below bit 22 as its seed says.
func (s *Set) RowIDBits() Hash[uint32] {
	of := func(word uint64, bits uint32) uint32 { return uint32(word) >> (22 - bits) & (1<<bits - 1) }
	return Hash[uint32]{
		set: s,
		Of:  func(data []byte, bits uint32) uint32 { return of(uint64(blockOf(data)), bits) },
		goWords: func(hashes, seeds []uint32, words []uint64, _ int) {
			for i, word := range words {
				hashes[i] = of(word, seeds[i])
			}
		},
	}
}
