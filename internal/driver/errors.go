package driver

import (
	"errors"
	"fmt"
	"unsafe"
)

var (
	// ErrNoDriver means that libcuda.so.1 cannot be loaded, on this machine or by this build.
	ErrNoDriver = errors.New("cuda: no NVIDIA driver")
	// ErrMissingSymbol means that the driver lacks functions, which the error's text names.
	ErrMissingSymbol = errors.New("cuda: the driver is incomplete")
)

// A Result is a status code of the driver, a CUresult.
type Result uint32

// The results that callers tell apart. The last three are faults in a kernel.
const (
	Success              Result = 0
	ErrInvalidValue      Result = 1
	ErrOutOfMemory       Result = 2
	ErrStubDriver        Result = 34
	ErrDeviceBusy        Result = 46
	ErrNoDevice          Result = 100
	ErrInvalidContext    Result = 201
	ErrInvalidPTX        Result = 218
	ErrDriverTooOld      Result = 222
	ErrInvalidHandle     Result = 400
	ErrNotFound          Result = 500
	ErrNotReady          Result = 600
	ErrIllegalAddress    Result = 700
	ErrMisalignedAddress Result = 716
	ErrLaunchFailed      Result = 719
)

func (r Result) Error() string { return fmt.Sprint("CUDA error ", uint32(r)) }

// The results that are only explained.
const (
	errNoCompiler        Result = 221
	errCompilerDisabled  Result = 223
	errSystemNotReady    Result = 802
	errDriverMismatch    Result = 803
	errCompatUnsupported Result = 804
)

// advice replaces the driver's text where the machine is at fault: that text does not say what to do, and some of these
// come from drivers that cannot be trusted to explain them.
var advice = map[Result]string{
	ErrStubDriver: "libcuda.so.1 is the toolkit's link-time stub, not a driver; take its stubs folder off the library path",
	ErrDeviceBusy: "the GPU is busy or unavailable; if `nvidia-smi -q -d COMPUTE` shows an exclusive or prohibited mode, " +
		"wait for the process that has it, choose another GPU, or have the mode set to default",
	errNoCompiler: "the driver's PTX compiler is missing; install the libnvidia-ptxjitcompiler.so.1 of the same driver " +
		"version, or mount it into the container",
	ErrDriverTooOld:     "the NVIDIA driver is too old; install r550 or newer",
	errCompilerDisabled: "the driver may not compile PTX, which the kernels are; unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT",
	errSystemNotReady:   "the system is not ready for CUDA; start the driver's daemons, such as nvidia-fabricmanager",
	errDriverMismatch: "libcuda.so.1 does not match the NVIDIA kernel module; reboot if the driver was just updated, " +
		"or take any other libcuda.so.1, such as cuda-compat's, off the library path",
	errCompatUnsupported: "this GPU cannot use a forward-compatibility libcuda.so.1; take cuda-compat off the library path, " +
		"update the driver, or hide the GPU with CUDA_VISIBLE_DEVICES",
}

// explain returns the result as an error that says what it means.
func explain(r Result) error { return fmt.Errorf("%s (%w)", describe(r), r) }

func describe(r Result) string {
	if text, ok := advice[r]; ok {
		return text
	}
	f := frame{in: [10]uint64{uint64(r)}}
	if lib, err := loaded(); err != nil || lib.invoke("cuGetErrorString", &f) != Success {
		return "driver failure"
	}
	var text []byte
	for p := unsafe.Pointer(f.pointer()); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		text = append(text, *(*byte)(p))
	}
	return string(text)
}
