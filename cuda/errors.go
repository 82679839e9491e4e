package cuda

import (
	"fmt"
	"unsafe"

	"github.com/cleave-go/cleave/internal/driver"
)

// The results that are only explained.
const (
	errNoCompiler        driver.Result = 221
	errCompilerDisabled  driver.Result = 223
	errSystemNotReady    driver.Result = 802
	errDriverMismatch    driver.Result = 803
	errCompatUnsupported driver.Result = 804
)

// advice replaces the driver's text where the machine is at fault: that text does not say what to do, and some of these
// come from drivers that cannot be trusted to explain them.
var advice = map[driver.Result]string{
	driver.ErrStubDriver: "libcuda.so.1 is the toolkit's link-time stub, not a driver; take its stubs folder off the library path",
	driver.ErrDeviceBusy: "the GPU is busy or unavailable; if `nvidia-smi -q -d COMPUTE` shows an exclusive or prohibited mode, " +
		"wait for the process that has it, choose another GPU, or have the mode set to default",
	errNoCompiler: "the driver's PTX compiler is missing; install the libnvidia-ptxjitcompiler.so.1 of the same driver " +
		"version, or mount it into the container",
	driver.ErrDriverTooOld: "the NVIDIA driver is too old; install r550 or newer",
	errCompilerDisabled:    "the driver may not compile PTX, which the kernels are; unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT",
	errSystemNotReady:      "the system is not ready for CUDA; start the driver's daemons, such as nvidia-fabricmanager",
	errDriverMismatch: "libcuda.so.1 does not match the NVIDIA kernel module; reboot if the driver was just updated, " +
		"or take any other libcuda.so.1, such as cuda-compat's, off the library path",
	errCompatUnsupported: "this GPU cannot use a forward-compatibility libcuda.so.1; take cuda-compat off the library path, " +
		"update the driver, or hide the GPU with CUDA_VISIBLE_DEVICES",
}

// explain returns the result as an error that says what it means.
func explain(r driver.Result) error { return fmt.Errorf("%s (%w)", describe(r), r) }

func describe(r driver.Result) string {
	if text, ok := advice[r]; ok {
		return text
	}
	f := frame{in: [10]uint64{uint64(r)}}
	if lib, err := loaded(); err != nil || lib.invoke("cuGetErrorString", &f) != driver.Success {
		return "driver failure"
	}
	var text []byte
	for p := unsafe.Pointer(f.pointer()); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		text = append(text, *(*byte)(p))
	}
	return string(text)
}
