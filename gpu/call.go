package gpu

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/launch"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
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

	mostPinned int     // the buffers that its copies may fill before it waits for one
	chores     *chores // not yet launched
	pause      func()  // within [call.each], gives the turn to the next task

	// Checks cost no wait of their own. They note the least of their faults in one word, which the next wait reads.
	fault  launch.Out[uint64]
	blames []reshape.Blame // of those since the last wait, by number

	borrowed []backend.Releaser // released when the call ends
	results  []backend.Releaser // released if it fails
}

// produce is [gpu.do] for work that has a result. Refusal is the outcome of checking its inputs.
func produce[Result any](ctx context.Context, g *gpu, refusal error, work func(*call) Result) (none Result, _ error) {
	if refusal != nil {
		return none, refusal
	}
	var result Result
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
	q, err := g.queues.get(ctx, g.device)
	if err != nil {
		return err
	}
	defer g.queues.put(q)

	c := &call{gpu: g, ctx: ctx, queue: q, source: g.memory, mostPinned: maxPinned}
	caller := callerOf(ctx)
	if caller != nil && caller.allocator != nil {
		c.source = caller
	}
	defer func() {
		mem.ReleaseAll(c.borrowed)
		mem.ReleaseAll(c.results)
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

// fail records an error, unless it is nil or not the first.
func (c *call) fail(err error) { c.err = cmp.Or(c.err, err) }

// ok reports whether the call should go on.
func (c *call) ok() bool {
	c.fail(c.ctx.Err())
	return c.err == nil
}

// enqueue puts work on the call's stream, behind the copies among its chores.
func (c *call) enqueue(work func(driver.Stream) error) {
	c.fence()
	c.submit(work)
}

// submit is enqueue for work that no chore can affect.
func (c *call) submit(work func(driver.Stream) error) {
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
	var fault []uint64
	if len(c.blames) > 0 {
		fault = []uint64{launch.NoFault}
		c.download(mem.View[byte](fault), driver.DevicePtr(c.fault))
	}
	if c.err == nil && c.busy {
		c.fail(c.queue.wait())
		c.busy = c.err != nil
	}
	if c.err == nil && fault != nil && fault[0] != launch.NoFault {
		suspect, row := culprit(fault[0])
		c.fail(c.blames[suspect](row))
	}
	c.blames = nil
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
	return newBuffer(0, 0, nil)
}

// demote makes the results so far last only as long as the call. They were a step on the way to its real result.
func (c *call) demote() {
	c.borrowed = append(c.borrowed, c.results...)
	c.results = nil
}

// keep adds to the call's results one that package reshape has made, unless that has failed.
func (c *call) keep(result backend.Releaser) {
	if c.err == nil && result != nil {
		c.results = append(c.results, result)
	}
}

// scratch returns device memory that lasts as long as the call.
func (c *call) scratch(size int) driver.DevicePtr { return c.take(c.source, size, &c.borrowed).address }

// scratchOf is scratch for n values.
func scratchOf[T any](c *call, n int) launch.Out[T] {
	var value T
	return launch.Out[T](c.scratch(n * int(unsafe.Sizeof(value))))
}

// output returns a buffer for the call's result. Its contents and padding have yet to be written.
func (c *call) output(size int) *buffer { return c.take(c.source, size, &c.results) }

// inChunks calls move for each chunk of a copy of size bytes, with pinned memory for the chunk and its position.
func (c *call) inChunks(size int, move func(s driver.Stream, chunk driver.Pinned, at int) error) {
	for at := 0; at < size && c.err == nil; {
		c.submit(func(s driver.Stream) error {
			chunk, err := c.queue.reserve(size-at, c.mostPinned)
			if err == nil {
				err = move(s, chunk, at)
				at += len(chunk.Bytes)
			}
			return err
		})
	}
}

// upload queues a copy of data to new memory, and of zeros for its padding. It has finished with data when it returns.
// If edit is not nil, it may change each chunk on its way.
func (c *call) upload(to driver.DevicePtr, data []byte, edit func(chunk []byte)) {
	c.inChunks(mem.Padded(len(data)), func(s driver.Stream, chunk driver.Pinned, at int) error {
		n := copy(chunk.Bytes, data[at:])
		clear(chunk.Bytes[n:])
		if edit != nil {
			edit(chunk.Bytes[:n])
		}
		return c.device.CopyToDevice(s, to.Add(at), chunk)
	})
}

// download queues a copy that has filled data by the next wait.
func (c *call) download(data []byte, from driver.DevicePtr) {
	c.fence()
	c.inChunks(len(data), func(s driver.Stream, chunk driver.Pinned, at int) error {
		pinned := c.queue.current()
		pinned.arrivals = append(pinned.arrivals, arrival{to: data[at:], from: chunk.Bytes})
		return c.device.CopyToHost(s, chunk, from.Add(at))
	})
}

// zero queues the clearing of size bytes.
func (c *call) zero(at driver.DevicePtr, size int) {
	c.enqueue(func(s driver.Stream) error { return c.device.Memset(s, at, 0, size) })
}
