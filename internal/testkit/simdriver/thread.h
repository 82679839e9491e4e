// What a running CUDA thread sees of the test driver. kernel.h builds CUDA's vocabulary on it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct uint3 {
  unsigned x, y, z;
};

// The scheduler keeps these up to date for the thread that is running.
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
extern unsigned char* dynamic_shared;

namespace sim {

constexpr unsigned kWarpSize = 32;

extern unsigned lane;

// A line of a kernel. As a default argument, it is the caller's.
struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
  const char* file;
  int line;
};

// Waits for the whole block, and returns how many of its threads voted true.
int barrier(bool vote, Site site);

enum class Collective : uint8_t { kSync, kBallot, kMatch, kShuffle };

// Waits for the lanes in `mask`, and returns this lane's result. Only a shuffle reads `source`.
uint64_t collective(Collective op, unsigned mask, uint64_t value, unsigned source, Site site);

// Fails the launch.
void trap(Site site);

// An entry point as g++ compiled it.
struct HostKernel {
  const char* name;
  void (*run)(const void* args);
  size_t args_size;
};

void add_kernel(HostKernel kernel);

}  // namespace sim

#pragma GCC visibility pop
