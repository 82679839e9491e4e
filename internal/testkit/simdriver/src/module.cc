// The calls that load and launch kernels. The PTX says which kernels exist and what they accept; the
// code that runs is the one that g++ compiled from the same source.
#include <stdio.h>

#include "driver.h"
#include "grid.h"
#include "ptx.h"
#include "stream.h"

namespace sim {
namespace {

constexpr int kNewestPtx = 84;  // that of CUDA 12.4

struct Function {
  HostKernel kernel;
  PtxEntry entry;
  size_t max_dynamic_shared;
  CUcontext context;
};

struct Module {
  Ptx ptx;
  CUcontext context;
  std::map<std::string, CUfunction> functions;  // those looked up so far
};

Handles<CUmodule, Module> modules;
Handles<CUfunction, Function> functions;

// Filled while the library loads, in no fixed order with this file's other variables.
std::map<std::string, HostKernel>& host_kernels() {
  static std::map<std::string, HostKernel> kernels;
  return kernels;
}

void write_error_log(const std::string& text, unsigned count, const cu_enum* options, void** values) {
  char* log = nullptr;
  size_t size = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == cu_jit_error_log_buffer) log = static_cast<char*>(values[i]);
    if (options[i] == cu_jit_error_log_buffer_size_bytes) size = reinterpret_cast<size_t>(values[i]);
  }
  if (log) snprintf(log, size, "%s", text.c_str());
}

// Copies the parameter buffer that a launch's `extra` list describes.
std::vector<char> read_args(void** extra) {
  const char* buffer = nullptr;
  size_t size = 0;
  for (; extra && extra[0] != reinterpret_cast<void*>(cu_launch_param_end); extra += 2) {
    auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == cu_launch_param_buffer_pointer) buffer = static_cast<const char*>(extra[1]);
    if (key == cu_launch_param_buffer_size) size = *static_cast<size_t*>(extra[1]);
  }
  return buffer ? std::vector(buffer, buffer + size) : std::vector<char>();
}

bool within(uint3 extent, uint3 limit) {
  return extent.x && extent.y && extent.z && extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z;
}

Result check_launch(const Launch& launch, const Function& function) {
  const char* name = launch.kernel.name;
  if (function.context != context_stack.current())
    return report(kInvalidHandle, "kernel %s is of another context", name);
  auto [grid, block] = std::pair{launch.grid, launch.block};
  if (!within(grid, {INT32_MAX, 65535, 65535})) {
    return report(kInvalidValue, "kernel %s: a grid of (%u, %u, %u) is out of range", name, grid.x, grid.y, grid.z);
  }
  size_t max_threads = function.entry.max_threads ? function.entry.max_threads : kMaxBlockThreads;
  if (!within(block, {1024, 1024, 64}) || block.x * block.y * block.z > max_threads) {
    return report(kInvalidValue, "kernel %s: a block of (%u, %u, %u) is out of range; it may have %zu threads", name,
                  block.x, block.y, block.z, max_threads);
  }
  if (launch.dynamic_shared_size > function.max_dynamic_shared) {
    return report(kInvalidValue, "kernel %s: %zu bytes of dynamic shared memory, but it has opted in to %zu", name,
                  launch.dynamic_shared_size, function.max_dynamic_shared);
  }
  if (launch.args.size() != launch.kernel.args_size) {
    return report(kInvalidValue, "kernel %s: its parameter has %zu bytes, but the launch passes %zu", name,
                  launch.kernel.args_size, launch.args.size());
  }
  return kSuccess;
}

}  // namespace

void add_kernel(HostKernel kernel) { host_kernels()[kernel.name] = kernel; }

void reset_modules() {
  modules.clear();
  functions.clear();
}

}  // namespace sim

using namespace sim;

cu_enum cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count, cu_enum* options, void** values) {
  SIM_ENTER(kContext);
  Ptx ptx = parse_ptx(static_cast<const char*>(image));
  if (ptx.version > kNewestPtx) return report(kUnsupportedPtx, "the PTX is newer than CUDA 12.4's");
  if (!ptx.error.empty()) {
    write_error_log(ptx.error, count, options, values);
    return kInvalidPtx;
  }
  *handle = modules.add(std::make_shared<Module>(Module{std::move(ptx), context_stack.current(), {}}));
  driver.counters.live_modules++;
  return kSuccess;
}

cu_enum cuModuleUnload(CUmodule handle) {
  SIM_ENTER(kContext);
  auto module = modules.find(handle);
  if (!module) return report(kInvalidHandle, "%s: no such module", __func__);
  for (auto& [name, function] : module->functions) functions.remove(function);
  modules.remove(handle);
  driver.counters.live_modules--;
  return kSuccess;
}

cu_enum cuModuleGetFunction(CUfunction* handle, CUmodule module_handle, const char* name) {
  SIM_ENTER(kContext);
  auto module = modules.find(module_handle);
  if (!module) return report(kInvalidHandle, "%s: no such module", __func__);
  auto in_ptx = module->ptx.entries.find(name);
  if (in_ptx == module->ptx.entries.end()) return report(kNotFound, "kernel %s is not in the PTX", name);
  auto on_host = host_kernels().find(name);
  if (on_host == host_kernels().end()) {
    return report(kNotFound, "kernel %s is in the PTX but not in this driver: run `make sim`", name);
  }
  const PtxEntry& entry = in_ptx->second;
  const HostKernel& kernel = on_host->second;
  if (entry.parameter_sizes != std::vector{kernel.args_size}) {
    return report(kInvalidPtx, "kernel %s: its source takes one parameter of %zu bytes, and its PTX does not", name,
                  kernel.args_size);
  }
  if (entry.static_shared_size > kSharedPerBlock) {
    return report(kInvalidPtx, "kernel %s: %zu bytes of static shared memory", name, entry.static_shared_size);
  }
  CUfunction& function = module->functions[name];
  if (!function) {
    size_t max_dynamic_shared = kSharedPerBlock - entry.static_shared_size;
    function = functions.add(std::make_shared<Function>(Function{kernel, entry, max_dynamic_shared, module->context}));
  }
  *handle = function;
  return kSuccess;
}

cu_enum cuFuncSetAttribute(CUfunction handle, cu_enum attribute, int value) {
  SIM_ENTER(kContext);
  auto function = functions.find(handle);
  if (!function) return report(kInvalidHandle, "%s: no such function", __func__);
  if (attribute != kFuncAttrMaxDynamicShared) {
    return report(kNotSupported, "function attribute %u is not simulated", attribute);
  }
  size_t static_size = function->entry.static_shared_size;
  if (value < 0 || static_size + value > driver.shared_opt_in) {
    return report(kInvalidValue, "kernel %s: %zu static and %d dynamic bytes of shared memory exceed %zu",
                  function->kernel.name, static_size, value, driver.shared_opt_in);
  }
  function->max_dynamic_shared = value;
  return kSuccess;
}

cu_enum cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                       unsigned block_y, unsigned block_z, unsigned dynamic_shared_size, CUstream stream,
                       void** parameters, void** extra) {
  SIM_ENTER(kContext);
  auto function = functions.find(handle);
  if (!function) return report(kInvalidHandle, "%s: no such function", __func__);
  if (parameters) return report(kNotSupported, "pass the parameter through `extra`, which carries its size");
  Launch launch = {
      function->kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared_size, read_args(extra)};
  if (Result result = check_launch(launch, *function)) return result;
  driver.counters.launches++;
  driver.launches_by_kernel[launch.kernel.name]++;
  return enqueue(stream, [launch = std::move(launch)] { return run_grid(launch); });
}
