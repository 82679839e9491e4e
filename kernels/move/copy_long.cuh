// Copying the bytes of long strings, whose offsets scatter has moved. The work is dealt out by the byte of output, so
// that even one huge value is shared among all the multiprocessors.
#pragma once

#include "splice.cuh"
#include "strand.cuh"

// The strings of a strand in the order of the output.
struct MovedStrings {
  const Strand& strand;
  const u32* origins;

  DEVICE u64 begin(u32 row) const { return read_offset(strand.offsets, strand.from.width, row); }
  DEVICE u64 source(u32 row) const { return read_offset(strand.from.offsets, strand.from.width, load(origins + row)); }
};

// One warp copies bytes [from, to) of the output.
DEVICE void copy_chunk(const MoveArgs& args, const Strand& strand, u64 from, u64 to) {
  MovedStrings strings = {strand, args.origins};
  u32 first = string_holding(strings, 0, args.pass.rows, from);
  u32 end = string_holding(strings, first, args.pass.rows, to - 1) + 1;
  for (u64 position = from + 8 * this_lane(); position < to; position += 8 * kWarpLanes) {
    u32 count = min(to - position, 8ull);
    store_bytes(strand.values + position, splice(strings, first, end, values_of(strand.from), position, count), count);
  }
}

extern "C" __global__ void __launch_bounds__(kStrideThreads) copy_long(const __grid_constant__ MoveArgs args) {
  if (load(args.fault) != kNoFault) return;
  constexpr u64 kWarps = kStrideThreads / kWarpLanes;
  const u64 own_first = (blockIdx.x * kWarps + this_warp()) * kLongChunkBytes;

  for (u32 s = 0; s < args.strand_count; s++) {
    const Strand strand = args.strands[s];
    if (strand.shape != kShapeStrings || !args.tallies[strand.plane].is_long) continue;
    const u64 total = args.tallies[strand.plane].bytes;
    for (u64 from = own_first; from < total; from += gridDim.x * kWarps * kLongChunkBytes) {
      copy_chunk(args, strand, from, min(from + kLongChunkBytes, total));
    }
  }
}
