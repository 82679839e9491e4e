package cuda_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestProperties(t *testing.T) {
	device := simctl.OpenDevice(t)
	d := device.Properties()
	free, total, err := device.MemoryInfo()
	t.Logf("%+v, %d of %d bytes free", d, free, total)
	if err != nil || free <= 0 || free > total {
		t.Errorf("implausible memory (%v)", err)
	}
	if d.Name == "" || d.Multiprocessors < 1 || d.ComputeMajor*10+d.ComputeMinor < 75 || d.SharedPerBlock != 48<<10 ||
		d.SharedPerBlockOptIn < 64<<10 {
		t.Error("implausible properties")
	}
}

func TestOpenAbsentOrdinal(t *testing.T) {
	simctl.OpenDevice(t)
	for _, ordinal := range []int{-1, 1 << 20} {
		if _, err := cuda.Open(ordinal, 0); !errors.Is(err, driver.ErrNoDevice) {
			t.Errorf("device %d: %v", ordinal, err)
		}
	}
}

func TestOpenUnusableDriver(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	expect := func(want error, text string) {
		t.Helper()
		_, err := cuda.Open(0, 0)
		r.Expect(err, want)
		if !driver.Unavailable(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("%v: want it to be Unavailable and to say %q", err, text)
		}
	}
	simctl.FailCall(t, "cuInit", 1, driver.ErrStubDriver)
	expect(driver.ErrStubDriver, "stub")
	simctl.FailCall(t, "cuInit", 1, driver.ErrNoDevice)
	expect(driver.ErrNoDevice, "cuda: cuInit: no device (CUDA error 100)")
	simctl.SetDriverVersion(t, 12030)
	expect(driver.ErrDriverTooOld, "supports CUDA 12.3")
}

func TestAMachineAtFaultIsToldWhatToDo(t *testing.T) {
	simctl.OpenSimulated(t)
	for result, want := range map[driver.Result]string{
		46: "nvidia-smi", 221: "libnvidia-ptxjitcompiler", 222: "r550", 223: "CUDA_DISABLE_PTX_JIT",
		802: "fabricmanager", 803: "reboot", 804: "cuda-compat",
	} {
		simctl.FailCall(t, "cuInit", 1, result)
		_, err := cuda.Open(0, 0)
		if !errors.Is(err, result) || !strings.Contains(err.Error(), want) || driver.Unavailable(err) != (result == 222) {
			t.Errorf("%v: want it to say %q, and to be Unavailable only if the driver is too old", err, want)
		}
	}
}

func TestOpenReportsEachFailedCall(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	for n := 1; ; n++ {
		finish := simctl.FailCall(t, simctl.AnyCall, n, driver.ErrOutOfMemory)
		device, err := cuda.Open(0, 0)
		if !finish() {
			r.Check(err)
			r.Check(device.Close())
			return
		}
		r.Expect(err, driver.ErrOutOfMemory)
	}
}

func TestDoRestoresTheContext(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenDevice(t)}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	current := func() error {
		context, err := r.Device.CurrentContext()
		if err == nil && context == 0 {
			return driver.ErrInvalidContext
		}
		return err
	}

	r.Expect(current(), driver.ErrInvalidContext)
	r.Check(r.Device.Do(func() error {
		r.Expect(r.Device.Do(func() error { return errors.ErrUnsupported }), errors.ErrUnsupported)
		return current()
	}))
	r.Expect(current(), driver.ErrInvalidContext)

	func() {
		defer func() { _ = recover() }()
		r.Check(r.Device.Do(func() error { panic("out") }))
	}()
	r.Expect(current(), driver.ErrInvalidContext)
}

func TestClosingLeavesTheContextToOthers(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		memory := r.Upload([]uint32{7})
		context, err := r.Device.CurrentContext()
		r.Check(err)
		for _, open := range []func() (driver.Device, error){
			func() (driver.Device, error) { return cuda.Open(0, 0) },
			func() (driver.Device, error) { return cuda.Open(0, context) },
		} {
			other, err := open()
			r.Check(err)
			if other.Properties() != r.Device.Properties() {
				t.Errorf("got %+v, want %+v", other.Properties(), r.Device.Properties())
			}
			r.Check(other.Do(other.Synchronize))
			r.Check(other.Close())
			r.Check(other.Close())
			r.Expect(other.Do(other.Synchronize), driver.ErrInvalidContext)
		}
		expectWords(r, r.Download(memory, 1), []uint32{7})
	})
}
