#pragma once

#include "../base/block.cuh"

// Replaces each count of this block's line by the sum of those before it, and writes the line's total.
extern "C" __global__ void __launch_bounds__(kScanMaxThreads) scan(const __grid_constant__ ScanArgs args) {
  __shared__ SumSpace space;
  const u32 tiles = args.pass.tiles;
  u64* line = args.pass.counts + u64{blockIdx.x} * tiles;

  u64 carried = 0;
  for (u32 done = 0; done < tiles; done += blockDim.x * kScanItems) {
    u32 first = done + threadIdx.x * kScanItems;
    u64 counts[kScanItems];
#pragma unroll
    for (u32 i = 0; i < kScanItems; i++) counts[i] = first + i < tiles ? line[first + i] : 0;
    u64 sum = block_exclusive_sum(counts, space);
#pragma unroll
    for (u32 i = 0; i < kScanItems; i++) {
      if (first + i < tiles) line[first + i] = carried + counts[i];
    }
    carried += sum;
  }
  if (threadIdx.x == 0) args.pass.totals[blockIdx.x] = carried;
}
