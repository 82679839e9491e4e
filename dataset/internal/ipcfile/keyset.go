package ipcfile

import (
	"bytes"

	"github.com/cleave-go/cleave/internal/reshape"
)

// A keySet numbers distinct keys in the order in which they come. It takes less than half the memory of a map.
type keySet struct {
	keys  []byte
	ends  []int         // of each key
	table reshape.Table // at most half full
}

func (s *keySet) len() int { return len(s.ends) }

func (s *keySet) at(index int) []byte {
	if index == 0 {
		return s.keys[:s.ends[0]]
	}
	return s.keys[s.ends[index-1]:s.ends[index]]
}

func (s *keySet) cell(key []byte) *uint32 {
	return s.table.Cell(key, func(index int) bool { return bytes.Equal(s.at(index), key) })
}

// find returns the index of a key, or -1.
func (s *keySet) find(key []byte) int32 {
	if s.len() == 0 {
		return -1
	}
	return int32(*s.cell(key)) - 1
}

// add returns the index of a key, and whether it was there before.
func (s *keySet) add(key []byte) (index int32, known bool) {
	if 2*s.len() >= len(s.table) {
		s.table = make(reshape.Table, max(2*len(s.table), 16))
		for i := range s.len() {
			*s.cell(s.at(i)) = uint32(i + 1)
		}
	}
	cell := s.cell(key)
	if *cell != 0 {
		return int32(*cell) - 1, true
	}
	s.keys = append(s.keys, key...)
	s.ends = append(s.ends, len(s.keys))
	*cell = uint32(s.len())
	return int32(*cell) - 1, false
}
