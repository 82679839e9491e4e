package gpu

import (
	"context"
	"fmt"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
)

// An Allocator provides device memory in stream order, as RMM's memory resources and cuMemAllocAsync do. Its methods
// may be called from any goroutine.
type Allocator interface {
	// Allocate returns size bytes, aligned to 64, for work that is then queued on stream. The engine's
	// context is current. The call that needed them fails with any error, which also matches [ErrOutOfMemory].
	Allocate(size int, stream cuda.Stream) (cuda.DevicePtr, error)
	// Free takes back memory with the size and the stream that Allocate had. None of the backend's work uses it any
	// more. It runs wherever the buffer's last Release does, so no context need be current.
	Free(address cuda.DevicePtr, size int, stream cuda.Stream)
}

// OnStream returns a context under which calls queue their work on the caller's stream, behind whatever is on it
// already. They wait for no other, unless they reuse memory that was exported. The stream must belong to the engine's
// CUDA context.
//
// Unless allocator is nil, those calls take their results and their scratch memory from it. Only boundary tables,
// which outlive a call and serve every stream, still come from the backend's pool.
func OnStream(ctx context.Context, stream cuda.Stream, allocator Allocator) context.Context {
	return context.WithValue(ctx, callerKey{}, &caller{stream, allocator})
}

type callerKey struct{}

// A caller is what [OnStream] was given.
type caller struct {
	stream    driver.Stream
	allocator Allocator
}

// callerOf returns nil for a call that the backend places itself.
func callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{}).(*caller)
	return c
}

// get is [pool.get] for the caller's allocator.
func (c *caller) get(size int) (*buffer, error) {
	capacity := mem.Padded(size)
	address, err := c.allocator.Allocate(capacity, c.stream)
	if err != nil {
		return nil, fmt.Errorf("%w: the caller's allocator refused %d bytes: %w", ErrOutOfMemory, capacity, err)
	}
	free := func() { c.allocator.Free(address, capacity, c.stream) }
	if address == 0 || address%mem.Alignment != 0 {
		free()
		return nil, fmt.Errorf("the caller's allocator returned %#x, which is not memory aligned to %d bytes: %w",
			uint64(address), mem.Alignment, driver.ErrInvalidValue)
	}
	return newBuffer(address, size, free), nil
}

func (g *gpu) Await(ctx context.Context, event uintptr, reads ...backend.Read) error {
	return g.do(ctx, func(c *call) {
		if event != 0 {
			c.enqueue(func(s driver.Stream) error { return c.device.Follow(s, driver.Event(event)) })
		}
		for _, read := range reads {
			c.download(read.To, driver.DevicePtr(read.From))
		}
	})
}

func (g *gpu) Signal(ctx context.Context) (event uintptr, destroy func(), err error) {
	err = g.do(ctx, func(c *call) {
		handle, err := c.device.NewEvent()
		if err != nil {
			c.fail(err)
			return
		}
		event = uintptr(handle)
		done := g.memory.keepOpen()
		destroy = func() {
			_ = g.device.Do(func() error { return g.device.DestroyEvent(handle) }) // there is nobody to tell
			done()
		}
		c.results = append(c.results, releaseFunc(destroy))
		c.fail(c.device.Record(c.queue.stream, handle))
	})
	return event, destroy, err
}

type releaseFunc func()

func (f releaseFunc) Release() { f() }

// Lend's release does not wait for buffers of the pool, while that is open and on: the pool waits instead, when it next
// needs their memory. Other memory goes back to an owner who would not, so then release waits for the whole context.
func (g *gpu) Lend(buffers []batch.Buffer) (release func()) {
	allPooled, done := true, g.memory.keepOpen()
	for _, b := range buffers {
		b.Retain()
		if whole, ours := mem.Whole(b).(*buffer); ours && whole.pooled {
			whole.lent.Store(true)
		} else if b.Len() > 0 {
			allPooled = false
		}
	}
	return func() {
		if !allPooled {
			_ = g.device.Do(g.device.Synchronize) // if this fails, the context is lost and runs nothing more
		}
		mem.ReleaseAll(buffers)
		done()
	}
}
