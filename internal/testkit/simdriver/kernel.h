// The CUDA vocabulary, for kernels that g++ compiles into the test driver. The build includes this
// file ahead of each .cu file, which therefore includes no CUDA header and is the same for nvcc.
//
// Writing a kernel that runs on both:
//
//   struct ScanArgs { ... };
//   extern "C" __global__ void __launch_bounds__(256) scan(const __grid_constant__ ScanArgs args) {
//     __shared__ __align__(16) uint32_t sums[8];
//     ...
//   }
//
// - An entry point is `extern "C" __global__ void` and takes one struct by value. Nothing registers
//   it: make finds it in the preprocessed source, so a macro may define it. It must be in the PTX
//   that the program loads too, which gives its parameter size, launch bounds and shared memory.
// - Write `__shared__` without `static`, and `__align__` for `alignas` after it.
// - Dynamic shared memory is called `dynamic_shared`. Declare it once, at file scope:
//
//     #ifdef __CUDACC__
//     extern __shared__ __align__(16) unsigned char dynamic_shared[];
//     #endif
//
// - Every thread of a block reaches the same __syncthreads: one that has returned is an error.
// - Every lane in a mask that has not returned reaches the same collective, on the same line (any
//   __syncwarp will do). A shuffle from a lane that takes no part yields garbage.
// - Threads switch only at those points, so one that spins on memory never stops.
// - Not available: inline PTX, CUB, cooperative groups, __activemask, mutable __device__ variables.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <type_traits>

#include "intrinsics.h"
#include "thread.h"

#ifndef __global__  // make defines it to find the entry points
#define __global__
#endif
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time. src/shared.ld gathers these variables, so that each block finds garbage.
#define __shared__ static
// g++ would keep restricted memory in registers across a barrier.
#define __restrict__

constexpr int warpSize = sim::kWarpSize;

inline void __trap(sim::Site site = {}) { sim::trap(site); }

// Barriers. Only one thread runs at a time, so a fence has nothing to do.

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __syncthreads(sim::Site site = {}) { sim::barrier(false, site); }
inline int __syncthreads_count(int vote, sim::Site site = {}) { return sim::barrier(vote, site); }
inline int __syncthreads_or(int vote, sim::Site site = {}) { return sim::barrier(vote, site) != 0; }
inline int __syncthreads_and(int vote, sim::Site site = {}) { return sim::barrier(!vote, site) == 0; }

// Warp collectives.

namespace sim {

template <class T>
uint64_t to_word(T value) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
  uint64_t word = 0;
  memcpy(&word, &value, sizeof value);
  return word;
}

// Returns the `value` of lane `source`. As in CUDA, a type narrower than int is promoted.
template <class T>
auto shuffle(unsigned mask, T value, unsigned source, Site site) {
  auto promoted = +value;
  uint64_t word = collective(Collective::kShuffle, mask, to_word(promoted), source, site);
  memcpy(&promoted, &word, sizeof promoted);
  return promoted;
}

}  // namespace sim

inline void __syncwarp(unsigned mask = ~0u, sim::Site site = {}) {
  sim::collective(sim::Collective::kSync, mask, 0, 0, site);
}

inline unsigned __ballot_sync(unsigned mask, int vote, sim::Site site = {}) {
  return sim::collective(sim::Collective::kBallot, mask, vote != 0, 0, site);
}

inline int __any_sync(unsigned mask, int vote, sim::Site site = {}) { return __ballot_sync(mask, vote, site) != 0; }

inline int __all_sync(unsigned mask, int vote, sim::Site site = {}) { return __ballot_sync(mask, !vote, site) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value, sim::Site site = {}) {
  return sim::collective(sim::Collective::kMatch, mask, sim::to_word(value), 0, site);
}

template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize, sim::Site site = {}) {
  return sim::shuffle(mask, value, (sim::lane & -width) | (source & (width - 1)), site);
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, sim::Site site = {}) {
  delta %= warpSize;  // the instruction reads five bits
  bool inside = delta <= (sim::lane & (width - 1));
  return sim::shuffle(mask, value, inside ? sim::lane - delta : sim::lane, site);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, sim::Site site = {}) {
  unsigned source = sim::lane + delta % warpSize;
  return sim::shuffle(mask, value, source <= (sim::lane | (width - 1)) ? source : sim::lane, site);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize, sim::Site site = {}) {
  unsigned source = (sim::lane ^ flip) % warpSize;
  return sim::shuffle(mask, value, source <= (sim::lane | (width - 1)) ? source : sim::lane, site);
}
