// The calls that describe the one device.
#include <stdio.h>

#include "driver.h"

using namespace sim;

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
