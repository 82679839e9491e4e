// Package cuda is cleave's binding to NVIDIA's driver API. A program needs it only to name its own context, streams and
// memory, and to tell why a GPU did not open.
//
// It loads libcuda.so.1 at run time and needs no CUDA toolkit to build, so one binary runs with or without a GPU.
package cuda

import "github.com/cleave-go/cleave/internal/driver"

// These are the driver's own handles, so a conversion such as cuda.Stream(handle) wraps one from another library.
type (
	// A Context is a CUcontext.
	Context = driver.Context
	// A Stream is a CUstream. Zero is the default stream.
	Stream = driver.Stream
	// A DevicePtr is a CUdeviceptr: an address in device memory.
	DevicePtr = driver.DevicePtr
)

// Why a GPU did not open, for [errors.Is].
var (
	// ErrNoDriver means that libcuda.so.1 cannot be loaded: the machine has none, or the build has no cgo or is not for
	// Linux on amd64 or arm64.
	ErrNoDriver = driver.ErrNoDriver
	// ErrDriverTooOld means that the driver is older than r550.
	ErrDriverTooOld error = driver.ErrDriverTooOld
	// ErrNoDevice means that no GPU has the given number, or that it is too old.
	ErrNoDevice error = driver.ErrNoDevice
	// ErrDeviceBusy means that the GPU is prohibited, or that another process has it to itself.
	ErrDeviceBusy error = driver.ErrDeviceBusy
)
