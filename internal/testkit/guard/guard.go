// Package guard is an Arrow allocator for tests, which turns a wild access into a crash and a leak into a failure.
package guard

import (
	"os"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Side is the edge of each allocation that touches an unreadable page.
type Side int

// The sides.
const (
	End Side = iota
	Start
)

// Poison fills new memory, so that a byte that is never written shows.
const Poison = 0xA5

// An Allocator maps each allocation between unreadable pages, and unmaps it when it is freed.
type Allocator struct {
	side Side
	mu   sync.Mutex
	live map[*byte][]byte
}

// New returns an allocator that fails the test if anything is still allocated when it ends.
func New(t testing.TB, side Side) *Allocator {
	a := &Allocator{side: side, live: map[*byte][]byte{}}
	t.Cleanup(func() {
		if n := a.Live(); n > 0 && !t.Failed() {
			t.Errorf("%d host buffers were never released", n)
		}
	})
	return a
}

// Live returns the number of allocations that have not been freed.
func (a *Allocator) Live() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.live)
}

// Allocate returns size bytes of [Poison], aligned to any power of two that divides size.
func (a *Allocator) Allocate(size int) []byte {
	if size == 0 {
		return nil
	}
	page := os.Getpagesize()
	usable := (size + page - 1) / page * page
	mapping, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		err = unix.Mprotect(mapping[page:][:usable], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		panic(err)
	}
	b := mapping[page:][:size:size]
	if a.side == End {
		b = mapping[page+usable-size:][:size:size]
	}
	for filled := copy(b, []byte{Poison}); filled < size; {
		filled += copy(b[filled:], b[:filled])
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.live[&b[0]] = mapping
	return b
}

// Reallocate implements Arrow's allocator.
func (a *Allocator) Reallocate(size int, b []byte) []byte {
	resized := a.Allocate(size)
	copy(resized, b)
	a.Free(b)
	return resized
}

// Free panics unless b is live.
func (a *Allocator) Free(b []byte) {
	if cap(b) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := unix.Munmap(a.live[unsafe.SliceData(b)]); err != nil {
		panic("guard: freeing memory that is not live")
	}
	delete(a.live, unsafe.SliceData(b))
}
