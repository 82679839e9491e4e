// Package parallel runs the shares of one call on several threads.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// mostPolling is about what it takes to wake a thread, and so how far the other shares trail the caller's.
const mostPolling = 300 * time.Microsecond

// Each runs work(0) to work(n-1), on up to n goroutines of which the caller's is one, and returns when all have ended.
// If any panics, so does Each, and only then: the caller can recover, and no share still uses what it releases.
func Each(n int, work func(i int)) {
	if n == 1 {
		work(0)
		return
	}
	s := &shares{n: int64(n), work: work}
	s.unfinished.Add(n)
	for range n { // one to spare: the scheduler is slow to hand the newest goroutine to another thread
		go s.take()
	}
	start := time.Now()
	s.take()
	// Every share is now done or running. A caller from C is locked to its thread, and very slow to wake if it sleeps.
	for end := time.Now().Add(min(time.Since(start), mostPolling)); s.ended.Load() < s.n && time.Now().Before(end); {
		continue
	}
	if s.unfinished.Wait(); s.fault != nil {
		panic(s.fault)
	}
}

type shares struct {
	n            int64
	work         func(i int)
	taken, ended atomic.Int64
	unfinished   sync.WaitGroup
	first        sync.Once
	fault        error
}

// take runs shares until none is left to start.
func (s *shares) take() {
	for i := s.taken.Add(1) - 1; i < s.n; i = s.taken.Add(1) - 1 {
		s.run(int(i))
	}
}

func (s *shares) run(i int) {
	defer func() {
		if cause := recover(); cause != nil {
			s.first.Do(func() { s.fault = fmt.Errorf("%v\n\n%s", cause, debug.Stack()) })
		}
		s.unfinished.Done()
		s.ended.Add(1)
	}()
	s.work(i)
}
