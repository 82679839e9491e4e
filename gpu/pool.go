package gpu

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
)

// A buffer is a [batch.DeviceBuffer] from a pool. It has room for its padding.
type buffer struct {
	pool       *pool
	address    cuda.DevicePtr
	size       int
	capacity   int // 0 if there is no memory behind it
	references atomic.Int64
}

func newEmptyBuffer() *buffer {
	b := new(buffer)
	b.Retain()
	return b
}

func (b *buffer) Len() int        { return b.size }
func (b *buffer) Address() uint64 { return uint64(b.address) }
func (b *buffer) Retain()         { b.references.Add(1) }

func (b *buffer) Release() {
	if b.references.Add(-1) == 0 && b.capacity > 0 {
		b.pool.put(b.address, b.capacity)
	}
}

// addressOf returns the address of a byte of any device buffer.
func addressOf(b batch.Buffer, offset int) cuda.DevicePtr {
	return cuda.DevicePtr(batch.Address(b)).Add(offset)
}

// A pool keeps device memory for reuse, since the driver's allocations are slow and stall every stream. Memory comes
// back only when no queued work uses it, so any stream may have it next.
//
// The pool owns the device: it closes that once it is closed itself and its last buffer is back.
type pool struct {
	device    *cuda.Device
	recycle   bool
	idleLimit int64 // with more bytes idle than this, the pool frees them before it grows

	mu        sync.Mutex
	idle      map[int][]cuda.DevicePtr // by capacity
	idleBytes int64
	lent      int
	closed    bool
}

func newPool(device *cuda.Device, recycle bool) *pool {
	return &pool{device: device, recycle: recycle, idle: map[int][]cuda.DevicePtr{}}
}

// get returns a buffer of uninitialised memory. The device's context must be current.
func (p *pool) get(size int) (*buffer, error) {
	b := newEmptyBuffer()
	if size == 0 {
		return b, nil
	}
	b.pool, b.size, b.capacity = p, size, batch.Padded(size)
	if p.recycle {
		b.capacity = sizeClass(b.capacity)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if idle := p.idle[b.capacity]; len(idle) > 0 {
		b.address, p.idle[b.capacity] = idle[len(idle)-1], idle[:len(idle)-1]
		p.idleBytes -= int64(b.capacity)
	} else if b.address, err = p.grow(b.capacity); err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", b.capacity, err)
	}
	p.lent++
	return b, nil
}

// sizeClass rounds a size up by at most an eighth, so that batches of about one size reuse each other's memory.
func sizeClass(size int) int {
	const least = 512
	step := max(least, 1<<bits.Len(uint(size))/16)
	return ceilDiv(size, step) * step
}

func (p *pool) grow(capacity int) (cuda.DevicePtr, error) {
	if p.idleBytes <= p.idleLimit {
		if address, err := cuda.Alloc(capacity); !errors.Is(err, cuda.ErrOutOfMemory) {
			return address, err
		}
	}
	if err := p.freeIdle(); err != nil {
		return 0, err
	}
	return cuda.Alloc(capacity)
}

func (p *pool) put(address cuda.DevicePtr, capacity int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[capacity] = append(p.idle[capacity], address)
	p.idleBytes += int64(capacity)
	p.lent--
	if !p.recycle || p.closed {
		_ = p.shrink() // Release has nobody to tell, and what could not be freed is tried again
	}
}

func (p *pool) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	return p.shrink()
}

// shrink gives back to the driver all that the pool can do without.
func (p *pool) shrink() error {
	err := p.device.Do(p.freeIdle)
	if p.closed && p.lent == 0 {
		err = errors.Join(err, p.device.Close())
	}
	return err
}

func (p *pool) freeIdle() error {
	for capacity, idle := range p.idle {
		for i, address := range idle {
			if err := address.Free(); err != nil {
				p.idle[capacity] = idle[i:]
				return err
			}
			p.idleBytes -= int64(capacity)
		}
		delete(p.idle, capacity)
	}
	return nil
}
