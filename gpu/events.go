package gpu

import (
	"context"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/backend"
)

func (g *gpu) Await(ctx context.Context, event uintptr, reads ...backend.Read) error {
	return g.do(ctx, func(c *call) {
		if event != 0 {
			c.enqueue(func(s cuda.Stream) error { return s.Wait(cuda.Event(event)) })
		}
		for _, read := range reads {
			c.download(read.To, cuda.DevicePtr(read.From))
		}
	})
}

func (g *gpu) Signal(ctx context.Context) (event uintptr, destroy func(), err error) {
	err = g.do(ctx, func(c *call) {
		handle, err := cuda.NewEvent()
		if err != nil {
			c.fail(err)
			return
		}
		event = uintptr(handle)
		done := g.memory.keepOpen()
		destroy = func() {
			_ = g.device.Do(handle.Destroy) // there is nobody to tell
			done()
		}
		c.results = append(c.results, releaseFunc(destroy))
		c.fail(c.queue.stream.Record(handle))
	})
	return event, destroy, err
}

type releaseFunc func()

func (f releaseFunc) Release() { f() }
