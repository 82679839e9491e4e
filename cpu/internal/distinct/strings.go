package distinct

import (
	"bytes"
	"hash/maphash"
	"math"

	"github.com/cleave-go/cleave/cpu/internal/kernel"
)

// Strings numbers byte strings, from 0.
type Strings struct {
	kernels *kernel.Set
	rows    int
	// known is by number, after one that matches nothing. The words of a long string are its hash, and its place in long.
	known []kernel.Known
	cells []uint32 // a hash table of indices in known
	long  []byte
}

var stringSeed = maphash.MakeSeed()

// Reset forgets every string, ready for about so many rows.
func (s *Strings) Reset(kernels *kernel.Set, rows int) {
	s.kernels, s.rows = kernels, rows
	s.known, s.cells, s.long = append(s.known[:0], kernel.Known{Size: -1}), cleared(s.cells, firstCells(rows)), s.long[:0]
}

// Len returns how many numbers have been given.
func (s *Strings) Len() int { return len(s.known) - 1 }

// String returns the one that has a number. It lasts until the set changes.
func (s *Strings) String(number uint32) []byte {
	k := &s.known[number+1]
	if k.Size > kernel.ShortString {
		return s.long[k.Words[1]:][:k.Size]
	}
	return k.Bytes()[:k.Size]
}

// Reserve returns a number that no string has, such as null's.
func (s *Strings) Reserve() uint32 {
	s.known = append(s.known, kernel.Known{Size: -1})
	return uint32(s.Len() - 1)
}

// Number sets the number of each string between sound offsets, or unless most is 0 of its first so many bytes.
func (s *Strings) Number(numbers []uint32, offsets []int32, data []byte, most int) {
	if most == 0 {
		most = math.MaxInt32
	}
	for i := 0; i < len(numbers); i++ {
		if min(int(offsets[i+1]-offsets[i]), most) <= kernel.ShortString {
			// A stretch at a time, since the kernel first finds how far it may read.
			end := min(i+stretchRows, len(numbers))
			if i += s.kernels.KnownStrings(numbers[i:end], offsets[i:], data, s.cells, s.known, most); i == len(numbers) {
				return
			}
		}
		value := data[offsets[i]:offsets[i+1]]
		numbers[i] = s.NumberOf(value[:min(len(value), most)])
	}
}

const stretchRows = 256

// NumberOf returns the number of one string.
func (s *Strings) NumberOf(value []byte) uint32 {
	k, mask := kernel.Known{Size: len(value)}, uint64(len(s.cells)-1)
	if len(value) <= kernel.ShortString {
		copy(k.Bytes(), value)
		for at := k.Hash(); ; at++ {
			switch index := s.cells[at&mask]; {
			case index == 0:
				return s.add(at&mask, k)
			case s.known[index] == k:
				return index - 1
			}
		}
	}
	hash := maphash.Bytes(stringSeed, value)
	for at := hash; ; at++ {
		switch index := s.cells[at&mask]; {
		case index == 0:
			k.Words[0], k.Words[1] = hash, uint64(len(s.long))
			s.long = append(s.long, value...)
			return s.add(at&mask, k)
		case s.known[index].Words[0] == hash && s.known[index].Size == k.Size && bytes.Equal(s.String(index-1), value):
			return index - 1
		}
	}
}

func (s *Strings) add(cell uint64, k kernel.Known) uint32 {
	s.known = append(s.known, k)
	s.cells[cell] = uint32(s.Len())
	if isCrowded(len(s.cells), s.Len(), s.rows) {
		s.grow()
	}
	return uint32(s.Len() - 1)
}

func (s *Strings) grow() {
	s.cells = cleared(s.cells, cellsFor(s.Len()))
	mask := uint64(len(s.cells) - 1)
	for index := range s.known {
		k := &s.known[index]
		at := k.Words[0]
		switch {
		case k.Size < 0:
			continue
		case k.Size <= kernel.ShortString:
			at = k.Hash()
		}
		for s.cells[at&mask] != 0 {
			at++
		}
		s.cells[at&mask] = uint32(index)
	}
}
