// Package slab cuts the buffers of one batch from a few allocations. A pool gives each allocation a page and takes a
// lock for it, which costs a batch of many short columns more than its rows do.
package slab

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

// Pays reports whether a batch of so many bytes in so many buffers is better cut from a slab.
func Pays(bytes, buffers int) bool { return buffers >= 16 && bytes/buffers < 32<<10 }

// A Slab is an allocator whose buffers from [batch.NewBuffer] are slices of blocks, which they keep alive. It is not safe
// for concurrent use.
type Slab struct {
	memory.Allocator                // of the blocks
	size             int            // of a block
	open             *memory.Buffer // the one that is being cut
	used             int            // of that
}

// New returns a slab for about so many bytes in so many buffers.
func New(allocator memory.Allocator, bytes, buffers int) *Slab {
	return &Slab{Allocator: allocator, size: mem.SizeClass((bytes+buffers*mem.Alignment)/8 + 1)}
}

// CutBuffer is what [batch.NewBuffer] calls.
func (s *Slab) CutBuffer(size int) *memory.Buffer {
	padded := mem.Padded(size)
	if padded > s.size/4 {
		return batch.NewBuffer(s.Allocator, size)
	}
	if s.open == nil || s.used+padded > s.size {
		s.Release()
		s.open, s.used = batch.NewBuffer(s.Allocator, s.size), 0
	}
	at := s.used
	s.used += padded
	clear(s.open.Bytes()[at+size : s.used])
	return memory.SliceBuffer(s.open, at, size)
}

// Release gives up the slab's own reference.
func (s *Slab) Release() {
	if s.open != nil {
		s.open.Release()
		s.open = nil
	}
}
