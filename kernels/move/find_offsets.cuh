#pragma once

#include "../base/thread.cuh"

// Searches for each partition apart, so that a long stretch of empty ones is no more work for any one thread.
extern "C" __global__ void __launch_bounds__(kStrideThreads) find_offsets(const __grid_constant__ OffsetsArgs args) {
  for (u32 id = blockIdx.x * kStrideThreads + threadIdx.x; id <= args.partitions; id += gridDim.x * kStrideThreads) {
    args.starts[id] = partition_point(0, args.rows, [&](u32 row) { return load(args.ids + row) < id; });
  }
}
