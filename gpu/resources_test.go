package gpu_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave/gpu"
	"github.com/cleave-go/cleave/internal/backend"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/testkit/arrowgen"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestSteadyStateAllocatesNothingAndWaitsOnce(t *testing.T) {
	f := openPooled(t)
	host := f.mixed(tile + 1)
	resident := f.upload(host)
	byRange := routing.Of(must(rangeOf(host, 50, false, "c1").Bind(host.Schema)))
	defer must(f.gpu.Hold(f.ctx, byRange.Tables()...))()

	for _, plan := range []*routing.Plan{hashOf(host, 256, "c0"), hashOf(host, 70_000, "c1"), byRange} {
		must(f.gpu.Partition(f.ctx, plan, resident)).Release()
		before := simctl.ReadCounters()
		must(f.gpu.Partition(f.ctx, plan, resident)).Release()
		after := simctl.ReadCounters()
		allocations, waits := after.DeviceAllocations-before.DeviceAllocations, after.HostWaits-before.HostWaits
		if allocations != 0 || waits != 1 || after.Live != before.Live {
			t.Errorf("into %d partitions: %d allocations and %d waits; %+v became %+v",
				plan.Partitions, allocations, waits, before.Live, after.Live)
		}
	}
}

func TestEqualBoundariesAreUploadedOnce(t *testing.T) {
	const boundaries = 5000
	f := openPooled(t)
	host := f.mixed(100)
	resident := f.upload(host)
	newPlan := func() *routing.Plan {
		return routing.Of(must(rangeOf(host, boundaries, false, "c0").Bind(host.Schema)))
	}
	expectTables := func(want int64, step func()) {
		t.Helper()
		before := simctl.ReadCounters().UploadBytes
		step()
		if got := (simctl.ReadCounters().UploadBytes - before) / (8 * boundaries); got != want {
			t.Errorf("%d tables were uploaded, want %d", got, want)
		}
	}
	route := func() { f.expectRoute(newPlan(), resident, host) }

	var first, second func()
	expectTables(1, func() { first = must(f.gpu.Hold(f.ctx, newPlan().Tables()...)) })
	expectTables(0, func() { second = must(f.gpu.Hold(f.ctx, newPlan().Tables()...)) })
	first()
	first()
	expectTables(0, route)
	second()
	expectTables(1, route)
}

func TestWithoutThePoolMemoryGoesStraightBack(t *testing.T) {
	t.Setenv("CLEAVE_GPU_POOL", "off")
	f := openWith(t, simctl.OpenSimulated(t))
	host := f.mixed(100)
	before := simctl.ReadCounters().Live.DeviceBytes
	f.check(f.roundTrip(f.ctx, hashOf(host, 3000, "c1"), host, heap))
	if after := simctl.ReadCounters().Live.DeviceBytes; after != before {
		t.Errorf("%d bytes are still allocated", after-before)
	}
}

// Halving a batch until it fits is how a stream copes. What the larger tries left in the pool must not be in the way.
func TestOutOfMemoryLeavesTheBackendUsable(t *testing.T) {
	f := openPooled(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Int64, 2048), f.fixed(&arrow.FixedSizeBinaryType{ByteWidth: 512}, 2048))
	plan := hashOf(host, 16, "c0")
	simctl.SetMemorySize(t, 700<<10)
	f.expect(f.roundTrip(f.ctx, plan, host, heap), gpu.ErrOutOfMemory)                // no room for the input
	f.expect(f.roundTrip(f.ctx, plan, host.Slice(0, 1024), heap), gpu.ErrOutOfMemory) // none for the output
	for from := 0; from < host.Rows; from += 512 {
		f.check(f.roundTrip(f.ctx, plan, host.Slice(from, from+512), heap))
	}
}

func TestEveryDriverCallFailingInTurn(t *testing.T) {
	f := openPooled(t)
	host := batchOf(f.strings(arrow.BinaryTypes.Binary, 40, f.upTo(9)))
	plan := routing.Of(must(rangeOf(host, 3, false, "c0").Bind(host.Schema)))
	results := memory.NewCheckedAllocator(heap)
	defer results.AssertSize(t, 0)

	for n, failed := 1, true; failed; n++ {
		// On a goroutine of its own, since a thread that cannot drop the context is not used again.
		f.run(n, func(f fixture) {
			simctl.CheckLeaks(f)
			finish := simctl.FailCall(f, simctl.AnyCall, n, driver.ErrLaunchFailed)
			var err error
			if f.gpu, err = gpu.Open(0, 0); err == nil {
				defer func() { f.check(f.gpu.Close()) }()
				err = f.roundTrip(f.ctx, plan, host, results)
			}
			if failed = finish(); !failed {
				f.check(err)
				return
			}
			f.expect(err, driver.ErrLaunchFailed)
			if f.gpu != nil {
				f.check(f.roundTrip(f.ctx, plan, host, results))
			}
		})
		if t.Failed() {
			return
		}
	}
}

// What the driver refuses to free stays allocated, so there is no check for leaks.
func TestCloseReportsEveryFailedCall(t *testing.T) {
	simctl.OpenSimulated(t)
	for n, failed := 1, true; failed && !t.Failed(); n++ {
		t.Run("", func(t *testing.T) {
			g := must(gpu.Open(0, 0))
			must(g.Upload(t.Context(), batchOf(arrowgen.New(1).Record(1, arrow.PrimitiveTypes.Int32).Column(0)))).Release()
			finish := simctl.FailCall(t, simctl.AnyCall, n, driver.ErrInvalidValue)
			err := g.Close()
			if failed = finish(); failed != errors.Is(err, driver.ErrInvalidValue) {
				t.Errorf("call %d failed: %t; got error %v", n, failed, err)
			}
		})
	}
}

// A lateContext is cancelled after a number of looks at it.
type lateContext struct {
	context.Context
	looks int
}

func (c *lateContext) Err() error {
	if c.looks--; c.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingAtEveryStep(t *testing.T) {
	f := open(t)
	host := batchOf(f.strings(arrow.BinaryTypes.Binary, 40, f.upTo(9)))
	plan := hashOf(host, 4, "c0")
	results := memory.NewCheckedAllocator(heap)
	defer results.AssertSize(t, 0)
	for looks := 0; ; looks++ {
		err := f.roundTrip(&lateContext{f.ctx, looks}, plan, host, results)
		if err == nil && looks > 0 {
			return
		}
		f.expect(err, context.Canceled)
	}
}

func TestConcurrentCallsAndClose(t *testing.T) {
	f := open(t)
	var first, all sync.WaitGroup
	shared := f.mixed(50)
	for i := range 12 { // more than there are streams
		host := f.mixed(50 + i)
		plan := routing.Of(must(rangeOf(shared, 20, false, "c1").Bind(host.Schema)))
		first.Add(1)
		all.Go(func() {
			err := f.roundTrip(f.ctx, plan, host, heap)
			first.Done()
			for err == nil {
				err = f.roundTrip(f.ctx, plan, host, heap)
			}
			if !errors.Is(err, backend.ErrClosed) {
				t.Error(err)
			}
		})
	}
	first.Wait()
	f.check(f.gpu.Close())
	all.Wait()
}

func TestResultsOutliveClose(t *testing.T) {
	f := open(t)
	host := f.mixed(100)
	plan := routing.Of(must(rangeOf(host, 5, false, "c0").Bind(host.Schema)))
	resident, release := f.upload(host), must(f.gpu.Hold(f.ctx, plan.Tables()...))
	parts := must(f.gpu.Partition(f.ctx, plan, resident))
	f.check(f.gpu.Close())
	f.expect(errorOf(f.gpu.Partition(f.ctx, plan, resident)), backend.ErrClosed)
	release()
	f.expectParts(parts, must(f.cpu.Partition(f.ctx, plan, host)))
}

// A pausingAllocator calls pause before its second allocation.
type pausingAllocator struct {
	memory.Allocator
	calls int
	pause func()
}

func (a *pausingAllocator) Allocate(size int) []byte {
	if a.calls++; a.calls == 2 {
		a.pause()
	}
	return a.Allocator.Allocate(size)
}

// The test driver runs work only when something waits for it. So if one call's download is still queued after another
// batch has made its whole trip, the two shared no lock, stream or wait, and a GPU is free to overlap them.
func TestConcurrentCallsDoNotWaitForEachOther(t *testing.T) {
	f := openPooled(t)
	host := batchOf(f.fixed(arrow.PrimitiveTypes.Int64, 100))
	plan := hashOf(host, 4, "c0")
	var before, after int64
	f.check(f.roundTrip(f.ctx, plan, host, &pausingAllocator{Allocator: heap, pause: func() {
		before = simctl.ReadCounters().Queued
		var other sync.WaitGroup
		other.Go(func() {
			if err := f.roundTrip(f.ctx, plan, host, heap); err != nil {
				t.Error(err)
			}
		})
		other.Wait()
		after = simctl.ReadCounters().Queued
	}}))
	if before == 0 || after != before {
		t.Errorf("the first call had %d pieces of work queued, and %d after the second", before, after)
	}
}
