// Package slab cuts the buffers of one batch from a few allocations. A pool gives each allocation a page and takes a
// lock for it, which costs a batch of many short columns more than its rows do.
package slab

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/mem"
)

// Pays reports whether a batch of so many bytes in so many buffers is better cut from a slab.
func Pays(bytes, buffers int) bool { return buffers >= 16 && bytes/buffers < 32<<10 }

// A Slab holds its allocations until it is released. It is not safe for concurrent use.
//
// As a [memory.Allocator] it is for [batch.NewBuffer] alone, since it clears nothing.
type Slab struct {
	allocator memory.Allocator
	size      int // of a block, unless it is one large buffer's
	blocks    []*memory.Buffer
	open      *memory.Buffer // the one that is being cut
	used      int            // of that
}

// New returns a slab for about so many bytes in so many buffers.
func New(allocator memory.Allocator, bytes, buffers int) *Slab {
	return &Slab{allocator: allocator, size: mem.SizeClass((bytes+buffers*mem.Alignment)/8 + 1)}
}

// Cut is [batch.NewBuffer]. The buffer keeps its block alive.
func (s *Slab) Cut(size int) *memory.Buffer {
	if size == 0 {
		return batch.NewBuffer(s, 0)
	}
	block, at := s.place(mem.Padded(size))
	clear(block.Bytes()[at+size : at+mem.Padded(size)])
	return memory.SliceBuffer(block, at, size)
}

// Allocate returns memory that lasts as long as the slab, or as a batch that it has adopted.
func (s *Slab) Allocate(size int) []byte {
	block, at := s.place(size)
	return block.Bytes()[at : at+size : at+size]
}

func (s *Slab) place(size int) (block *memory.Buffer, at int) {
	if size > s.size/4 {
		return s.newBlock(size), 0
	}
	if s.open == nil || s.used+size > s.size {
		s.open, s.used = s.newBlock(s.size), 0
	}
	s.used += size
	return s.open, s.used - size
}

func (s *Slab) newBlock(size int) *memory.Buffer {
	block := batch.NewBuffer(s.allocator, size)
	s.blocks = append(s.blocks, block)
	return block
}

// Reallocate is never needed.
func (*Slab) Reallocate(int, []byte) []byte { panic("slab: a buffer cannot grow") }

// Free does nothing.
func (*Slab) Free([]byte) {}

// Adopt makes those buffers of a host batch that came from Allocate keep their blocks alive.
func (s *Slab) Adopt(b *batch.Batch) {
	address := func(b batch.Buffer) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(batch.Bytes(b)))) }
	for i := range b.Columns {
		b.Columns[i].EachBuffer(func(field *batch.Buffer) {
			for _, block := range s.blocks {
				if at, own := address(*field)-address(block), *field; at < uintptr(block.Len()) {
					*field = memory.SliceBuffer(block, int(at), own.Len())
					own.Release()
					return
				}
			}
		})
	}
}

// Release gives up the slab's own references.
func (s *Slab) Release() {
	for _, block := range s.blocks {
		block.Release()
	}
	s.blocks, s.open = nil, nil
}
