// Package pump turns a producer that pushes items into a queue from which C can pull them.
//
// [iter.Pull] will not do: it cannot be resumed by a call from another C thread, and cannot be left while it waits.
package pump

import (
	"context"
	"runtime"
	"sync"
)

// An Item is held by a pump until it is taken.
type Item interface {
	Size() int
	Release()
}

// A Task runs on the pump's own thread.
type Task struct {
	// Run may call [Pump.Put]. Its error stops the pump.
	Run func(context.Context) error
	// Release, unless it is nil, follows Run, or takes its place if the pump has stopped.
	Release func()
}

// A Pump runs tasks in order, on one thread, while it has room for their items. It is safe for concurrent use.
type Pump[T Item] struct {
	room   int
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	mu      sync.Mutex
	resume  sync.Cond     // for the pump's thread
	ready   chan struct{} // is closed for those who wait, or nil if there are none
	tasks   []Task
	running bool
	items   []T
	size    int
}

// Start returns a pump that pauses while its items have more than so much room. Stop it.
func Start[T Item](room int) *Pump[T] {
	p := &Pump[T]{room: room, done: make(chan struct{})}
	p.resume.L = &p.mu
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	go p.work()
	return p
}

// Context returns one that ends when the pump stops, with the cause.
func (p *Pump[T]) Context() context.Context { return p.ctx }

// Add queues a task, or releases it and returns why the pump has stopped.
func (p *Pump[T]) Add(t Task) error {
	p.mu.Lock()
	err := context.Cause(p.ctx)
	if err == nil {
		p.tasks = append(p.tasks, t)
		p.resume.Broadcast()
	}
	p.mu.Unlock()
	if err != nil && t.Release != nil {
		t.Release()
	}
	return err
}

func (p *Pump[T]) work() {
	runtime.LockOSThread() // for the sake of C code that keeps state in its thread
	defer runtime.UnlockOSThread()
	defer close(p.done)
	for t, ok := p.nextTask(); ok; t, ok = p.nextTask() {
		if p.ctx.Err() == nil {
			if err := t.Run(p.ctx); err != nil {
				p.cancel(err)
			}
		}
		if t.Release != nil {
			t.Release()
		}
	}
}

// nextTask reports false once the pump has stopped and has none left.
func (p *Pump[T]) nextTask() (t Task, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.tasks) == 0 {
		p.running = false
		p.wake()
		if p.ctx.Err() != nil {
			return t, false
		}
		p.resume.Wait()
	}
	p.running = true
	return pop(&p.tasks), true
}

func pop[T any](queue *[]T) (first T) {
	first, (*queue)[0] = (*queue)[0], first
	*queue = (*queue)[1:]
	return first
}

func (p *Pump[T]) wake() {
	if p.ready != nil {
		close(p.ready)
		p.ready = nil
	}
}

// Offer wakes those who wait, if there is an item. Call it before anything that may take long.
func (p *Pump[T]) Offer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.items) > 0 {
		p.wake()
	}
}

// Put takes over an item, even if it fails, and returns when there is room for more. It wakes those who wait only
// once half the room is used, since they would otherwise take a core from the task for each item.
func (p *Pump[T]) Put(item T) error {
	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		item.Release()
		return context.Cause(p.ctx)
	}
	defer p.mu.Unlock()
	p.items, p.size = append(p.items, item), p.size+item.Size()
	if p.size > p.room/2 {
		p.wake()
	}
	for p.size > p.room && p.ctx.Err() == nil {
		p.resume.Wait()
	}
	return context.Cause(p.ctx)
}

// Ready returns a channel that is closed once there is an item, or every task has run. It is nil if that is so already.
func (p *Pump[T]) Ready() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.items) > 0 || p.ctx.Err() != nil || !p.running && len(p.tasks) == 0 {
		return nil
	}
	if p.ready == nil {
		p.ready = make(chan struct{})
	}
	return p.ready
}

// Take hands over the oldest item, if there is one. It does not wait. Once there is none, it also says why the pump has
// stopped, if it has.
func (p *Pump[T]) Take() (item T, ok bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.items) == 0 {
		return item, false, context.Cause(p.ctx)
	}
	item = pop(&p.items)
	if p.size -= item.Size(); p.size <= p.room/2 { // and not sooner, so that the two sides seldom wake each other
		p.resume.Broadcast()
	}
	return item, true, nil
}

// Stop releases the items. The channel is closed once the task under way has returned, and all have been released.
func (p *Pump[T]) Stop(cause error) <-chan struct{} {
	p.mu.Lock()
	p.cancel(cause)
	items := p.items
	p.items, p.size = nil, 0
	p.resume.Broadcast()
	p.wake()
	p.mu.Unlock()
	for _, item := range items { // without the lock, since a release may wait for Python's
		item.Release()
	}
	return p.done
}
