package gpu

import (
	"context"
	"unsafe"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/kernels"
)

// A call is one use of the device. It keeps its first error, after which its methods queue nothing and allocate only
// empty buffers. So a sequence of steps needs a check only where the host reads what the device wrote.
type call struct {
	*gpu
	ctx    context.Context
	queue  *queue
	source source
	err    error
	busy   bool // whether work has been queued since the last wait

	stages int     // the most that its copies may fill before it waits for one
	chores *chores // not yet launched
	checks checks
	pause  func() // within [call.each], gives the turn to the next piece of work

	borrowed []backend.Releaser // released when the call ends
	results  []backend.Releaser // released if it fails
}

// produce is [gpu.do] for work that has a result.
func produce[Result any](ctx context.Context, g *gpu, work func(*call) Result) (Result, error) {
	var result, none Result
	if err := g.do(ctx, func(c *call) { result = work(c) }); err != nil {
		return none, err
	}
	return result, nil
}

// do gives work a call, and waits for what it has queued. After an error, nothing of the call remains.
func (g *gpu) do(ctx context.Context, work func(*call)) error {
	g.open.RLock()
	defer g.open.RUnlock()
	if g.closed {
		return backend.ErrClosed
	}
	q, err := g.queues.get(ctx)
	if err != nil {
		return err
	}
	defer g.queues.put(q)

	c := &call{gpu: g, ctx: ctx, queue: q, source: g.memory, stages: maxStages}
	caller := callerOf(ctx)
	if caller != nil && caller.allocator != nil {
		c.source = caller
	}
	defer func() {
		releaseAll(c.borrowed)
		releaseAll(c.results)
	}()
	err = g.device.Do(func() error {
		defer func() {
			if c.busy {
				q.abandon()
			}
		}()
		if c.ok() {
			c.fail(q.prepare(caller))
		}
		if c.ok() {
			work(c)
			c.wait()
		}
		return c.err
	})
	if err != nil {
		return typed(err)
	}
	c.results = nil
	return nil
}

func releaseAll(list []backend.Releaser) {
	for _, r := range list {
		r.Release()
	}
}

// fail records an error, unless it is nil or not the first.
func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// ok reports whether the call should go on.
func (c *call) ok() bool {
	c.fail(c.ctx.Err())
	return c.err == nil
}

// enqueue puts work on the call's stream, behind the copies among its chores.
func (c *call) enqueue(work func(cuda.Stream) error) {
	c.fence()
	c.submit(work)
}

// submit is enqueue for work that no chore can affect.
func (c *call) submit(work func(cuda.Stream) error) {
	if c.ok() {
		c.busy = true
		c.fail(work(c.queue.stream))
	}
}

// wait reports whether all the work so far has been done, every download has arrived, and every check has passed.
func (c *call) wait() bool {
	if c.pause != nil {
		c.pause()
		return c.err == nil
	}
	c.launchChores()
	verdict := c.askVerdict()
	if c.err == nil && c.busy {
		c.fail(c.queue.wait())
		c.busy = c.err != nil
	}
	if c.err == nil {
		c.fail(verdict())
	}
	return c.err == nil
}

// A source is a pool, or the caller's allocator.
type source interface {
	get(size int) (*buffer, error)
}

// take returns memory, and adds the duty to release it to owner.
func (c *call) take(from source, size int, owner *[]backend.Releaser) *buffer {
	if size > 0 && c.ok() {
		b, err := from.get(size)
		if err == nil {
			*owner = append(*owner, b)
			return b
		}
		c.fail(err)
	}
	return newEmptyBuffer()
}

// scratch returns device memory that lasts as long as the call.
func (c *call) scratch(size int) cuda.DevicePtr { return c.take(c.source, size, &c.borrowed).address }

// scratchOf is scratch for n values.
func scratchOf[T any](c *call, n int) kernels.Out[T] {
	var value T
	return kernels.Out[T](c.scratch(n * int(unsafe.Sizeof(value))))
}

// output returns a buffer for the call's result. Its contents and padding have yet to be written.
func (c *call) output(size int) *buffer { return c.take(c.source, size, &c.results) }

func launch[Args any](c *call, kernel cuda.Kernel[Args], config cuda.LaunchConfig, args *Args) {
	c.enqueue(func(s cuda.Stream) error { return kernel.Launch(s, config, args) })
}

// stage calls move for each piece of a copy of size bytes, with pinned memory for the piece and its position.
func (c *call) stage(size int, move func(s cuda.Stream, piece cuda.Pinned, at int) error) {
	for at := 0; at < size && c.err == nil; {
		c.submit(func(s cuda.Stream) error {
			piece, err := c.queue.reserve(size-at, c.stages)
			if err == nil {
				err = move(s, piece, at)
				at += piece.Len()
			}
			return err
		})
	}
}

// upload queues a copy of data to new memory, and of zeros for its padding. It has finished with data when it returns.
// If edit is not nil, it may change each piece on its way.
func (c *call) upload(to cuda.DevicePtr, data []byte, edit func(piece []byte)) {
	c.stage(mem.Padded(len(data)), func(s cuda.Stream, piece cuda.Pinned, at int) error {
		n := copy(piece.Bytes(), data[at:])
		clear(piece.Bytes()[n:])
		if edit != nil {
			edit(piece.Bytes()[:n])
		}
		return s.CopyToDevice(to.Add(at), piece)
	})
}

// download queues a copy that has filled data by the next wait.
func (c *call) download(data []byte, from cuda.DevicePtr) {
	c.fence()
	c.stage(len(data), func(s cuda.Stream, piece cuda.Pinned, at int) error {
		stage := c.queue.current()
		stage.arrivals = append(stage.arrivals, arrival{to: data[at:], from: piece.Bytes()})
		return s.CopyToHost(piece, from.Add(at))
	})
}

// zero queues the clearing of size bytes.
func (c *call) zero(at cuda.DevicePtr, size int) {
	c.enqueue(func(s cuda.Stream) error { return s.Memset(at, 0, size) })
}
