package parallel

// A Task is work that goes on beside its caller's. The zero value has ended.
type Task struct{ round round }

// Start runs work on a goroutine of its own. Call it once.
func (t *Task) Start(work func()) {
	t.round.work = func(int) { work() }
	t.round.unfinished.Add(1)
	go t.round.run(0)
}

// Wait returns when the work has ended. If that panicked, so does the first Wait.
func (t *Task) Wait() {
	t.round.unfinished.Wait()
	if fault := t.round.fault; fault != nil {
		t.round.fault = nil
		panic(fault)
	}
}
