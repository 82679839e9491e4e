//go:build cudacheck

package cuda

// This file compiles only if the binding agrees with NVIDIA's cuda.h: see `make check-binding`.

/*
#include <cuda.h>
#include "dispatch.h" // repeats cuda.h's handle typedefs, which C allows only if they are the same

// cuda.h renames a function that has a newer version, and then does not declare the older one.
#define RENAMED(symbol) #symbol
#define X(symbol, ...)                                                                  \
	_Static_assert(sizeof #symbol == sizeof RENAMED(symbol), #symbol " is superseded"); \
	_Static_assert(__builtin_types_compatible_p(__typeof__(&symbol), cu_type_##symbol), \
	               #symbol " has another signature");
CU_CALLS(X)
*/
import "C"

import "github.com/cleave-go/cleave/internal/driver"

// same can be indexed only by the difference of two equal constants.
var same [1]struct{}

var _ = [...]struct{}{
	same[minDriverVersion-C.CUDA_VERSION],

	same[C.cu_jit_error_log_buffer-C.CU_JIT_ERROR_LOG_BUFFER],
	same[C.cu_jit_error_log_buffer_size_bytes-C.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES],
	same[C.cu_launch_param_end-C.CU_LAUNCH_PARAM_END_AS_INT],
	same[C.cu_launch_param_buffer_pointer-C.CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT],
	same[C.cu_launch_param_buffer_size-C.CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT],

	same[attrSharedPerBlock-C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK],
	same[attrMultiprocessors-C.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT],
	same[attrComputeMajor-C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR],
	same[attrComputeMinor-C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR],
	same[attrSharedPerBlockOptIn-C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN],
	same[funcAttrMaxDynamicShared-C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
	same[streamNonBlocking-C.CU_STREAM_NON_BLOCKING],
	same[eventDisableTiming-C.CU_EVENT_DISABLE_TIMING],

	same[driver.Success-C.CUDA_SUCCESS],
	same[driver.ErrInvalidValue-C.CUDA_ERROR_INVALID_VALUE],
	same[driver.ErrOutOfMemory-C.CUDA_ERROR_OUT_OF_MEMORY],
	same[driver.ErrStubDriver-C.CUDA_ERROR_STUB_LIBRARY],
	same[driver.ErrDeviceBusy-C.CUDA_ERROR_DEVICE_UNAVAILABLE],
	same[driver.ErrNoDevice-C.CUDA_ERROR_NO_DEVICE],
	same[driver.ErrInvalidContext-C.CUDA_ERROR_INVALID_CONTEXT],
	same[driver.ErrInvalidPTX-C.CUDA_ERROR_INVALID_PTX],
	same[driver.ErrDriverTooOld-C.CUDA_ERROR_UNSUPPORTED_PTX_VERSION],
	same[driver.ErrInvalidHandle-C.CUDA_ERROR_INVALID_HANDLE],
	same[driver.ErrNotFound-C.CUDA_ERROR_NOT_FOUND],
	same[driver.ErrNotReady-C.CUDA_ERROR_NOT_READY],
	same[driver.ErrIllegalAddress-C.CUDA_ERROR_ILLEGAL_ADDRESS],
	same[driver.ErrMisalignedAddress-C.CUDA_ERROR_MISALIGNED_ADDRESS],
	same[driver.ErrLaunchFailed-C.CUDA_ERROR_LAUNCH_FAILED],
	same[errNoCompiler-C.CUDA_ERROR_JIT_COMPILER_NOT_FOUND],
	same[errCompilerDisabled-C.CUDA_ERROR_JIT_COMPILATION_DISABLED],
	same[errSystemNotReady-C.CUDA_ERROR_SYSTEM_NOT_READY],
	same[errDriverMismatch-C.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH],
	same[errCompatUnsupported-C.CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE],
}
