// The calls that describe the one device and manage its primary context.
#include <stdio.h>

#include "driver.h"

using namespace sim;

namespace {

const CUcontext primary_context = reinterpret_cast<CUcontext>(&driver);

}  // namespace

// This call bypasses the gate, so that printing an error does not count as a call, or fail.
cu_enum cuGetErrorString(cu_enum result, const char** text) {
  switch (result) {
#define X(name, cuda_name, value, description) \
  case name:                                   \
    *text = description;                       \
    return kSuccess;
    SIM_RESULTS(X)
#undef X
  }
  *text = nullptr;
  return kInvalidValue;
}

cu_enum cuInit(unsigned flags) {
  SIM_ENTER(kNothing);
  if (flags != 0) return kInvalidValue;
  driver.initialized = true;
  return kSuccess;
}

cu_enum cuDriverGetVersion(int* version) {
  SIM_ENTER(kNothing);
  *version = driver.version;
  return kSuccess;
}

cu_enum cuDeviceGetCount(int* count) {
  SIM_ENTER(kInit);
  *count = 1;
  return kSuccess;
}

cu_enum cuDeviceGet(CUdevice* device, int ordinal) {
  SIM_ENTER(kInit);
  if (ordinal != 0) return kInvalidDevice;
  *device = 0;
  return kSuccess;
}

cu_enum cuDeviceGetName(char* name, int size, CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  snprintf(name, size, "cleave simulated GPU");
  return kSuccess;
}

cu_enum cuDeviceGetAttribute(int* value, cu_enum attribute, CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  static const std::map<cu_enum, int> attributes = {
      {kAttrComputeMajor, 7},
      {kAttrComputeMinor, 5},
      {kAttrMultiprocessors, 4},  // few, so that small inputs go round a grid-stride loop
      {kAttrSharedPerBlock, kSharedPerBlock},
      {kAttrSharedPerBlockOptIn, driver.shared_opt_in},
      {kAttrSharedPerMultiprocessor, driver.shared_opt_in},
  };
  auto found = attributes.find(attribute);
  if (found == attributes.end()) return report(kNotSupported, "device attribute %u is not simulated", attribute);
  *value = found->second;
  return kSuccess;
}

cu_enum cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  driver.context_users++;
  *context = primary_context;
  return kSuccess;
}

cu_enum cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  if (driver.context_users == 0) return report(kInvalidContext, "the context is released more often than retained");
  if (--driver.context_users == 0) {
    reset_streams();
    reset_modules();
    reset_memory();
    driver.fault = kSuccess;
  }
  return kSuccess;
}

cu_enum cuCtxPushCurrent_v2(CUcontext context) {
  SIM_ENTER(kInit);
  if (context != primary_context) return report(kInvalidContext, "%p is not a context", static_cast<void*>(context));
  context_depth++;
  return kSuccess;
}

cu_enum cuCtxPopCurrent_v2(CUcontext* context) {
  SIM_ENTER(kInit);
  if (context_depth == 0) return report(kInvalidContext, "this thread has no context to pop");
  context_depth--;
  if (context) *context = primary_context;
  return kSuccess;
}

cu_enum cuCtxGetCurrent(CUcontext* context) {
  SIM_ENTER(kInit);
  *context = context_depth > 0 ? primary_context : nullptr;
  return kSuccess;
}

cu_enum cuCtxGetDevice(CUdevice* device) {
  SIM_ENTER(kContext);
  *device = 0;
  return kSuccess;
}
