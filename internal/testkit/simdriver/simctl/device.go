package simctl

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/cleave-go/cleave/cuda"
	"github.com/cleave-go/cleave/internal/driver"
)

// OpenDevice opens device 0 of any driver until the test ends. CLEAVE_TEST_DEVICE says which device
// the run is meant to have, so that it cannot pass by skipping or on the wrong one:
//
//	sim    the simulated device, or the test fails
//	real   a real device, or the test fails
//	unset  whichever there is; with none, the test is skipped
func OpenDevice(t testing.TB) driver.Device {
	t.Helper()
	device, err := cuda.Open(0, 0)
	if err == nil {
		t.Cleanup(func() {
			if err := device.Close(); err != nil {
				t.Errorf("closing the device: %v", err)
			}
		})
	}
	skip, err := judge(os.Getenv("CLEAVE_TEST_DEVICE"), Simulated(), err)
	if skip {
		t.Skipf("no GPU, and no test driver on LD_LIBRARY_PATH: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !Simulated() {
		keepContext()
	}
	return device
}

// keepContext holds the primary context until the process ends: a real driver is slow to make one for every test.
var keepContext = sync.OnceFunc(func() { _, _ = cuda.Open(0, 0) })

// OpenSimulated is [OpenDevice] for a test that needs the test driver. It is skipped on a real device.
//
// Unless CLEAVE_GPU_POOL is set, the test's pools keep their memory: freeing it on a timer would make driver calls at
// any moment, which would upset its counts and take its planned failures.
func OpenSimulated(t testing.TB) driver.Device {
	t.Helper()
	device := OpenDevice(t)
	if !Simulated() {
		t.Skip("needs the test driver")
	}
	if os.Getenv("CLEAVE_GPU_POOL") == "" {
		t.Setenv("CLEAVE_GPU_POOL", "keep")
	}
	return device
}

// judge applies OpenDevice's rule to the outcome of opening a device.
func judge(want string, simulated bool, openErr error) (skip bool, err error) {
	switch {
	case want == "":
		return driver.Unavailable(openErr), openErr
	case want != "sim" && want != "real":
		return false, fmt.Errorf("CLEAVE_TEST_DEVICE is %q; it must be sim, real or unset", want)
	case openErr != nil:
		return false, fmt.Errorf("CLEAVE_TEST_DEVICE is %s, but no device opens: %w", want, openErr)
	case simulated != (want == "sim"):
		return false, fmt.Errorf("CLEAVE_TEST_DEVICE is %s, but the device is of the other kind; check LD_LIBRARY_PATH", want)
	}
	return false, nil
}
