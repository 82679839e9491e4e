package gpu

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
)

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

// get returns a buffer of uninitialised memory, of a size above zero. The device's context must be current.
func (p *pool) get(size int) (*buffer, error) {
	capacity := batch.Padded(size)
	if p.recycle {
		capacity = sizeClass(capacity)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	var address cuda.DevicePtr
	var err error
	if idle := p.idle[capacity]; len(idle) > 0 {
		address, p.idle[capacity] = idle[len(idle)-1], idle[:len(idle)-1]
		p.idleBytes -= int64(capacity)
	} else if address, err = p.grow(capacity); err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", capacity, err)
	}
	p.lent++
	return newBuffer(address, size, func() { p.put(address, capacity) }), nil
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
	p.settle()
}

// keepOpen stops the pool from closing the device until done is called.
func (p *pool) keepOpen() (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.settle()
	}
}

// settle ends a loan.
func (p *pool) settle() {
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
