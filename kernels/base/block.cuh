// Steps for one block. All of its threads must call each one together.
#pragma once

#include "warp.cuh"

// Shared memory for block_exclusive_sum.
struct SumSpace {
  u64 warp_sums[kWarpLanes];
};

// Replaces each item by the sum of all before it, those of lower threads first, and returns the total to every
// thread. It is a barrier, and `space` is free again when it returns.
template <class T, u32 N>
DEVICE T block_exclusive_sum(T (&items)[N], SumSpace& space) {
  T own = 0;
#pragma unroll
  for (u32 i = 0; i < N; i++) {
    T item = items[i];
    items[i] = own;
    own += item;
  }
  T through_lane = warp_inclusive_sum(own);
  if (this_lane() == kWarpLanes - 1) space.warp_sums[this_warp()] = through_lane;
  __syncthreads();
  T warp_sum = this_lane() < blockDim.x / kWarpLanes ? space.warp_sums[this_lane()] : 0;
  __syncthreads();
  T through_warp = warp_inclusive_sum(warp_sum);
  T before = __shfl_sync(kAllLanes, through_warp - warp_sum, this_warp()) + through_lane - own;
#pragma unroll
  for (u32 i = 0; i < N; i++) items[i] += before;
  return __shfl_sync(kAllLanes, through_warp, kWarpLanes - 1);
}
