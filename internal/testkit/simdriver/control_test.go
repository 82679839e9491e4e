package simdriver_test

import (
	"strings"
	"testing"

	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestNameSaysSimulated(t *testing.T) {
	if name := simctl.OpenDevice(t).Properties().Name; strings.Contains(name, "simulated") != simctl.Simulated() {
		t.Errorf("the device is %q, and Simulated says %t", name, simctl.Simulated())
	}
}

func TestMemorySize(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		simctl.SetMemorySize(t, 1000)
		r.Alloc(600)
		if free, total, err := r.Device.MemoryInfo(); free != 400 || total != 1000 || err != nil {
			t.Errorf("%d of %d bytes are free (%v)", free, total, err)
		}
		_, err := r.Device.Alloc(401)
		r.Expect(err, driver.ErrOutOfMemory)
		r.Alloc(400)
	})
}

func TestFailCall(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		finish := simctl.FailCall(t, "cuMemAlloc_v2", 2, driver.ErrOutOfMemory)
		r.Alloc(1)
		r.Pin(1)
		_, err := r.Device.Alloc(1)
		r.Expect(err, driver.ErrOutOfMemory)
		r.Alloc(1)
		if !finish() {
			t.Error("finish denies a failure that happened")
		}

		finish = simctl.FailCall(t, simctl.AnyCall, 2, driver.ErrOutOfMemory)
		r.Pin(1)
		if finish() {
			t.Error("finish claims a failure that did not happen")
		}
		r.Pin(1)
	})
}

func TestCounters(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		want := simctl.ReadCounters()
		r.NewStream()
		r.NewEvent()
		plantedFaults[0].passWhenCorrect(r)

		const size = 4 * plantedThreads
		want.Live.DeviceAllocations += 2
		want.Live.DeviceBytes += 2 * size
		want.Live.PinnedAllocations += 2
		want.Live.Streams++
		want.Live.Events++
		want.Live.Modules++
		want.Calls += 13
		want.DeviceAllocations += 2
		want.Launches++
		want.HostWaits += 2
		want.Uploads++
		want.UploadBytes += size
		want.Downloads++
		want.DownloadBytes += size
		if got := simctl.ReadCounters(); got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

// recorder is a test that notes its failure instead of failing.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestClosingTheDeviceHidesNoLeak(t *testing.T) {
	var leaky recorder
	t.Run("leak", func(t *testing.T) {
		leaky.TB = t
		simctl.CheckLeaks(&leaky)
		r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
		r.Check(r.Device.Do(func() error {
			_, err := r.Device.Alloc(1)
			return err
		}))
	})
	if leaky.failed != simctl.Simulated() {
		t.Errorf("CheckLeaks failed: %t", leaky.failed)
	}
}
