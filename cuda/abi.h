// The part of NVIDIA's driver ABI that the binding uses. `make check-binding` holds it to cuda.h.
#pragma once

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st* CUcontext;
typedef struct CUstream_st* CUstream;
typedef struct CUevent_st* CUevent;
typedef struct CUmod_st* CUmodule;
typedef struct CUfunc_st* CUfunction;

// Stands for each of the driver's enumerations, CUresult included.
typedef unsigned cu_enum;

enum {
  cu_jit_error_log_buffer = 5,
  cu_jit_error_log_buffer_size_bytes = 6,
  cu_launch_param_end = 0,
  cu_launch_param_buffer_pointer = 1,
  cu_launch_param_buffer_size = 2,
};

// CU_CALLS lists every driver function as X(symbol, parameters...). A parameter gives its type and
// where its value comes from in a frame (see call.go):
//
//   IN(i, T)       a T, converted from in[i]
//   OUT(i, T)      a T*, which points to out[i]
//   WITH(T, expr)  a T, computed from in, data and log
//   NONE           no parameters
//
// Whoever expands the list defines those four, to get either a signature or a call.
// clang-format off
#define CU_CALLS(X)                                                                                \
  X(cuInit,                       IN(0, unsigned))                                                 \
  X(cuDriverGetVersion,           OUT(0, int))                                                     \
  X(cuGetErrorString,             IN(0, cu_enum), OUT(0, const char*))                             \
  X(cuDeviceGetCount,             OUT(0, int))                                                     \
  X(cuDeviceGet,                  OUT(0, CUdevice), IN(0, int))                                    \
  X(cuDeviceGetName,              WITH(char*, data), IN(0, int), IN(1, CUdevice))                  \
  X(cuDeviceGetAttribute,         OUT(0, int), IN(0, cu_enum), IN(1, CUdevice))                    \
  X(cuDevicePrimaryCtxRetain,     OUT(0, CUcontext), IN(0, CUdevice))                              \
  X(cuDevicePrimaryCtxRelease_v2, IN(0, CUdevice))                                                 \
  X(cuCtxPushCurrent_v2,          IN(0, CUcontext))                                                \
  X(cuCtxPopCurrent_v2,           OUT(0, CUcontext))                                               \
  X(cuCtxGetCurrent,              OUT(0, CUcontext))                                               \
  X(cuCtxGetDevice,               OUT(0, CUdevice))                                                \
  X(cuCtxSynchronize,             NONE)                                                            \
  X(cuMemGetInfo_v2,              OUT(0, size_t), OUT(1, size_t))                                  \
  X(cuMemAlloc_v2,                OUT(0, CUdeviceptr), IN(0, size_t))                              \
  X(cuMemFree_v2,                 IN(0, CUdeviceptr))                                              \
  X(cuMemAllocHost_v2,            OUT(0, void*), IN(0, size_t))                                    \
  X(cuMemFreeHost,                IN(0, void*))                                                    \
  X(cuMemcpyHtoDAsync_v2,         IN(0, CUdeviceptr), IN(1, const void*), IN(2, size_t),           \
                                  IN(3, CUstream))                                                 \
  X(cuMemcpyDtoHAsync_v2,         IN(0, void*), IN(1, CUdeviceptr), IN(2, size_t),                 \
                                  IN(3, CUstream))                                                 \
  X(cuMemcpyDtoDAsync_v2,         IN(0, CUdeviceptr), IN(1, CUdeviceptr), IN(2, size_t),           \
                                  IN(3, CUstream))                                                 \
  X(cuMemsetD8Async,              IN(0, CUdeviceptr), IN(1, unsigned char), IN(2, size_t),         \
                                  IN(3, CUstream))                                                 \
  X(cuStreamCreate,               OUT(0, CUstream), IN(0, unsigned))                               \
  X(cuStreamDestroy_v2,           IN(0, CUstream))                                                 \
  X(cuStreamSynchronize,          IN(0, CUstream))                                                 \
  X(cuStreamWaitEvent,            IN(0, CUstream), IN(1, CUevent), WITH(unsigned, 0))              \
  X(cuEventCreate,                OUT(0, CUevent), IN(0, unsigned))                                \
  X(cuEventDestroy_v2,            IN(0, CUevent))                                                  \
  X(cuEventRecord,                IN(0, CUevent), IN(1, CUstream))                                 \
  X(cuEventQuery,                 IN(0, CUevent))                                                  \
  X(cuEventSynchronize,           IN(0, CUevent))                                                  \
  X(cuModuleLoadDataEx,           OUT(0, CUmodule), WITH(const void*, data), WITH(unsigned, 2),    \
                                  WITH(cu_enum*, (cu_enum[]){cu_jit_error_log_buffer,              \
                                                             cu_jit_error_log_buffer_size_bytes}), \
                                  WITH(void**, (void*[]){log, (void*)in[0]}))                      \
  X(cuModuleUnload,               IN(0, CUmodule))                                                 \
  X(cuModuleGetFunction,          OUT(0, CUfunction), IN(0, CUmodule), WITH(const char*, data))    \
  X(cuFuncSetAttribute,           IN(0, CUfunction), IN(1, cu_enum), IN(2, int))                   \
  X(cuLaunchKernel,               IN(0, CUfunction),                                               \
                                  IN(1, unsigned), IN(2, unsigned), IN(3, unsigned),               \
                                  IN(4, unsigned), IN(5, unsigned), IN(6, unsigned),               \
                                  IN(7, unsigned), IN(8, CUstream), WITH(void**, NULL),            \
                                  WITH(void**, (void*[]){(void*)cu_launch_param_buffer_pointer,    \
                                                         data,                                     \
                                                         (void*)cu_launch_param_buffer_size,       \
                                                         &in[9],                                   \
                                                         (void*)cu_launch_param_end}))
// clang-format on
