// Package distinct numbers values from 0, in the order in which it meets them. It compares the values themselves, so two
// have one number just if they are equal.
package distinct

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// A Pair is a value of 128 bits.
type Pair struct{ Lo, Hi uint64 }

// A Set numbers either pairs or strings. A word is the pair that has it as Lo. Reset it before its first use.
type Set struct {
	cells []cell // a hash table with open addressing
	pairs []Pair // by number
	long  []byte // the strings that fit no pair, each after its length
	// The pair of such a string has a hash of it, and longMark plus where it lies in long.
}

type cell struct {
	Pair
	number uint32 // plus 1, so that 0 is an empty cell
}

const (
	leastCells = 64
	// Up to roomyCells, a table is kept so empty that few values lie beyond their first cell: a miss there is a mispredicted
	// branch. A larger one misses the cache anyway.
	roomyCells, cellsPerValue = 1 << 15, 16

	// A string of up to mostShort bytes is a pair, with its length in the last byte.
	mostShort = 15
	longMark  = 0xFF << 56
)

// The seeds differ between processes, so that no input can be made to crowd a table. No result depends on them.
var (
	seeds      = Pair{rand.Uint64(), rand.Uint64()}
	stringSeed = maphash.MakeSeed()
)

func (p Pair) hash() uint64 {
	hi, lo := bits.Mul64(p.Lo^seeds.Lo, p.Hi^seeds.Hi)
	return (hi ^ lo) * 0x9E3779B97F4A7C15 >> 32
}

// Reset forgets every value, but keeps the memory.
func (s *Set) Reset() {
	s.pairs, s.long = s.pairs[:0], s.long[:0]
	s.resize(leastCells)
}

func (s *Set) resize(cells int) {
	if cap(s.cells) < cells {
		s.cells = make([]cell, cells)
		return
	}
	s.cells = s.cells[:cells]
	clear(s.cells)
}

// Len returns how many numbers have been given.
func (s *Set) Len() int { return len(s.pairs) }

// Pair returns the pair that has a number.
func (s *Set) Pair(number uint32) Pair { return s.pairs[number] }

// String returns the string that has a number. It may lie in room.
func (s *Set) String(number uint32, room *[16]byte) []byte {
	p := s.pairs[number]
	if p.Hi >= longMark {
		return s.longAt(p)
	}
	binary.LittleEndian.PutUint64(room[:], p.Lo)
	binary.LittleEndian.PutUint64(room[8:], p.Hi)
	return room[:room[mostShort]]
}

func (s *Set) longAt(p Pair) []byte {
	at := s.long[p.Hi-longMark:]
	return at[8:][:binary.LittleEndian.Uint64(at)]
}

// Reserve returns a number that no value has, such as null's.
func (s *Set) Reserve() uint32 {
	s.pairs = append(s.pairs, Pair{})
	return uint32(len(s.pairs) - 1)
}

// OfPair returns the number of a pair.
func (s *Set) OfPair(p Pair) uint32 {
	for at := p.hash(); ; at++ {
		switch c := &s.cells[at&uint64(len(s.cells)-1)]; {
		case c.number == 0:
			return s.add(c, p)
		case c.Pair == p:
			return c.number - 1
		}
	}
}

// OfString returns the number of a string.
func (s *Set) OfString(value []byte) uint32 {
	if len(value) <= mostShort {
		var room [16]byte
		copy(room[:], value)
		room[mostShort] = byte(len(value))
		return s.OfPair(Pair{binary.LittleEndian.Uint64(room[:]), binary.LittleEndian.Uint64(room[8:])})
	}
	hash := maphash.Bytes(stringSeed, value)
	for at := hash; ; at++ {
		switch c := &s.cells[at&uint64(len(s.cells)-1)]; {
		case c.number == 0:
			p := Pair{hash, longMark + uint64(len(s.long))}
			s.long = append(binary.LittleEndian.AppendUint64(s.long, uint64(len(value))), value...)
			return s.add(c, p)
		case c.Lo == hash && c.Hi >= longMark && bytes.Equal(s.longAt(c.Pair), value):
			return c.number - 1
		}
	}
}

func (s *Set) add(empty *cell, p Pair) uint32 {
	s.pairs = append(s.pairs, p)
	count := len(s.pairs)
	*empty = cell{p, uint32(count)}
	if cells := len(s.cells); 2*count > cells || cells < roomyCells && cellsPerValue*count > cells {
		s.grow()
	}
	return uint32(count - 1)
}

func (s *Set) grow() {
	old := append([]cell(nil), s.cells...)
	s.resize(2 * len(old))
	for _, c := range old {
		if c.number == 0 {
			continue
		}
		at := c.hash()
		if len(s.long) > 0 && c.Hi >= longMark {
			at = c.Lo
		}
		for s.cells[at&uint64(len(s.cells)-1)].number != 0 {
			at++
		}
		s.cells[at&uint64(len(s.cells)-1)] = c
	}
}

// Words sets the number of each word.
func (s *Set) Words(numbers []uint32, words []uint64) {
	for i, word := range words {
		numbers[i] = s.OfPair(Pair{Lo: word})
	}
}
