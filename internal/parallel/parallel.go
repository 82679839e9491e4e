// Package parallel runs the shares of one call on several threads.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// Each runs work(0) to work(n-1) at once, the first on the calling goroutine, and returns when all have ended. If any
// panics, so does Each, and only then: the caller can recover, and no share still uses what it releases.
func Each(n int, work func(i int)) {
	var (
		others sync.WaitGroup
		first  sync.Once
		fault  error
	)
	guarded := func(i int) {
		defer func() {
			if cause := recover(); cause != nil {
				first.Do(func() { fault = fmt.Errorf("%v\n\n%s", cause, debug.Stack()) })
			}
		}()
		work(i)
	}
	for i := 1; i < n; i++ {
		others.Go(func() { guarded(i) })
	}
	guarded(0)
	if others.Wait(); fault != nil {
		panic(fault)
	}
}
