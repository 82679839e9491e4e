package parallel

import "sync/atomic"

// A Crew runs steps in the background while its caller prepares the next ones. Between rounds its goroutines poll
// briefly and then end, so rounds that follow each other closely wake no thread. One goroutine makes all its calls.
type Crew struct {
	// Size is the most goroutines, apart from the caller's.
	Size int

	current atomic.Pointer[round] // nil once the crew has been dismissed
	members atomic.Int64
	running *round
}

// Start begins work(0) to work(n-1). The round before must have been waited for.
func (c *Crew) Start(n int, work func(i int)) {
	c.running = newRound(n, work)
	c.current.Store(c.running)
	for range min(c.Size, n) - int(c.members.Load()) {
		c.members.Add(1)
		go c.serve()
	}
}

func (c *Crew) serve() {
	defer c.members.Add(-1)
	var last *round
	for pollUntil(mostPolling, func() bool { return c.current.Load() != last }) {
		last = c.current.Load()
		if last == nil {
			return
		}
		last.take()
	}
}

// Wait takes the steps that have not been started, and returns when all have ended. If any has panicked, so does Wait.
func (c *Crew) Wait() {
	if r := c.running; r != nil {
		c.running = nil
		r.take()
		r.wait(mostPolling)
	}
}

// Dismiss is Wait, after which the goroutines end at once. The crew may be started again.
func (c *Crew) Dismiss() {
	defer c.current.Store(nil)
	c.Wait()
}
