// Package parallel runs the steps of one call on several threads.
package parallel

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// mostPolling is about what it takes to wake a thread in a virtual machine, and so how far the other threads trail
	// the caller's.
	mostPolling = 300 * time.Microsecond
	// mostPolls ends the polling where the clock stands still, as under testing/synctest.
	mostPolls = 1 << 15
)

// Each runs work(0) to work(n-1) at once, some on the caller's goroutine, and returns when all have ended.
// If any panics, so does Each, and only then: the caller can recover, and no work still uses what it releases.
func Each(n int, work func(i int)) {
	if n == 1 {
		work(0)
		return
	}
	r := newRound(n, work)
	for range n { // one to spare: the scheduler is slow to hand the newest goroutine to another thread
		go r.take()
	}
	start := time.Now()
	r.take()
	r.wait(min(time.Since(start), mostPolling))
}

// A round is the steps of some work, which any goroutine may take.
type round struct {
	n            int64
	work         func(i int)
	taken, ended atomic.Int64
	unfinished   sync.WaitGroup // to sleep on, as ended is to poll
	first        sync.Once
	fault        error
}

func newRound(n int, work func(i int)) *round {
	r := &round{n: int64(n), work: work}
	r.unfinished.Add(n)
	return r
}

// take runs steps until none is left to start.
func (r *round) take() {
	for i := r.taken.Add(1) - 1; i < r.n; i = r.taken.Add(1) - 1 {
		r.run(int(i))
	}
}

// wait returns when the steps have ended, and raises their panic. It polls for a while first: a caller from C is locked
// to its thread, and very slow to wake if it sleeps.
func (r *round) wait(polling time.Duration) {
	pollUntil(polling, func() bool { return r.ended.Load() == r.n })
	r.unfinished.Wait()
	if r.fault != nil {
		panic(r.fault)
	}
}

// pollUntil reports whether something came true within a time.
func pollUntil(limit time.Duration, done func() bool) bool {
	start := time.Now()
	for i := 0; i < mostPolls && time.Since(start) < limit; i++ {
		if done() {
			return true
		}
	}
	return done()
}

// FaultOf describes work that did not return, given what was recovered. That is nil if its goroutine was ended, as by
// [runtime.Goexit].
func FaultOf(cause any) error {
	err, _ := cause.(error)
	switch {
	case cause == nil:
		err = errors.New("a goroutine exited in the middle of its work")
	case err == nil:
		err = fmt.Errorf("%v", cause)
	}
	return fmt.Errorf("%w\n\n%s", err, debug.Stack())
}

func (r *round) run(i int) {
	returned := false
	defer func() {
		if !returned {
			fault := FaultOf(recover())
			r.first.Do(func() { r.fault = fault })
		}
		r.unfinished.Done()
		r.ended.Add(1)
	}()
	r.work(i)
	returned = true
}
