package kernel

import "hash/crc32"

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
