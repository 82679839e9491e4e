// The numbers of the driver API that the test driver knows. `make check-binding` holds them to cuda.h.
#pragma once

// X(name here, name in cuda.h, value, text)
#define SIM_RESULTS(X)                                                                   \
  X(kSuccess, CUDA_SUCCESS, 0, "no error")                                               \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                      \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                          \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3, "not initialised")                   \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100, "no device")                                   \
  X(kInvalidDevice, CUDA_ERROR_INVALID_DEVICE, 101, "invalid device")                    \
  X(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT, 201, "invalid context")                 \
  X(kInvalidPtx, CUDA_ERROR_INVALID_PTX, 218, "invalid PTX")                             \
  X(kUnsupportedPtx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222, "unsupported PTX version") \
  X(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE, 400, "invalid handle")                    \
  X(kNotFound, CUDA_ERROR_NOT_FOUND, 500, "symbol not found")                            \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600, "not ready")                                   \
  X(kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS, 700, "illegal memory access")           \
  X(kContextDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709, "context is destroyed")     \
  X(kMisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS, 716, "misaligned address")        \
  X(kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED, 719, "launch failed")                       \
  X(kNotSupported, CUDA_ERROR_NOT_SUPPORTED, 801, "not supported")

// X(name here, name in cuda.h, value)
#define SIM_CONSTANTS(X)                                                                        \
  X(kDriverVersion, CUDA_VERSION, 12040)                                                        \
  X(kAttrSharedPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                    \
  X(kAttrMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                         \
  X(kAttrComputeMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                        \
  X(kAttrComputeMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                        \
  X(kAttrSharedPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
  X(kAttrSharedPerBlockOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)        \
  X(kFuncAttrMaxDynamicShared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)              \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)

namespace sim {

#define X(name, cuda_name, value, ...) name = value,
enum Result : unsigned { SIM_RESULTS(X) };
enum : unsigned { SIM_CONSTANTS(X) };
#undef X

}  // namespace sim

#ifdef CUDA_VERSION
#define X(name, cuda_name, value, ...) static_assert(cuda_name == value, #cuda_name);
SIM_RESULTS(X)
SIM_CONSTANTS(X)
#undef X
#endif
