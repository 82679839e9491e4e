package cuda_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/rig"
	"github.com/cleave-go/cleave/internal/testkit/simdriver/simctl"
)

func TestProperties(t *testing.T) {
	d := simctl.OpenDevice(t)
	free, total, err := d.MemoryInfo()
	t.Logf("%+v, %d of %d bytes free", d.Properties, free, total)
	if err != nil || free <= 0 || free > total {
		t.Errorf("implausible memory (%v)", err)
	}
	if d.Name == "" || d.Multiprocessors < 1 || d.ComputeMajor*10+d.ComputeMinor < 75 || d.SharedPerBlock != 48<<10 ||
		d.SharedPerBlockOptIn < 64<<10 || d.SharedPerMultiprocessor < d.SharedPerBlockOptIn {
		t.Error("implausible properties")
	}
}

func TestOpenAbsentOrdinal(t *testing.T) {
	simctl.OpenDevice(t)
	for _, ordinal := range []int{-1, 1 << 20} {
		if _, err := cuda.Open(ordinal); !errors.Is(err, cuda.ErrNoDevice) {
			t.Errorf("device %d: %v", ordinal, err)
		}
	}
}

func TestOpenUnusableDriver(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	expect := func(want error, text string) {
		t.Helper()
		_, err := cuda.Open(0)
		r.Expect(err, want)
		if !cuda.Unavailable(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("%v: want it to be Unavailable and to say %q", err, text)
		}
	}
	simctl.FailCall(t, "cuInit", 1, cuda.ErrStubDriver)
	expect(cuda.ErrStubDriver, "stub")
	simctl.FailCall(t, "cuInit", 1, cuda.ErrNoDevice)
	expect(cuda.ErrNoDevice, "cuda: cuInit: no device (CUDA error 100)")
	simctl.SetDriverVersion(t, 12030)
	expect(cuda.ErrDriverTooOld, "supports CUDA 12.3")
}

func TestAMachineAtFaultIsToldWhatToDo(t *testing.T) {
	for result, want := range map[cuda.Result]string{
		46: "nvidia-smi", 221: "libnvidia-ptxjitcompiler", 222: "r550", 223: "CUDA_DISABLE_PTX_JIT",
		802: "fabricmanager", 803: "reboot", 804: "cuda-compat",
	} {
		if !strings.Contains(result.Error(), want) || cuda.Unavailable(result) != (result == 222) {
			t.Errorf("%v: want it to say %q, and to be Unavailable only if the driver is too old", result, want)
		}
	}
}

func TestOpenReportsEachFailedCall(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenSimulated(t)}
	for n := 1; ; n++ {
		finish := simctl.FailCall(t, simctl.AnyCall, n, cuda.ErrOutOfMemory)
		device, err := cuda.Open(0)
		if !finish() {
			r.Check(err)
			r.Check(device.Close())
			return
		}
		r.Expect(err, cuda.ErrOutOfMemory)
	}
}

func TestDoRestoresTheContext(t *testing.T) {
	r := rig.Rig{TB: t, Device: simctl.OpenDevice(t)}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	current := func() error {
		context, err := cuda.CurrentContext()
		if err == nil && context == 0 {
			return cuda.ErrInvalidContext
		}
		return err
	}

	r.Expect(current(), cuda.ErrInvalidContext)
	r.Check(r.Device.Do(func() error {
		r.Expect(r.Device.Do(func() error { return errors.ErrUnsupported }), errors.ErrUnsupported)
		return current()
	}))
	r.Expect(current(), cuda.ErrInvalidContext)

	func() {
		defer func() { _ = recover() }()
		r.Check(r.Device.Do(func() error { panic("out") }))
	}()
	r.Expect(current(), cuda.ErrInvalidContext)
}

func TestClosingLeavesTheContextToOthers(t *testing.T) {
	rig.Run(t, simctl.OpenDevice(t), func(r rig.Rig) {
		memory := r.Upload([]uint32{7})
		context, err := cuda.CurrentContext()
		r.Check(err)
		for _, open := range []func() (*cuda.Device, error){
			func() (*cuda.Device, error) { return cuda.Open(0) },
			func() (*cuda.Device, error) { return cuda.Borrow(context) },
		} {
			other, err := open()
			r.Check(err)
			if other.Properties != r.Device.Properties {
				t.Errorf("got %+v, want %+v", other.Properties, r.Device.Properties)
			}
			r.Check(other.Synchronize())
			r.Check(other.Close())
			r.Check(other.Close())
			r.Expect(other.Synchronize(), cuda.ErrInvalidContext)
		}
		expectWords(r, r.Download(memory, 1), []uint32{7})
	})
}
