package distinct

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// Strings numbers byte strings, from 0.
type Strings struct {
	entries []entry  // by number, after one that matches nothing
	cells   []uint32 // a hash table of indices in entries
	long    []byte   // the strings that do not fit their entries
	rows    int
}

// An entry has a short string, and zeros after it. Of a long one it has the hash, and then the place in [Strings.long].
type entry struct {
	words [shortBytes / 8]uint64
	size  int
}

const shortBytes = 32

var (
	stringSeed = maphash.MakeSeed()
	// masks[n] keeps the first n bytes.
	masks = func() (masks [shortBytes + 1][shortBytes / 8]uint64) {
		for n := range masks {
			copy(mem.View[byte](masks[n][:]), bytes.Repeat([]byte{0xFF}, n))
		}
		return masks
	}()
)

// Reset forgets every string, ready for about so many rows.
func (s *Strings) Reset(rows int) {
	s.entries, s.long, s.rows = append(s.entries[:0], entry{size: -1}), s.long[:0], rows
	s.cells = cleared(s.cells, firstCells(rows))
}

// Len returns how many numbers have been given.
func (s *Strings) Len() int { return len(s.entries) - 1 }

// String returns the one that has a number. It lasts until the set changes.
func (s *Strings) String(number uint32) []byte {
	e := &s.entries[number+1]
	if e.size > shortBytes {
		return s.long[e.words[1]:][:e.size]
	}
	return mem.View[byte](e.words[:])[:e.size]
}

// Reserve returns a number that no string has, such as null's.
func (s *Strings) Reserve() uint32 {
	s.entries = append(s.entries, entry{size: -1})
	return uint32(s.Len() - 1)
}

// Number sets the number of each string between sound offsets, or unless most is 0 of its first so many bytes.
func (s *Strings) Number(numbers []uint32, offsets []int32, data []byte, most int) {
	if most == 0 {
		most = math.MaxInt
	}
	for i := 0; i < len(numbers); i++ {
		if i += s.inFirstCells(numbers[i:], offsets[i:], data, most); i < len(numbers) {
			value := data[offsets[i]:offsets[i+1]]
			numbers[i] = s.NumberOf(value[:min(len(value), most)])
		}
	}
}

// inFirstCells is [inWindow] for short strings that are not among the last of data.
//
//go:noinline
func (s *Strings) inFirstCells(numbers []uint32, offsets []int32, data []byte, most int) int {
	ends, start := offsets[1:][:len(numbers)], int(offsets[0])
	for i, end := range ends {
		size := min(int(end)-start, most)
		if uint(size) > shortBytes || start > len(data)-shortBytes {
			return i
		}
		from, mask := (*[shortBytes]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), start)), &masks[size]
		a, b := binary.LittleEndian.Uint64(from[:])&mask[0], binary.LittleEndian.Uint64(from[8:])&mask[1]
		c, d := binary.LittleEndian.Uint64(from[16:])&mask[2], binary.LittleEndian.Uint64(from[24:])&mask[3]
		index := s.cells[hashShort(a, b, c, d)&uint64(len(s.cells)-1)]
		if e := &s.entries[index]; e.size != size || (a^e.words[0])|(b^e.words[1])|(c^e.words[2])|(d^e.words[3]) != 0 {
			return i
		}
		numbers[i], start = index-1, int(end)
	}
	return len(numbers)
}

// hashShort leaves the size out. At most 33 strings differ in that alone.
func hashShort(a, b, c, d uint64) uint64 {
	return (fold(a^seeds[0], b^seeds[1]) + fold(c^seeds[2], d^seeds[3])) * goldenRatio >> 32
}

func (e *entry) hash() uint64 {
	if e.size > shortBytes {
		return e.words[0]
	}
	return hashShort(e.words[0], e.words[1], e.words[2], e.words[3])
}

// NumberOf returns the number of one string.
func (s *Strings) NumberOf(value []byte) uint32 {
	e, isLong := entry{size: len(value)}, len(value) > shortBytes
	if isLong {
		e.words[0], e.words[1] = maphash.Bytes(stringSeed, value), uint64(len(s.long))
	} else {
		copy(mem.View[byte](e.words[:]), value)
	}
	for at := e.hash(); ; at++ {
		cell := &s.cells[at&uint64(len(s.cells)-1)]
		switch met := &s.entries[*cell]; {
		case *cell == 0:
			if isLong {
				s.long = append(s.long, value...)
			}
			return s.add(cell, e)
		case met.size != e.size || met.words[0] != e.words[0]:
		case isLong && bytes.Equal(s.String(*cell-1), value), !isLong && met.words == e.words:
			return *cell - 1
		}
	}
}

func (s *Strings) add(vacant *uint32, e entry) uint32 {
	s.entries = append(s.entries, e)
	*vacant = uint32(s.Len())
	if isCrowded(len(s.cells), s.Len(), s.rows) {
		s.grow()
	}
	return uint32(s.Len() - 1)
}

func (s *Strings) grow() {
	s.cells = cleared(s.cells, cellsFor(s.Len()))
	mask := uint64(len(s.cells) - 1)
	for index := range s.entries {
		if e := &s.entries[index]; e.size >= 0 {
			at := e.hash()
			for s.cells[at&mask] != 0 {
				at++
			}
			s.cells[at&mask] = uint32(index)
		}
	}
}
