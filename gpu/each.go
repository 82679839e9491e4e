package gpu

import (
	"context"
	"iter"
)

// each calls work for every i below n, side by side: one that has to wait is paused until all the others have finished
// or been paused too, and then one wait serves them all. Work may call each in its turn.
//
// These tasks are coroutines. So they run one at a time, on the thread to which the device's context is bound.
func (c *call) each(n int, work func(i int)) {
	if n == 1 {
		work(0)
		return
	}
	outer, begun := c.pause, 0
	defer func() { c.pause = outer }()
	worker := func(yield func(struct{}) bool) {
		c.pause = func() {
			own := c.pause
			if !yield(struct{}{}) {
				c.fail(context.Canceled) // another has panicked, and this one need only get to its end
			}
			c.pause = own
		}
		for begun < n {
			begun++
			work(begun - 1)
		}
	}

	var paused []func() (struct{}, bool)
	for begun < n {
		resume, stop := iter.Pull(worker)
		defer stop()
		if _, waits := resume(); waits {
			paused = append(paused, resume)
		}
	}
	for len(paused) > 0 {
		c.pause = outer
		c.wait()
		still := paused[:0]
		for _, resume := range paused {
			if _, waits := resume(); waits {
				still = append(still, resume)
			}
		}
		paused = still
	}
}
