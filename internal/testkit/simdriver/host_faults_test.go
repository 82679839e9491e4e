package simdriver_test

import (
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestMissingStreamWait(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		words := rig.Count(1, 64)
		arrives := func(wait bool) bool {
			producer := r
			producer.Stream = r.NewStream()
			memory, uploaded := producer.Upload(words), r.NewEvent()
			r.Check(r.Device.Record(producer.Stream, uploaded))
			r.Check(r.Device.Memset(producer.Stream, memory, 0, 4)) // past the event, so the wait must not run it
			if wait {
				r.Check(r.Device.Follow(r.Stream, uploaded))
			}
			defer func() { r.Check(r.Device.SynchronizeStream(producer.Stream)) }()
			return slices.Equal(r.Download(memory, len(words)), words)
		}
		if without, with := arrives(false), arrives(true); without || !with {
			t.Errorf("the words arrive without a wait: %t, and with one: %t", without, with)
		}
	})
}

func TestMissingHostWait(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		words := rig.Count(1, 64)
		pinned, done := r.Pin(4*len(words)), r.NewEvent()
		r.Check(r.Device.CopyToHost(r.Stream, pinned, r.Upload(words)))
		r.Check(r.Device.Record(r.Stream, done))
		if ready, err := r.Device.IsDone(done); ready || err != nil || slices.Equal(rig.Words(pinned), words) {
			t.Errorf("the copy is done before the wait (%t, %v)", ready, err)
		}
		r.Check(r.Device.SynchronizeEvent(done))
		if !slices.Equal(rig.Words(pinned), words) {
			t.Error("the copy is not done after the wait")
		}
	})
}

func TestFreeWhileQueued(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		defer simctl.ClearFault()
		use := func(wait bool) error {
			memory, err := r.Device.Alloc(64)
			r.Check(err)
			r.Check(r.Device.Memset(r.Stream, memory, 0, 64))
			if wait {
				r.Check(r.Device.SynchronizeStream(r.Stream))
			}
			r.Check(r.Device.Free(memory))
			return r.Device.SynchronizeStream(r.Stream)
		}
		r.Check(use(true))
		expectRefusal(r, use(false), driver.ErrIllegalAddress, "freed while queued")
	})
}

// hostCanRead reports whether reading the byte at address does not fault.
func hostCanRead(address cuda.DevicePtr) (can bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { can = recover() == nil }()
	sink = **(**byte)(unsafe.Pointer(&address))
	return can
}

var sink byte

func TestHostAccessToDeviceMemory(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		if pinned := r.Pin(1).Bytes; !hostCanRead(cuda.DevicePtr(uintptr(unsafe.Pointer(&pinned[0])))) {
			t.Error("the host cannot read pinned memory")
		}
		memory := r.Upload(rig.Count(1, 64))
		before := hostCanRead(memory)
		r.Check(r.Device.SynchronizeStream(r.Stream))
		if after := hostCanRead(memory); before || after {
			t.Errorf("the host can read device memory before a copy: %t, and after it: %t", before, after)
		}
	})
}

func TestGoKeepsItsFaultsWhileKernelsRun(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		untouched, stop := r.Alloc(1), make(chan struct{})
		var reader sync.WaitGroup
		defer reader.Wait()
		defer close(stop)
		reader.Go(func() {
			for !hostCanRead(untouched) {
				select {
				case <-stop:
					return
				default:
				}
			}
			t.Error("another thread's fault opened device memory")
		})
		for range 100 {
			plantedFaults[0].passWhenCorrect(r)
		}
	})
}

func TestBadRangesAndHandles(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		memory := r.Alloc(100)
		r.Check(r.Device.CopyToDevice(r.Stream, memory, r.Pin(100)))
		expectRefusal(r, r.Device.CopyToDevice(r.Stream, memory, r.Pin(101)), driver.ErrInvalidValue, "not within one device allocation")
		r.Check(r.Device.Copy(r.Stream, memory, memory.Add(50), 50))
		expectRefusal(r, r.Device.Copy(r.Stream, memory, memory.Add(49), 50), driver.ErrInvalidValue, "overlap")
		expectRefusal(r, r.Device.Free(memory.Add(1)), driver.ErrInvalidValue, "not a live allocation")
		r.Check(r.Device.SynchronizeStream(r.Stream))

		stream, err := r.Device.NewStream()
		r.Check(err)
		r.Check(r.Device.DestroyStream(stream))
		r.Expect(r.Device.SynchronizeStream(stream), driver.ErrInvalidHandle)
	})
}

func TestNoCurrentContext(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	r.Check(r.Device.Do(func() error { return r.Device.SynchronizeStream(r.Stream) }))
	expectRefusal(r, r.Device.SynchronizeStream(r.Stream), driver.ErrInvalidContext, "no current context")

	fromAnotherThread := r.Device.Do(func() error {
		result := make(chan error)
		go func() { result <- r.Device.SynchronizeStream(r.Stream) }()
		return <-result
	})
	expectRefusal(r, fromAnotherThread, driver.ErrInvalidContext, "no current context")
}

func TestKernelsMustMatchThePTX(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		lookup := func(ptx, name string) error {
			_, err := rig.Lookup[plantedArgs](r, r.Load(ptx), name)
			return err
		}
		r.Check(lookup(plantedPTX, "trap"))
		expectRefusal(r, lookup(vocabularyPTX, "trap"), driver.ErrNotFound, "not in the PTX")
		renamed := strings.ReplaceAll(plantedPTX, "take_tickets", "other")
		expectRefusal(r, lookup(renamed, "other"), driver.ErrNotFound, "not in this driver")
		stale := strings.Replace(plantedPTX, "trap_param_0[24]", "trap_param_0[32]", 1)
		expectRefusal(r, lookup(stale, "trap"), driver.ErrInvalidPTX, "24 bytes")

		type shortArgs struct{ _ [16]byte }
		err := rig.Kernel[shortArgs](r, plantedPTX, "trap").Launch(r.Stream, rig.Linear(1, 1), &shortArgs{})
		expectRefusal(r, err, driver.ErrInvalidValue, "has 24 bytes, but the launch passes 16")

		_, err = r.Device.LoadModule(strings.Replace(plantedPTX, ".version 8.4", ".version 8.5", 1))
		r.Expect(err, driver.ErrDriverTooOld)
	})
}

func TestLaunchLimits(t *testing.T) {
	rig.Run(t, simctl.OpenSimulated(t), func(r rig.Rig) {
		const static = 4 * plantedThreads
		kernel := rig.Kernel[plantedArgs](r, plantedPTX, "missing_barrier")
		args := plantedArgs{in: r.Alloc(static), out: r.Alloc(static)}
		launch := func(grid driver.Dim, threads, shared int) error {
			config := driver.LaunchConfig{Grid: grid, Block: driver.Dim{X: threads}, DynamicShared: shared}
			return kernel.Launch(r.Stream, config, &args)
		}
		one := driver.Dim{X: 1}
		expectRefusal(r, launch(driver.Dim{}, 1, 0), driver.ErrInvalidValue, "grid")
		expectRefusal(r, launch(driver.Dim{X: 1, Y: 1 << 16}, 1, 0), driver.ErrInvalidValue, "grid")
		expectRefusal(r, launch(one, plantedThreads+1, 0), driver.ErrInvalidValue, "may have 100 threads")

		r.Check(launch(one, plantedThreads, 48<<10-static))
		expectRefusal(r, launch(one, plantedThreads, 48<<10-static+1), driver.ErrInvalidValue, "opted in")
		expectRefusal(r, r.Device.AllowDynamicShared(kernel.Kernel, 64<<10-static+1), driver.ErrInvalidValue, "exceed")
		r.Check(r.Device.AllowDynamicShared(kernel.Kernel, 64<<10-static))
		r.Check(launch(one, plantedThreads, 64<<10-static))
		r.Check(r.Device.SynchronizeStream(r.Stream))
	})
}
