package gpu

import (
	"sync/atomic"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
)

// A buffer is a [mem.DeviceBuffer] that a call has allocated. It has room for its padding.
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

func newEmptyBuffer() *buffer { return newBuffer(0, 0, nil) }

func (b *buffer) Len() int        { return b.size }
func (b *buffer) Address() uint64 { return uint64(b.address) }
func (b *buffer) Retain()         { b.references.Add(1) }

func (b *buffer) Release() {
	if b.references.Add(-1) == 0 && b.free != nil {
		b.free()
	}
}

// A foreignBuffer is somebody else's memory, and may have no padding.
type foreignBuffer struct{ *buffer }

// Wrap makes a buffer of size bytes of device memory that the caller has allocated, for a [batch.Batch] or
// [batch.IDs] whose Device is an engine's GPU with the same context. The address and the size are trusted. The last Release
// calls release, unless that is nil.
//
// Numbers that are keys, offsets or ids must be aligned to their width. Nothing needs padding.
func Wrap(address cuda.DevicePtr, size int, release func()) batch.Buffer {
	return foreignBuffer{newBuffer(address, size, release)}
}

// Lend's release does not wait for buffers of the pool, while that is open and on: the pool waits instead, when it next
// needs their memory. Other memory goes back to an owner who would not, so then release waits for the whole context.
func (g *gpu) Lend(buffers []batch.Buffer) (release func()) {
	allPooled, done := true, g.memory.keepOpen()
	for _, b := range buffers {
		b.Retain()
		if whole, ours := wholeOf(b).(*buffer); ours && whole.pooled {
			whole.lent.Store(true)
		} else if b.Len() > 0 {
			allPooled = false
		}
	}
	return func() {
		if !allPooled {
			_ = g.device.Do(g.device.Synchronize) // if this fails, the context is lost and runs nothing more
		}
		for _, b := range buffers {
			b.Release()
		}
		done()
	}
}

// wholeOf undoes [mem.Slice].
func wholeOf(b batch.Buffer) batch.Buffer {
	if slice, ok := b.(interface{ Whole() batch.Buffer }); ok {
		return wholeOf(slice.Whole())
	}
	return b
}

// addressOf returns the address of a byte of any device buffer.
func addressOf(b batch.Buffer, offset int) driver.DevicePtr {
	return driver.DevicePtr(batch.Address(b)).Add(offset)
}
