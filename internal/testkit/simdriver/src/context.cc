// The calls that manage contexts. Streams and kernels work only in their own; memory is common to all.
#include <iterator>

#include "driver.h"

using namespace sim;

namespace {

const CUcontext primary_context = reinterpret_cast<CUcontext>(&driver);

Result push(CUcontext context) {
  if (context != primary_context && !driver.contexts.count(context)) {
    return report(kInvalidContext, "%p is not a context", static_cast<void*>(context));
  }
  if (context_stack.depth == std::size(context_stack.entries)) return report(kNotSupported, "contexts nest too deep");
  context_stack.entries[context_stack.depth++] = context;
  return kSuccess;
}

Result release(CUcontext context) {
  auto found = driver.contexts.find(context);
  if (found == driver.contexts.end())
    return report(kInvalidContext, "the context is released more often than retained");
  driver.contexts.erase(found);
  if (driver.contexts.empty()) {
    reset_streams();
    reset_modules();
    reset_memory();
    driver.fault = kSuccess;
  }
  return kSuccess;
}

}  // namespace

cu_enum cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  driver.contexts.insert(*context = primary_context);
  return kSuccess;
}

cu_enum cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  SIM_ENTER(kInit);
  return device != 0 ? kInvalidDevice : release(primary_context);
}

cu_enum cuCtxCreate_v2(CUcontext* context, unsigned, CUdevice device) {
  SIM_ENTER(kInit);
  if (device != 0) return kInvalidDevice;
  static uintptr_t last = 0x10000;
  driver.contexts.insert(*context = reinterpret_cast<CUcontext>(last += 16));
  return push(*context);
}

cu_enum cuCtxDestroy_v2(CUcontext context) {
  SIM_ENTER(kInit);
  if (context == primary_context) return report(kInvalidContext, "the primary context cannot be destroyed");
  if (context && context == context_stack.current()) context_stack.depth--;
  return release(context);
}

cu_enum cuCtxPushCurrent_v2(CUcontext context) {
  SIM_ENTER(kInit);
  return push(context);
}

cu_enum cuCtxPopCurrent_v2(CUcontext* context) {
  SIM_ENTER(kInit);
  if (context_stack.depth == 0) return report(kInvalidContext, "this thread has no context to pop");
  if (context) *context = context_stack.current();
  context_stack.depth--;
  return kSuccess;
}

cu_enum cuCtxSetCurrent(CUcontext context) {
  SIM_ENTER(kInit);
  if (context_stack.depth > 0) context_stack.depth--;
  return context ? push(context) : kSuccess;
}

cu_enum cuCtxGetCurrent(CUcontext* context) {
  SIM_ENTER(kInit);
  *context = context_stack.current();
  return kSuccess;
}

cu_enum cuCtxGetDevice(CUdevice* device) {
  SIM_ENTER(kContext);
  *device = 0;
  return kSuccess;
}
