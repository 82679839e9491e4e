package gpu

import (
	"context"

	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
)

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
