package cuda

import (
	"fmt"
	"unsafe"
)

// A DevicePtr is an address in device memory. The host cannot read through it.
type DevicePtr uint64

// Alloc returns size bytes of uninitialised device memory, aligned to 256. size must be positive.
func Alloc(size int) (DevicePtr, error) {
	if err := checkSize(size); err != nil {
		return 0, err
	}
	return query[DevicePtr]("cuMemAlloc_v2", uint64(size))
}

// Add returns the address offset bytes past p.
func (p DevicePtr) Add(offset int) DevicePtr { return p + DevicePtr(offset) }

// Free frees memory that Alloc returned. The driver does not promise to wait for queued work that
// uses it, so synchronise first.
func (p DevicePtr) Free() error { return call("cuMemFree_v2", uint64(p)) }

// Pinned is page-locked host memory outside the Go heap, the only kind that an asynchronous copy
// may touch. The zero value is empty.
type Pinned struct{ bytes []byte }

// AllocPinned returns size bytes of uninitialised pinned memory. size must be positive.
func AllocPinned(size int) (Pinned, error) {
	if err := checkSize(size); err != nil {
		return Pinned{}, err
	}
	var f frame
	if err := f.call("cuMemAllocHost_v2", uint64(size)); err != nil {
		return Pinned{}, err
	}
	return Pinned{unsafe.Slice(f.pointer(), size)}, nil
}

// Bytes returns the memory itself, which is valid until Free.
func (p Pinned) Bytes() []byte { return p.bytes }

// Len returns the size in bytes.
func (p Pinned) Len() int { return len(p.bytes) }

// Slice returns bytes [from, to) of p. It panics if they are out of range.
func (p Pinned) Slice(from, to int) Pinned { return Pinned{p.bytes[from:to:to]} }

// Free frees memory that AllocPinned returned, under the same rule as [DevicePtr.Free].
func (p Pinned) Free() error { return call("cuMemFreeHost", p.address()) }

func (p Pinned) address() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(p.bytes)))) }

func checkSize(size int) error {
	if size <= 0 {
		return fmt.Errorf("cuda: a size of %d bytes: %w", size, ErrInvalidValue)
	}
	return nil
}
