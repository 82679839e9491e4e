// Runs the threads of one block, each on a fiber.
//
// A thread runs until it meets a barrier or a warp collective. The lanes of a warp take turns in a
// random order, and a warp usually goes as far as it can before another starts, so that threads get
// as far apart as the kernel's barriers allow.
#pragma once

#include "../thread.h"
#include "codes.h"

namespace sim {

// Runs the block that blockIdx and blockDim describe.
Result run_block(HostKernel kernel, const void* args);

// Reports a fault of the running thread, and goes on in run_block, which returns `result`. The caller
// is that thread or a signal handler that interrupted it, and never resumes.
[[gnu::format(printf, 2, 3)]] void abandon_block(Result result, const char* format, ...);

}  // namespace sim
