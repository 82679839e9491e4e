package gpu

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
)

// sweepEvery is how often a pool frees what has lain idle since the time before.
const sweepEvery = time.Second

// A pool keeps device memory for reuse, since the driver's allocations are slow and stall every stream. No queued work
// uses an idle block, so any stream may have it next. A block that was lent to another library may still be in use when
// it comes back, so it stays in quarantine until the pool has waited for every stream.
//
// The pool owns the device: it closes that once it is closed itself and its last buffer is back.
type pool struct {
	device    driver.Device
	giveBack  func(driver.DevicePtr) error
	recycle   bool
	keep      bool  // whether it never sweeps
	idleLimit int64 // with more bytes unused than this, the pool frees them before it grows

	sweeping sync.Mutex // taken before mu, so that close and grow can wait for a sweep

	mu          sync.Mutex
	idle        map[int][]block // by capacity, the oldest first
	quarantine  []block         // likewise
	cleared     int             // how many blocks have ever left the quarantine
	unusedBytes int64
	users       int // the buffers that are out, and whoever else needs the device open
	sweeper     *time.Timer
	fault       error // the panic of a sweep, after which the pool gives out no more
	closed      bool
}

type block struct {
	address  driver.DevicePtr
	capacity int
	stale    bool // a sweep has seen it idle
}

func newPool(device driver.Device, mode string) *pool {
	return &pool{device: device, giveBack: device.Free, recycle: mode != "off", keep: mode == "keep", idle: map[int][]block{}}
}

// get returns a buffer of uninitialised memory, of a size above zero. The device's context must be current.
// It does not call [driver.Device.Do]: that can leave the thread locked, which within [call.each] would end the process.
func (p *pool) get(size int) (*buffer, error) {
	capacity := mem.Padded(size)
	if p.recycle {
		capacity = sizeClass(capacity)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault != nil {
		return nil, p.fault
	}
	address, err := p.find(capacity)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", capacity, err)
	}
	p.users++
	b := newBuffer(address, size, nil)
	b.pooled, b.free = true, func() { p.put(block{address: address, capacity: capacity}, b.lent.Load()) }
	return b, nil
}

// sizeClass rounds a size up by at most an eighth, so that batches of about one size reuse each other's memory.
func sizeClass(size int) int {
	const least = 512
	step := max(least, 1<<bits.Len(uint(size))/16)
	return ceilDiv(size, step) * step
}

func (p *pool) find(capacity int) (driver.DevicePtr, error) {
	fits := func(b block) bool { return b.capacity == capacity }
	if len(p.idle[capacity]) == 0 && slices.ContainsFunc(p.quarantine, fits) {
		if err := p.endQuarantine(); err != nil {
			return 0, err
		}
	}
	idle := p.idle[capacity]
	if len(idle) == 0 {
		return p.grow(capacity)
	}
	p.idle[capacity] = idle[:len(idle)-1]
	p.unusedBytes -= int64(capacity)
	return idle[len(idle)-1].address, nil
}

func (p *pool) grow(capacity int) (driver.DevicePtr, error) {
	if p.unusedBytes <= p.idleLimit {
		if address, err := p.device.Alloc(capacity); !errors.Is(err, driver.ErrOutOfMemory) {
			return address, err
		}
	}
	p.unlocked(p.sweeping.Lock) // a sweep may have taken blocks that it has yet to free
	defer p.sweeping.Unlock()
	if err := p.free(everyBlock); err != nil {
		return 0, err
	}
	return p.device.Alloc(capacity)
}

func (p *pool) put(b block, wasLent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wasLent {
		p.quarantine = append(p.quarantine, b)
	} else {
		p.idle[b.capacity] = append(p.idle[b.capacity], b)
	}
	p.unusedBytes += int64(b.capacity)
	p.leave()
}

// unlocked lets go of p.mu for a step that may wait for the device. The work there may itself be waiting for a thread
// that takes or releases a buffer.
func (p *pool) unlocked(step func()) {
	p.users++
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		p.users--
	}()
	step()
}

// endQuarantine waits for every stream of the current context, and makes idle what was in quarantine when it began.
func (p *pool) endQuarantine() (err error) {
	if len(p.quarantine) == 0 {
		return nil
	}
	through := p.cleared + len(p.quarantine)
	p.unlocked(func() { err = p.device.Synchronize() })
	for ; err == nil && p.cleared < through; p.cleared++ {
		b := p.quarantine[0]
		p.quarantine = p.quarantine[1:]
		p.idle[b.capacity] = append(p.idle[b.capacity], b)
	}
	return err
}

// keepOpen stops the pool from closing the device until done is called.
func (p *pool) keepOpen() (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.leave()
	}
}

// leave counts one user less, and sees that what is unused will be freed.
func (p *pool) leave() {
	p.users--
	if !p.recycle || p.closed {
		_ = p.shrink() // Release has nobody to tell, and what could not be freed is tried again
	} else {
		p.planSweep()
	}
}

func (p *pool) planSweep() {
	if p.sweeper == nil && p.unusedBytes > 0 && !p.keep {
		p.sweeper = time.AfterFunc(sweepEvery, p.sweep)
	}
}

// sweep frees the stale blocks, and makes the others stale. It runs on a timer, where nobody could recover a panic.
func (p *pool) sweep() {
	p.sweeping.Lock()
	defer p.sweeping.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			p.fault = fmt.Errorf("a panic while idle GPU memory was being freed: %v\n\n%s", cause, debug.Stack())
		}
	}()
	p.sweeper = nil
	if p.closed || p.freeOnDevice(staleBlock) != nil {
		return // after an error, the next release plans another
	}
	for _, idle := range p.idle {
		for i := range idle {
			idle[i].stale = true
		}
	}
	p.planSweep()
}

func (p *pool) trim() error {
	p.sweeping.Lock()
	defer p.sweeping.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	return errors.Join(p.fault, p.freeOnDevice(everyBlock))
}

func (p *pool) close() error {
	p.sweeping.Lock()
	defer p.sweeping.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	return errors.Join(p.fault, p.shrink())
}

// shrink gives back to the driver all that the pool can do without.
func (p *pool) shrink() error {
	err := p.freeOnDevice(everyBlock)
	if p.closed && p.users == 0 {
		err = errors.Join(err, p.device.Close())
	}
	return err
}

func everyBlock(block) bool   { return true }
func staleBlock(b block) bool { return b.stale }

// freeOnDevice is free for a thread on which the context may not be current.
func (p *pool) freeOnDevice(due func(block) bool) error {
	return p.device.Do(func() error { return p.free(due) })
}

// free ends the quarantine, and frees the idle blocks of each capacity up to the first that is not due.
func (p *pool) free(due func(block) bool) (err error) {
	if err = p.endQuarantine(); err != nil {
		return err
	}
	var blocks []block
	for capacity, idle := range p.idle {
		for ; len(idle) > 0 && due(idle[0]); idle = idle[1:] {
			blocks = append(blocks, idle[0])
		}
		p.idle[capacity] = idle
		if len(idle) == 0 {
			delete(p.idle, capacity)
		}
	}
	for _, b := range blocks {
		if err == nil {
			p.unlocked(func() { err = p.giveBack(b.address) }) // the driver may first wait for every stream
		}
		if err == nil {
			p.unusedBytes -= int64(b.capacity)
		} else {
			p.idle[b.capacity] = slices.Insert(p.idle[b.capacity], 0, b)
		}
	}
	return err
}
