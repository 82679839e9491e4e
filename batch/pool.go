package batch

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/cleave-go/cleave/internal/mem"
)

// A Pool is an Arrow allocator that reuses memory from outside the Go heap. A result from a pool costs no page
// faults, zeroing or garbage collection, but its bytes, and any string read from it, last only until its last
// reference is released. A Pool is safe for concurrent use.
//
// A pool never holds more than twice the most that was in use at once, and a little for small buffers.
type Pool struct {
	mu       sync.Mutex
	classes  map[int]*class // by size
	lent     map[*byte]*class
	idleSize int
	lentSize int
	peak     int
	closed   bool
}

// A class is the blocks of one size.
type class struct {
	size int
	idle [][]byte
	lent int // bytes
}

// smallBuffers is what a pool may keep idle however little it has lent.
const smallBuffers = 4 << 20

// NewPool returns an empty pool.
func NewPool() *Pool {
	return &Pool{classes: map[int]*class{}, lent: map[*byte]*class{}}
}

// Allocate returns size zero bytes, aligned as Arrow asks. Like make, it panics if the system has no more memory.
func (p *Pool) Allocate(size int) []byte {
	b := p.allocateDirty(size)
	clear(b)
	return b
}

// Reallocate returns b grown with zeros or cut to size.
func (p *Pool) Reallocate(size int, b []byte) []byte {
	resized := p.allocateDirty(size)
	clear(resized[copy(resized, b):])
	p.Free(b)
	return resized
}

// Free takes back memory from Allocate or Reallocate.
func (p *Pool) Free(b []byte) {
	if cap(b) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c, ok := p.lent[unsafe.SliceData(b)]
	if !ok {
		panic("batch: freeing memory that the pool has not lent")
	}
	block := unsafe.Slice(unsafe.SliceData(b), c.size)
	delete(p.lent, &block[0])
	p.lentSize, c.lent = p.lentSize-c.size, c.lent-c.size
	if p.closed {
		mem.Unmap(block)
		return
	}
	p.putIdle(c, block)
}

// InUse returns the bytes that have been allocated and not freed, each buffer rounded up to its size class.
func (p *Pool) InUse() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lentSize
}

// Idle returns the bytes that it keeps for reuse.
func (p *Pool) Idle() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idleSize
}

// Trim returns the idle memory to the system. The pool goes on working.
func (p *Pool) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(0)
	p.peak = p.lentSize
}

// Close returns the idle memory to the system. Buffers in use stay valid, and follow when they are released.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.trim(0)
}

func (p *Pool) allocateDirty(size int) []byte {
	if size == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.classOf(mem.SizeClass(size))
	lent := p.lentSize + c.size
	peak := max(p.peak, lent)
	if len(c.idle) == 0 {
		p.grow(c, 2*peak+smallBuffers-lent)
	}
	block := p.takeIdle(c)
	p.lent[&block[0]] = c
	p.lentSize, p.peak = lent, peak
	c.lent += c.size
	return block[:size:size]
}

func (p *Pool) classOf(size int) *class {
	c := p.classes[size]
	if c == nil {
		c = &class{size: size}
		p.classes[size] = c
	}
	return c
}

// grow maps a block of a class, and leaves at most so many other bytes idle. Blocks of a class that is much in use are
// cut from huge pages, several at a time, since a stream writes to more of them at once than the TLB can cover otherwise.
func (p *Pool) grow(c *class, mostIdle int) {
	const together = 2 * mem.HugePage
	if c.size >= mem.HugePage || c.lent < 2*together {
		p.trim(mostIdle)
		p.putIdle(c, mem.MapBlock(c.size))
		return
	}
	p.trim(mostIdle - together)
	for _, block := range mem.MapBlocks(together, c.size) {
		p.putIdle(p.classOf(len(block)), block)
	}
}

func (p *Pool) putIdle(c *class, block []byte) {
	c.idle, p.idleSize = append(c.idle, block), p.idleSize+c.size
}

func (p *Pool) takeIdle(c *class) []byte {
	last := len(c.idle) - 1
	block := c.idle[last]
	c.idle, p.idleSize = slices.Delete(c.idle, last, last+1), p.idleSize-c.size
	return block
}

// trim unmaps idle blocks until at most keep bytes of them remain.
func (p *Pool) trim(keep int) {
	for _, c := range p.classes {
		for p.idleSize > keep && len(c.idle) > 0 {
			mem.Unmap(p.takeIdle(c))
		}
	}
}
