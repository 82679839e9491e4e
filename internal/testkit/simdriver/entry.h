// Make generates one file for each .cu source: the source, then SIM_ADD_KERNEL for each entry point.
#pragma once

#include "thread.h"

namespace sim {

template <class Args>
Args parameter_of(void (*kernel)(Args));

template <auto kernel>
HostKernel host_kernel(const char* name) {
  using Args = decltype(parameter_of(kernel));
  return {name, [](const void* args) { kernel(*static_cast<const Args*>(args)); }, sizeof(Args)};
}

}  // namespace sim

#define SIM_ADD_KERNEL(name) \
  [[gnu::constructor]] static void sim_add_##name() { sim::add_kernel(sim::host_kernel<name>(#name)); }
