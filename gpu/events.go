package gpu

import (
	"context"

	"github.com/cleave-go/cleave/cuda"
)

// A Read is a copy that fills host memory from the device.
type Read struct {
	To   []byte
	From cuda.DevicePtr
}

// Await waits until another library's event is done, unless that is zero, and then makes the reads. It is how data that
// is still being written becomes a batch, which any stream may use. The host waits once.
func (g *Backend) Await(ctx context.Context, event cuda.Event, reads ...Read) error {
	_, err := run(ctx, g, func(c *call) struct{} {
		if event != 0 {
			c.enqueue(func(s cuda.Stream) error { return s.Wait(event) })
		}
		for _, read := range reads {
			c.download(read.To, read.From)
		}
		return struct{}{}
	})
	return err
}

// An Event is a point in a stream, for another library to wait on.
type Event struct {
	Handle  cuda.Event
	release func()
}

// Release destroys the event. It must be called once, and may follow [Backend.Close].
func (e *Event) Release() { e.release() }

// Signal returns an event that follows all the work so far on the stream of ctx. The host does not wait.
func (g *Backend) Signal(ctx context.Context) (*Event, error) {
	return run(ctx, g, func(c *call) *Event {
		handle, err := cuda.NewEvent()
		if c.fail(err); err != nil {
			return nil
		}
		done := g.memory.keepOpen()
		event := &Event{handle, func() {
			_ = g.device.Do(handle.Destroy) // Release has nobody to tell
			done()
		}}
		c.results = append(c.results, event)
		c.fail(c.queue.stream.Record(handle))
		return event
	})
}
