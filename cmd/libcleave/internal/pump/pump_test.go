package pump

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

type item struct {
	number int
	live   *atomic.Int64
}

func (item) Size() int  { return 1 }
func (i item) Release() { i.live.Add(-1) }

// counting returns a task that puts so many items, and then returns an error, which may be nil.
func counting(p *Pump[item], count int, live *atomic.Int64, err error) Task {
	live.Add(1)
	run := func(context.Context) error {
		for n := range count {
			live.Add(1)
			if err := p.Put(item{n, live}); err != nil {
				return err
			}
		}
		return err
	}
	return Task{run, func() { live.Add(-1) }}
}

func TestItemsComeInOrderAndThenTheFailure(t *testing.T) {
	var live atomic.Int64
	p, failure := Start[item](4), errors.New("failure")
	_ = p.Add(counting(p, 1000, &live, failure))
	_ = p.Add(counting(p, 1000, &live, nil))
	for want := 0; ; want++ {
		for ready := p.Ready(); ready != nil; ready = p.Ready() {
			<-ready
		}
		got, ok, err := p.Take()
		if !ok {
			if want != 1000 || !errors.Is(err, failure) {
				t.Errorf("got %v after %d items", err, want)
			}
			break
		}
		if got.Release(); got.number != want {
			t.Fatalf("got item %d; want %d", got.number, want)
		}
	}
	if <-p.Stop(nil); live.Load() != 0 {
		t.Errorf("%d items or tasks were not released", live.Load())
	}
}

func TestAFullPumpPausesAndStopReleasesAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var live atomic.Int64
		p, cause := Start[item](4), errors.New("stop")
		_ = p.Add(counting(p, 1000, &live, nil))
		_ = p.Add(counting(p, 1000, &live, nil))
		synctest.Wait()
		if live.Load() != 2+5 {
			t.Errorf("it holds %d tasks and items; want 2 and 5", live.Load())
		}
		<-p.Stop(cause)
		if err := p.Add(counting(p, 1, &live, nil)); !errors.Is(err, cause) || live.Load() != 0 {
			t.Errorf("got %v, and %d items or tasks were not released", err, live.Load())
		}
	})
}
