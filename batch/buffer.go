package batch

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/internal/mem"
)

// A Buffer is a reference-counted span of bytes, with the methods Len, Retain and Release. On the host it is a
// *memory.Buffer. On a device it is part of a result, or comes from gpu.Wrap.
type Buffer = mem.Buffer

// Bytes returns the contents of a host buffer that may be nil.
func Bytes(b Buffer) []byte {
	if b == nil {
		return nil
	}
	return b.(*memory.Buffer).Bytes()
}

// Address returns the address of a device buffer, or 0 for nil.
func Address(b Buffer) uint64 {
	if b == nil {
		return 0
	}
	return b.(mem.DeviceBuffer).Address()
}

// NewBuffer returns a host buffer of size bytes, all of which the caller must write. Its padding is zero.
func NewBuffer(allocator memory.Allocator, size int) *memory.Buffer {
	if size == 0 {
		return memory.NewBufferBytes([]byte{})
	}
	var data []byte
	switch from := allocator.(type) {
	case interface{ CutBuffer(size int) *memory.Buffer }: // a slab
		return from.CutBuffer(size)
	case *Pool:
		data = from.allocateDirty(mem.Padded(size))
	default:
		data = allocator.Allocate(mem.Padded(size))
	}
	clear(data[size:])
	buffer := memory.NewBufferWithAllocator(data, allocator)
	buffer.ResizeNoShrink(size)
	return buffer
}
