#include "grid.h"

#include <stdlib.h>

#include <numeric>

#include "arena.h"
#include "block.h"
#include "driver.h"
#include "memory.h"
#include "signals.h"

unsigned char* dynamic_shared;

// shared.ld puts every __shared__ variable between these.
extern "C" [[gnu::visibility("hidden")]] char sim_shared_begin[], sim_shared_end[];

namespace sim {
namespace {

constexpr size_t kDynamicSharedAlignment = 16;

// Returns the guard page before which dynamic shared memory lies.
char* map_dynamic_shared() {
  size_t size = round_up(Fenced::kLeadingCanary + driver.shared_opt_in, page_size());
  char* pages = reserve_pages(size + 2 * page_size()) + page_size();
  if (!set_accessible(pages, size, true)) abort();
  return pages + size;
}

// Returns a step with which counting modulo `count` visits every value once.
uint64_t random_step(uint64_t count) {
  uint64_t step = driver.random.below(count);
  while (std::gcd(step, count) != 1) step++;
  return step;
}

Result run_blocks(const Launch& launch, const Fenced& shared) {
  KernelSignals signals;
  uint64_t count = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  uint64_t step = random_step(count);
  for (uint64_t done = 0, b = driver.random.below(count); done < count; done++, b = (b + step) % count) {
    blockIdx = {unsigned(b % gridDim.x), unsigned(b / gridDim.x % gridDim.y), unsigned(b / gridDim.x / gridDim.y)};
    driver.random.fill(sim_shared_begin, sim_shared_end);
    shared.fill_with_garbage();
    if (Result result = run_block(launch.kernel, launch.args.data())) return result;
  }
  return kSuccess;
}

}  // namespace

Result run_grid(const Launch& launch) {
  static char* const shared_limit = map_dynamic_shared();
  Fenced shared(shared_limit, launch.dynamic_shared_size, kDynamicSharedAlignment);
  dynamic_shared = reinterpret_cast<unsigned char*>(shared.begin());
  gridDim = launch.grid;
  blockDim = launch.block;

  Result result = run_blocks(launch, shared);
  if (!shared.check_canaries()) {
    result = report(kIllegalAddress, "kernel %s wrote just outside its %zu bytes of dynamic shared memory",
                    launch.kernel.name, shared.size());
  }
  shared.remove_canaries();
  Result overrun = check_device_canaries(launch.kernel.name);
  return result ? result : overrun;
}

}  // namespace sim
