// Package mem is the memory beneath a batch: buffers on the host or a device, and pages from outside the Go heap.
package mem

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Buffer is a reference-counted span of bytes: a *memory.Buffer on the host, and otherwise a [DeviceBuffer].
type Buffer interface {
	Len() int
	Retain()
	Release()
}

// A DeviceBuffer is a [Buffer] in the memory of a device.
type DeviceBuffer interface {
	Buffer
	Address() uint64
}

// Len returns the size of a buffer that may be nil.
func Len(b Buffer) int {
	if b == nil {
		return 0
	}
	return b.Len()
}

// Drop releases the buffer in a field, if there is one, and empties the field.
func Drop(field *Buffer) {
	if *field != nil {
		(*field).Release()
		*field = nil
	}
}

// Retained returns another reference to a buffer that may be nil.
func Retained(b Buffer) Buffer {
	if b != nil {
		b.Retain()
	}
	return b
}

// ReleaseAll releases each of a list.
func ReleaseAll[T interface{ Release() }](list []T) {
	for _, item := range list {
		item.Release()
	}
}

// Slice returns size bytes of a buffer, from an offset, without copying them. Release it as well as b.
func Slice(b Buffer, offset, size int) Buffer {
	if host, ok := b.(*memory.Buffer); ok {
		return memory.SliceBuffer(host, offset, size)
	}
	b.Retain()
	return &deviceSlice{b.(DeviceBuffer), offset, size}
}

// Whole returns the buffer of which b is a slice, or else b itself.
func Whole(b Buffer) Buffer {
	if slice, ok := b.(*deviceSlice); ok {
		return Whole(slice.DeviceBuffer)
	}
	if host, ok := b.(*memory.Buffer); ok && host.Parent() != nil {
		return Whole(host.Parent())
	}
	return b
}

// A deviceSlice shares the reference count of the whole.
type deviceSlice struct {
	DeviceBuffer
	offset, size int
}

func (s *deviceSlice) Len() int        { return s.size }
func (s *deviceSlice) Address() uint64 { return s.DeviceBuffer.Address() + uint64(s.offset) }

// View returns the whole values of type T that lie in b, without copying. T must hold no pointers.
func View[T, From any](b []From) []T {
	var to T
	var from From
	n := len(b) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// LivesOn reports whether a buffer is on a device, or else on the host.
func LivesOn(b Buffer, device bool) bool {
	if device {
		_, ok := b.(DeviceBuffer)
		return ok
	}
	host, _ := b.(*memory.Buffer)
	return host != nil
}

// Alignment is Arrow's: buffers are padded to a multiple of it.
const Alignment = 64

// Padded rounds a size up to a multiple of [Alignment].
func Padded(size int) int { return (size + Alignment - 1) &^ (Alignment - 1) }

// SizeClass rounds a size up to whole pages and to one of four steps in each doubling, so that batches of
// slightly different sizes reuse each other's buffers.
func SizeClass(size int) int {
	const page = 4096
	step := max(page, 1<<bits.Len(uint(size-1))>>3)
	return (size + step - 1) &^ (step - 1)
}

// HugePage is the size of one on x86-64.
const HugePage = 2 << 20

// Held is references that are given up together.
type Held []interface{ Release() }

// Release gives them up. When deferred, it includes those that are added meanwhile.
func (h *Held) Release() { ReleaseAll(*h) }
