#pragma once

#include <vector>

#include "../thread.h"
#include "codes.h"

namespace sim {

struct Launch {
  HostKernel kernel;
  uint3 grid, block;
  size_t dynamic_shared_size;
  std::vector<char> args;
};

// Runs the blocks of a launch one at a time in a random order, each with garbage in shared memory.
Result run_grid(const Launch& launch);

}  // namespace sim
