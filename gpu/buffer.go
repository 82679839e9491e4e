package gpu

import (
	"sync/atomic"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
)

// A buffer is a [mem.DeviceBuffer]. Unless it is from [Wrap], it has room for its padding.
type buffer struct {
	address    driver.DevicePtr
	size       int
	free       func() // may be nil
	references atomic.Int64
	pooled     bool        // whether its memory is the pool's
	lent       atomic.Bool // see [backend.Device.Lend]
}

func newBuffer(address driver.DevicePtr, size int, free func()) *buffer {
	b := &buffer{address: address, size: size, free: free}
	b.Retain()
	return b
}

func (b *buffer) Len() int        { return b.size }
func (b *buffer) Address() uint64 { return uint64(b.address) }
func (b *buffer) Retain()         { b.references.Add(1) }

func (b *buffer) Release() {
	if b.references.Add(-1) == 0 && b.free != nil {
		b.free()
	}
}

// Wrap makes a buffer of size bytes of device memory that the caller has allocated, for a [batch.Batch] or
// [batch.IDs] whose Device is an engine's GPU with the same context. The address and the size are trusted. The last Release
// calls release, unless that is nil.
//
// Numbers that are keys, offsets or ids must be aligned to their width. Nothing needs padding.
func Wrap(address cuda.DevicePtr, size int, release func()) batch.Buffer {
	return newBuffer(address, size, release)
}

// addressOf returns the address of a byte of any device buffer.
func addressOf(b batch.Buffer, offset int) driver.DevicePtr {
	return driver.DevicePtr(batch.Address(b)).Add(offset)
}
