package cuda

import (
	"fmt"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
)

func (*device) Alloc(size int) (DevicePtr, error) {
	if err := checkSize(size); err != nil {
		return 0, err
	}
	return query[DevicePtr]("cuMemAlloc_v2", uint64(size))
}

func (*device) AllocPinned(size int) (driver.Pinned, error) {
	if err := checkSize(size); err != nil {
		return driver.Pinned{}, err
	}
	var f frame
	if err := f.call("cuMemAllocHost_v2", uint64(size)); err != nil {
		return driver.Pinned{}, err
	}
	return driver.Pinned{Bytes: unsafe.Slice(f.pointer(), size)}, nil
}

func (*device) Free(p DevicePtr) error           { return call("cuMemFree_v2", uint64(p)) }
func (*device) FreePinned(p driver.Pinned) error { return call("cuMemFreeHost", addressOf(p)) }

func (*device) CopyToDevice(s Stream, dst DevicePtr, src driver.Pinned) error {
	return write("cuMemcpyHtoDAsync_v2", s, uint64(dst), addressOf(src), len(src.Bytes))
}

func (*device) CopyToHost(s Stream, dst driver.Pinned, src DevicePtr) error {
	return write("cuMemcpyDtoHAsync_v2", s, addressOf(dst), uint64(src), len(dst.Bytes))
}

func (*device) Copy(s Stream, dst, src DevicePtr, size int) error {
	return write("cuMemcpyDtoDAsync_v2", s, uint64(dst), uint64(src), size)
}

func (*device) Memset(s Stream, dst DevicePtr, value byte, size int) error {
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

func addressOf(p driver.Pinned) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(p.Bytes))))
}

func checkSize(size int) error {
	if size <= 0 {
		return fmt.Errorf("cuda: a size of %d bytes: %w", size, explain(driver.ErrInvalidValue))
	}
	return nil
}
