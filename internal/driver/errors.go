package driver

import (
	"errors"
	"fmt"
	"slices"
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

// Unavailable reports whether err says that this machine has no GPU that can be used, as opposed to
// one that failed.
func Unavailable(err error) bool {
	causes := []error{ErrNoDriver, ErrMissingSymbol, ErrStubDriver, ErrDriverTooOld, ErrNoDevice}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
