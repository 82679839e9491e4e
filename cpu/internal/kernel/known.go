package kernel

// The loops here look values up among those that have been met. Each stops at the first that it does not find, for its
// caller to see to, and returns how many numbers it has set. A table of numbers holds 1 more than each, or 0 for none.

import (
	"encoding/binary"
	"math/rand/v2"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// InWindow looks words up in a table for those from first on.
func (s *Set) InWindow(numbers []uint32, words []uint64, window []uint32, first uint64) (found int) {
	words = words[:len(numbers)]
	if whole := s.whole(len(numbers)); whole > 0 {
		found = s.inWindow(numbers[:whole], words, window, first)
	}
	for ; found < len(numbers); found++ {
		at := words[found] - first
		if at >= uint64(len(window)) || window[at] == 0 {
			break
		}
		numbers[found] = window[at] - 1
	}
	return found
}

// QuotientsInWindow is [Set.InWindow] of what [Set.FloorDivide] gives, in one pass, so that the division's wait for memory
// hides the rest. It takes only whole vectors, and leaves the other rows to those two.
func (s *Set) QuotientsInWindow(numbers []uint32, words []uint64, window []uint32, first, divisor uint64) (found int) {
	whole := s.whole(len(numbers))
	if whole == 0 {
		return 0
	}
	reciprocal, shift := reciprocalOf(divisor)
	return s.quotientsInWindow(numbers[:whole], words[:whole], window, first, reciprocal, shift)
}

// InGrid looks up first*stride + second, which must lie in the table, and puts its number in the place of the first.
func (s *Set) InGrid(firsts, seconds, grid []uint32, stride uint32) (found int) {
	seconds = seconds[:len(firsts)]
	if whole := s.whole(len(firsts)); whole > 0 {
		found = s.inGrid(firsts[:whole], seconds, grid, stride)
	}
	for ; found < len(firsts); found++ {
		number := grid[firsts[found]*stride+seconds[found]]
		if number == 0 {
			break
		}
		firsts[found] = number - 1
	}
	return found
}

// ShortString is the most bytes of a string that a [Known] holds.
const ShortString = 32

// A Known is a string that has been met. It matches nothing if its size is negative or above [ShortString].
type Known struct {
	Words [ShortString / 8]uint64 // its bytes, and then zeros
	Size  int
}

// knownSeeds differ between processes, so that no input can be made to crowd a table. No result depends on them.
var knownSeeds = func() (seeds [8]uint32) {
	for i := range seeds {
		seeds[i] = rand.Uint32()
	}
	return seeds
}()

// Hash is NH, which suits vectors. It leaves the size out, since few strings differ in that alone.
func (k *Known) Hash() uint64 {
	product := func(i int) uint64 {
		return uint64(uint32(k.Words[i])+knownSeeds[2*i]) * uint64(uint32(k.Words[i]>>32)+knownSeeds[2*i+1])
	}
	return (product(0) + product(1) + product(2) + product(3)) * 0x9E3779B97F4A7C15 >> 32
}

// keepBytes[ShortString-n:] starts with a mask for the first n bytes.
var keepBytes = func() (masks [2 * ShortString]byte) {
	for i := range ShortString {
		masks[i] = 0xFF
	}
	return masks
}()

// KnownStrings looks up at most the first so many bytes of each string between sound offsets. It tries one cell of a hash
// table, whose size is a power of two, and which holds indices in known. It stops at the strings near the end of data.
func (s *Set) KnownStrings(numbers []uint32, offsets []int32, data []byte, cells []uint32, known []Known, most int) (found int) {
	if whole := wholeStrings(s, offsets[:len(numbers)+1], data, overread); whole > 0 {
		if found = s.knownStrings(numbers[:whole], offsets, data, cells, (*byte)(unsafe.Pointer(&known[0])), &knownSeeds, most); found < whole {
			return found
		}
	}
	for ; found < len(numbers); found++ {
		rest, k := data[offsets[found]:], Known{Size: min(int(offsets[found+1]-offsets[found]), most)}
		if k.Size > ShortString || len(rest) < ShortString {
			break
		}
		for i := range k.Words {
			k.Words[i] = binary.LittleEndian.Uint64(rest[8*i:]) & binary.LittleEndian.Uint64(keepBytes[ShortString-k.Size+8*i:])
		}
		index := cells[k.Hash()&uint64(len(cells)-1)]
		if known[index] != k {
			break
		}
		numbers[found] = index - 1
	}
	return found
}

// Bytes returns the memory of the words.
func (k *Known) Bytes() []byte { return mem.View[byte](k.Words[:]) }
