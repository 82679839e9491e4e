package kernel

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cleave-go/cleave/internal/layout"
)

// Sound is a quick form of layout.FirstBadOffset(offsets, size) < 0.
func (s *Set) Sound(offsets []int32, size int) bool {
	n := s.whole(len(offsets) - 1)
	if n > 0 && (offsets[0] < 0 || s.descents(offsets[:n], offsets[1:]) != 0 || int(offsets[n]) > size) {
		return false
	}
	return layout.FirstBadOffset(offsets[n:], size) < 0
}

// Shared is the bytes with which all of some sorted strings start.
type Shared struct {
	bytes, pattern []byte
}

// NewShared prepares bytes for [Set.Prefixes].
func NewShared(shared []byte) Shared {
	const chunk = 32
	s := Shared{bytes: shared, pattern: make([]byte, 2*(len(shared)+chunk))}
	for i, b := range shared {
		at := i + i&^(chunk-1)
		s.pattern[at], s.pattern[at+chunk] = b, 0xFF
	}
	return s
}

// Prefix returns the 8 bytes of a string after the shared ones, big-endian and padded with zeros. For a string that
// does not start with those, it is the least word or the greatest. It may read up to the string's capacity.
func (s Shared) Prefix(value []byte) uint64 {
	if !bytes.HasPrefix(value, s.bytes) {
		return uint64(-max(bytes.Compare(value, s.bytes), 0))
	}
	return leadingWord(value[len(s.bytes):])
}

func leadingWord(value []byte) (word uint64) {
	if cap(value) >= 8 {
		return binary.BigEndian.Uint64(value[:8]) &^ (math.MaxUint64 >> (8 * uint(len(value))))
	}
	for i, b := range value {
		word |= uint64(b) << (56 - 8*uint(i))
	}
	return word
}

// Prefixes sets the prefix of each of the strings between sound offsets. Room has an element for each, as scratch.
func (s *Set) Prefixes(words []uint64, room, offsets []int32, data []byte, shared Shared) {
	words, room = words[:len(offsets)-1], room[:len(offsets)-1]
	one := func(i int) { words[i] = shared.Prefix(data[offsets[i]:offsets[i+1]]) }
	n := 0
	if size := len(shared.bytes); size <= maxBytes/len(offsets) {
		n = wholeStrings(s, offsets, data, size+overread) // it reads the shared bytes of even a short string
	}
	if n > 0 {
		for _, stranger := range room[:s.prefixes(words[:n], room, offsets, data, shared.pattern, len(shared.bytes))] {
			one(int(stranger))
		}
	}
	for i := n; i < len(words); i++ {
		one(i)
	}
}
