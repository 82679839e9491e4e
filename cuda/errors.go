package cuda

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
	success              Result = 0
	ErrInvalidValue      Result = 1
	ErrOutOfMemory       Result = 2
	ErrStubDriver        Result = 34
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

func (r Result) Error() string { return fmt.Sprintf("%s (CUDA error %d)", r.describe(), uint32(r)) }

func (r Result) describe() string {
	// These two come from drivers that cannot be trusted to explain them.
	if r == ErrStubDriver {
		return "libcuda.so.1 is the toolkit's link-time stub, not a driver"
	}
	if r == ErrDriverTooOld {
		return "the NVIDIA driver is too old"
	}
	f := frame{in: [10]uint64{uint64(r)}}
	if lib, err := driver(); err != nil || lib.invoke("cuGetErrorString", &f) != success {
		return "driver failure"
	}
	var text []byte
	for p := unsafe.Pointer(f.pointer()); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		text = append(text, *(*byte)(p))
	}
	return string(text)
}

// Unavailable reports whether err says that this machine has no GPU that can be used, as opposed to
// one that failed.
func Unavailable(err error) bool {
	for _, cause := range []error{ErrNoDriver, ErrMissingSymbol, ErrStubDriver, ErrDriverTooOld, ErrNoDevice} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}
