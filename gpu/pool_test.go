package gpu_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

// withPool runs a test on a clock of its own. It can ask how many device bytes have been allocated and not freed.
func withPool(t *testing.T, mode string, test func(f fixture, allocated func() int64)) {
	device := simctl.OpenSimulated(t)
	t.Setenv("CLEAVE_GPU_POOL", mode)
	synctest.Test(t, func(t *testing.T) {
		before := simctl.ReadCounters().Live.DeviceBytes
		test(openWith(t, device), func() int64 {
			synctest.Wait()
			return simctl.ReadCounters().Live.DeviceBytes - before
		})
	})
}

// resident returns a batch of one buffer.
func (f fixture) resident(size int) *batch.Batch {
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Uint8, size))
	host.Columns[0].Validity, host.Columns[0].Nulls = nil, 0
	return must(f.gpu.Upload(f.ctx, host))
}

func TestUnusedMemoryGoesBackUnasked(t *testing.T) {
	const held, large, small = 1 << 12, 1 << 20, 1 << 10
	withPool(t, "", func(f fixture, allocated func() int64) {
		defer f.resident(held).Release()
		f.resident(large).Release()
		exported := f.resident(2 * large)
		f.gpu.Lend([]batch.Buffer{exported.Columns[0].Values})()
		exported.Release()

		// A stream of small batches keeps its own memory, but not that of the large ones before it.
		before := simctl.ReadCounters().DeviceAllocations
		for range 5 {
			f.resident(small).Release()
			time.Sleep(700 * time.Millisecond)
		}
		if made := simctl.ReadCounters().DeviceAllocations - before; made != 1 || allocated() != held+small {
			f.Errorf("the stream made %d allocations, and %d bytes remain", made, allocated())
		}
		if time.Sleep(2 * time.Second); allocated() != held {
			f.Errorf("%d bytes remain after it, want %d", allocated(), held)
		}
	})
}

func TestThePoolCanBeToldToKeepItsMemory(t *testing.T) {
	withPool(t, "keep", func(f fixture, allocated func() int64) {
		f.resident(1 << 10).Release()
		if time.Sleep(time.Hour); allocated() != 1<<10 {
			f.Errorf("%d bytes remain", allocated())
		}
	})
}

func TestLentMemoryCostsOneWaitWhenItIsNeeded(t *testing.T) {
	f := openPooled(t)
	waitsOf := func(step func()) int64 {
		before := simctl.ReadCounters().HostWaits
		step()
		return simctl.ReadCounters().HostWaits - before
	}
	host := f.mixed(100)
	resident := must(f.gpu.Upload(f.ctx, host))
	if waits := waitsOf(func() {
		for i := range resident.Columns {
			slice := mem.Slice(resident.Columns[i].Values, 1, 2)
			f.gpu.Lend([]batch.Buffer{slice, resident.Columns[i].Validity})()
			slice.Release()
		}
		resident.Release()
	}); waits != 0 {
		t.Errorf("releasing waited %d times", waits)
	}

	simctl.FailCall(t, "cuCtxSynchronize", 1, driver.ErrLaunchFailed)
	f.expect(errorOf(f.gpu.Upload(f.ctx, host)), driver.ErrLaunchFailed)
	for _, want := range []int64{2, 1} { // the upload has a wait of its own
		if waits := waitsOf(func() { must(f.gpu.Upload(f.ctx, host)).Release() }); waits != want {
			t.Errorf("an upload waited %d times, want %d", waits, want)
		}
	}
}

func TestLendingTrimmingAndCallsAtOnce(t *testing.T) {
	f := open(t)
	host := f.mixed(50)
	plan := hashOf(host, 4, "c0")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 5 {
				resident := must(f.gpu.Upload(f.ctx, host))
				release := f.gpu.Lend([]batch.Buffer{resident.Columns[0].Values})
				resident.Release()
				release()
				if err := errors.Join(f.roundTrip(f.ctx, plan, host, heap), f.gpu.Trim()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

// Columns that take turns cannot pass a thread on once it has been left locked, as it is when a context cannot be dropped.
func TestTheContextFailsToDropAfterAColumnHasNeededLentMemory(t *testing.T) {
	f := openPooled(t)
	resident := must(f.gpu.Upload(f.ctx, f.mixed(100)))
	defer resident.Release()
	compact := func() (*batch.Batch, error) {
		return backend.Reshape(f.ctx, f.gpu, reshape.Concat, []*batch.Batch{resident})
	}
	lent := must(compact())
	f.gpu.Lend([]batch.Buffer{lent.Columns[0].Values})()
	lent.Release()

	simctl.FailCall(t, "cuCtxPopCurrent_v2", 1, driver.ErrLaunchFailed)
	failure := make(chan error)
	go func() { failure <- errorOf(compact()) }() // the thread ends with it
	f.expect(<-failure, driver.ErrLaunchFailed)
}
