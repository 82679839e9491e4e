package gpu

import (
	"context"
	"errors"
	"sync"

	"github.com/cleave-go/cleave/internal/driver"
)

const (
	// maxQueues bounds the calls that use the device at once, and with them the pinned memory.
	maxQueues = 8
	// pinnedSize is large enough for the copy of one buffer to outlast its launch many times over.
	pinnedSize = 2 << 20
	// bulkPinned buffers let the host work on one while the device works on the other. That is all that a batch needs on
	// its way, whatever its size.
	bulkPinned = 2
	// maxPinned buffers let the tables of thousands of partitions of hundreds of columns pass without a wait.
	maxPinned = 16
	// chunkAlignment keeps copies on cache lines, and every number within one chunk.
	chunkAlignment = 64
)

// A queue is a stream and the pinned memory through which its copies pass. One call has it at a time.
type queue struct {
	device driver.Device
	stream driver.Stream // of the call in hand: own, or the caller's
	own    driver.Stream
	pinned []*pinnedBuffer // those in use come first, the oldest first of all
	inUse  int
}

type pinnedBuffer struct {
	memory   driver.Pinned
	used     int
	done     driver.Event // recorded when the buffer is full
	arrivals []arrival
}

// An arrival is a download that has yet to be copied out of its buffer.
type arrival struct{ to, from []byte }

// prepare chooses the stream for a call, and creates whatever the queue still lacks.
func (q *queue) prepare(caller *caller) (err error) {
	if q.own == 0 {
		q.own, err = q.device.NewStream()
	}
	q.stream = q.own
	if caller != nil {
		q.stream = caller.stream
	}
	for i := 0; i < bulkPinned && err == nil; i++ {
		err = q.pin(i)
	}
	q.inUse = 1
	return err
}

// pin creates whatever buffer i lacks.
func (q *queue) pin(i int) (err error) {
	if i == len(q.pinned) {
		q.pinned = append(q.pinned, new(pinnedBuffer))
	}
	b := q.pinned[i]
	if len(b.memory.Bytes) == 0 {
		b.memory, err = q.device.AllocPinned(pinnedSize)
	}
	if err == nil && b.done == 0 {
		b.done, err = q.device.NewEvent()
	}
	return err
}

// current returns the buffer that is being filled.
func (q *queue) current() *pinnedBuffer { return q.pinned[q.inUse-1] }

func (q *queue) destroy() (err error) {
	if q.own != 0 {
		err = q.device.DestroyStream(q.own)
	}
	for _, b := range q.pinned {
		if len(b.memory.Bytes) > 0 {
			err = errors.Join(err, q.device.FreePinned(b.memory))
		}
		if b.done != 0 {
			err = errors.Join(err, q.device.DestroyEvent(b.done))
		}
	}
	return err
}

// reserve returns pinned memory for as much of a copy of size bytes as it can, with at most a given number of buffers in
// use. That is a whole number of [chunkAlignment] unless it is all.
func (q *queue) reserve(size, most int) (driver.Pinned, error) {
	if q.current().used == pinnedSize {
		if err := q.turn(most); err != nil {
			return driver.Pinned{}, err
		}
	}
	b := q.current()
	memory := b.memory.Slice(b.used, min(b.used+size, pinnedSize))
	b.used += ceilDiv(len(memory.Bytes), chunkAlignment) * chunkAlignment
	return memory, nil
}

// turn leaves the current buffer to the device and takes another, or else the oldest once the device has finished with it.
func (q *queue) turn(most int) error {
	if err := q.device.Record(q.stream, q.current().done); err != nil {
		return err
	}
	if q.inUse < most {
		if err := q.pin(q.inUse); err != nil {
			return err
		}
		q.inUse++
		return nil
	}
	oldest := q.pinned[0]
	if err := q.device.SynchronizeEvent(oldest.done); err != nil {
		return err
	}
	oldest.deliver()
	copy(q.pinned, q.pinned[1:q.inUse])
	q.pinned[q.inUse-1] = oldest
	return nil
}

// wait returns when all the queued work is done and every download has arrived.
func (q *queue) wait() error {
	if err := q.device.SynchronizeStream(q.stream); err != nil {
		return err
	}
	for _, b := range q.pinned {
		b.deliver()
	}
	q.inUse = 1
	return nil
}

// abandon waits for the queued work of a call that has failed, so that its memory can be reused.
func (q *queue) abandon() {
	_ = q.device.SynchronizeStream(q.stream) // if this fails too, the context is lost and runs nothing more
	for _, b := range q.pinned {
		b.reset()
	}
}

func (b *pinnedBuffer) deliver() {
	for _, a := range b.arrivals {
		copy(a.to, a.from)
	}
	b.reset()
}

func (b *pinnedBuffer) reset() {
	clear(b.arrivals)
	b.used, b.arrivals = 0, b.arrivals[:0]
}

// queues lends out up to maxQueues, the most recently used first, so that no more exist than have been needed at once.
type queues struct {
	turns chan struct{}
	mu    sync.Mutex
	idle  []*queue
}

// get returns a queue that has yet to be prepared.
func (qs *queues) get(ctx context.Context, device driver.Device) (*queue, error) {
	select {
	case qs.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.idle) == 0 {
		return &queue{device: device}, nil
	}
	q := qs.idle[len(qs.idle)-1]
	qs.idle = qs.idle[:len(qs.idle)-1]
	return q, nil
}

func (qs *queues) put(q *queue) {
	qs.mu.Lock()
	qs.idle = append(qs.idle, q)
	qs.mu.Unlock()
	<-qs.turns
}

// destroy must not overlap any call.
func (qs *queues) destroy() (err error) {
	for _, q := range qs.idle {
		err = errors.Join(err, q.destroy())
	}
	qs.idle = nil
	return err
}
