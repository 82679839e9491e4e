package driver

import (
	"fmt"
	"unsafe"
)

// A DevicePtr is an address in device memory. The host cannot read through it.
type DevicePtr uint64

// Add returns the address offset bytes past p.
func (p DevicePtr) Add(offset int) DevicePtr { return p + DevicePtr(offset) }

// Pinned is page-locked host memory outside the Go heap, the only kind that an asynchronous copy may touch.
type Pinned []byte

// Alloc returns uninitialised memory, aligned to 256. The size must be positive.
func (*Device) Alloc(size int) (DevicePtr, error) {
	if err := checkSize(size); err != nil {
		return 0, err
	}
	return query[DevicePtr]("cuMemAlloc_v2", uint64(size))
}

// AllocPinned is Alloc on the host.
func (*Device) AllocPinned(size int) (Pinned, error) {
	if err := checkSize(size); err != nil {
		return nil, err
	}
	var f frame
	if err := f.call("cuMemAllocHost_v2", uint64(size)); err != nil {
		return nil, err
	}
	return unsafe.Slice(f.pointer(), size), nil
}

// Free may not wait for the queued work that uses the memory.
func (*Device) Free(p DevicePtr) error { return call("cuMemFree_v2", uint64(p)) }

// FreePinned is Free on the host.
func (*Device) FreePinned(p Pinned) error { return call("cuMemFreeHost", addressOf(p)) }

// CopyToDevice queues a copy, whose memory must be left alone until it is done. With zero bytes it does nothing.
func (*Device) CopyToDevice(s Stream, dst DevicePtr, src Pinned) error {
	return write("cuMemcpyHtoDAsync_v2", s, uint64(dst), addressOf(src), len(src))
}

// CopyToHost is CopyToDevice the other way.
func (*Device) CopyToHost(s Stream, dst Pinned, src DevicePtr) error {
	return write("cuMemcpyDtoHAsync_v2", s, addressOf(dst), uint64(src), len(dst))
}

// Copy is CopyToDevice within the device. The ranges must not overlap.
func (*Device) Copy(s Stream, dst, src DevicePtr, size int) error {
	return write("cuMemcpyDtoDAsync_v2", s, uint64(dst), uint64(src), size)
}

// Memset queues the filling of size bytes, which may be zero.
func (*Device) Memset(s Stream, dst DevicePtr, value byte, size int) error {
	return write("cuMemsetD8Async", s, uint64(dst), uint64(value), size)
}

func write(symbol string, s Stream, dst, src uint64, size int) error {
	if size == 0 {
		return nil
	}
	if err := checkSize(size); err != nil {
		return err
	}
	return call(symbol, dst, src, uint64(size), uint64(s))
}

func addressOf(p Pinned) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(p))))
}

func checkSize(size int) error {
	if size <= 0 {
		return fmt.Errorf("cuda: a size of %d bytes: %w", size, explain(ErrInvalidValue))
	}
	return nil
}
