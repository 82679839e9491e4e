// Package simctl opens a device for a test, and steers the test driver.
//
// The driver's settings and counters belong to the whole process, so a test that uses them must not
// run in parallel with others. Unless it says otherwise, each function needs the test driver and
// panics without it: see [OpenSimulated].
package simctl

import (
	"fmt"
	"testing"

	"github.com/cleave-go/cleave/internal/driver"
)

// Simulated reports whether libcuda.so.1 is the test driver. It works with any driver, or none.
func Simulated() bool {
	_, ok := request("sanitized")
	return ok
}

// Sanitized reports whether libcuda.so.1 is the test driver's sanitizer build. It works with any
// driver, or none.
func Sanitized() bool {
	reply, _ := request("sanitized")
	return reply == "yes"
}

// SetMemorySize gives the device size bytes of memory until the test ends.
func SetMemorySize(t testing.TB, size int64) { set(t, "memory", size) }

// SetDriverVersion makes the driver claim a CUDA version, such as 12040, until the test ends.
func SetDriverVersion(t testing.TB, version int) { set(t, "version", version) }

// SetSeed restarts the driver's random orders and garbage from seed, until the test ends.
func SetSeed(t testing.TB, seed uint64) { set(t, "seed", seed) }

func set(t testing.TB, setting string, value any) {
	old := must("%s %v", setting, value)
	t.Cleanup(func() { must("%s %s", setting, old) })
}

// AnyCall makes [FailCall] count every driver call.
const AnyCall = "*"

// FailCall makes the n-th call from now to symbol, such as "cuMemAlloc_v2", do nothing and return
// result. n counts from 1. One failure is planned at a time, until the test ends or it calls finish,
// which reports whether the failure happened.
func FailCall(t testing.TB, symbol string, n int, result driver.Result) (finish func() (failed bool)) {
	must("fail %s %d %d", symbol, n, uint32(result))
	t.Cleanup(func() { must("cancel-failure") })
	return func() bool { return must("cancel-failure") == "0" }
}

// ClearFault makes the context usable again after a fault, without the work that was queued in it.
// A real driver has no such thing.
func ClearFault() { must("clear-fault") }

// TakeReport returns and forgets the driver's latest explanation of a misuse or a fault.
func TakeReport() string { return must("report") }

func must(format string, args ...any) string {
	line := fmt.Sprintf(format, args...)
	reply, ok := request(line)
	if !ok {
		panic(fmt.Sprintf("simctl: the test driver is not loaded, or does not understand %q", line))
	}
	return reply
}
