// Laying out a packed body for each partition, once their sizes are known.
#pragma once

#include "../base/block.cuh"
#include "strand.cuh"

// Returns the size of each partition in a plane.
DEVICE u64* sizes_of(const MoveArgs& args, u32 plane) {
  return args.bodies.sizes + u64{plane} * (args.pass.radix << args.pass.shift);
}

DEVICE u64* starts_of(const Bodies& bodies, u32 plane) { return bodies.starts + u64{plane} * (bodies.partitions + 2); }

DEVICE u8* placed(const Bodies& bodies, const u8* places, u32 partition) {
  return bodies.memory + static_cast<i64>(load(as<u64>(places) + partition));
}

// The body that stands for the empty partitions has none of anything.
DEVICE u64 size_in(const MoveArgs& args, u32 plane, u32 body) {
  return body < args.bodies.partitions ? load(sizes_of(args, plane) + body) : 0;
}

// The bytes that a strand has in one body.
struct Portion {
  u64 offsets = 0, values = 0;

  DEVICE u64 padded_size() const { return padded(offsets) + padded(values); }
};

DEVICE Portion portion_of(const MoveArgs& args, const Strand& strand, u32 body, u64 rows) {
  if (rows == 0 && body < args.bodies.partitions) return {};
  if (strand.shape == kShapeFixed) return {0, rows * strand.from.width};
  const u64 measured = size_in(args, strand.plane, body);  // bytes, nulls, or for a column's bits its rows
  if (strand.shape == kShapeStrings) return {(rows + 1) * strand.from.width, measured};
  return {0, measured ? (rows + 7) / 8 : 0};
}

DEVICE u64 body_size(const MoveArgs& args, u32 body) {
  const u64 rows = size_in(args, 0, body);
  u64 size = 0;
#pragma unroll 4
  for (u32 s = 0; s < args.strand_count; s++) size += portion_of(args, args.strands[s], body, rows).padded_size();
  return size;
}

extern "C" __global__ void __launch_bounds__(kScanMaxThreads) lay_out_bodies(const __grid_constant__ MoveArgs args) {
  __shared__ SumSpace space;
  const u32 plane = blockIdx.x, bodies = args.bodies.partitions + 1;
  u64* starts = starts_of(args.bodies, plane);
  u64 carried = 0;
  for (u32 first = 0; first < bodies; first += blockDim.x) {
    const u32 body = first + threadIdx.x;
    u64 size[1] = {};
    if (body < bodies) size[0] = plane < args.bodies.planes ? size_in(args, plane, body) : body_size(args, body);
    const u64 sum = block_exclusive_sum(size, space);
    if (body < bodies) starts[body] = carried + size[0];
    carried += sum;
  }
  if (threadIdx.x == 0) starts[bodies] = carried;
}

// Clears the line of Padding bytes in which a buffer ends.
DEVICE void clear_last_line(u8* buffer, u64 size) {
  if (size == 0) return;
#pragma unroll
  for (u32 i = 0; i < kPadding / sizeof(uint4); i++) as<uint4>(buffer + padded(size) - kPadding)[i] = {};
}

// Gives a strand its places in a body from byte `at` on, and writes the bytes that no row will.
DEVICE void place_strand(const MoveArgs& args, const Strand& strand, u32 body, u64 at, const Portion& portion) {
  const u64 first_row = load(starts_of(args.bodies, 0) + body), width = strand.from.width;
  u8* buffer = args.bodies.memory + at;
  u64* places = as<u64>(strand.values);
  clear_last_line(buffer, portion.offsets);
  clear_last_line(buffer + padded(portion.offsets), portion.values);
  if (strand.shape == kShapeBits) {
    places[body] = portion.values ? 8 * at - first_row : kNoPlace;
  } else if (strand.shape == kShapeFixed) {
    places[body] = at - first_row * width;
  } else {
    as<u64>(strand.offsets)[body] = at - first_row * width;
    places[body] = at + padded(portion.offsets);
    if (portion.offsets) write_offset(buffer + portion.offsets - width, width, 0, portion.values);
  }
}

// The whole warp clears each lane's bitmap, short of its last line. Scatter only sets bits.
DEVICE void clear_bitmaps(u8* memory, u64 at, u64 size) {
  for (u32 lanes = __ballot_sync(kAllLanes, size > kPadding); lanes; lanes &= lanes - 1) {
    const u32 lane = __ffs(lanes) - 1;
    uint4* bitmap = as<uint4>(memory + __shfl_sync(kAllLanes, at, lane));
    const u32 units = (padded(__shfl_sync(kAllLanes, size, lane)) - kPadding) / sizeof(uint4);
    for (u32 i = this_lane(); i < units; i += kWarpLanes) bitmap[i] = {};
  }
}

// A warp takes a body, and each of its lanes a strand.
extern "C" __global__ void __launch_bounds__(kStrideThreads) place_buffers(const __grid_constant__ MoveArgs args) {
  if (load(args.fault) != kNoFault) return;  // the sizes may be anything
  const Bodies& bodies = args.bodies;
  for (u32 body = grid_thread() / kWarpLanes; body <= bodies.partitions; body += grid_threads() / kWarpLanes) {
    const u64 rows = size_in(args, 0, body);
    u64 end = load(starts_of(bodies, bodies.planes) + body);
    for (u32 first = 0; first < args.strand_count; first += kWarpLanes) {
      const bool real = first + this_lane() < args.strand_count;
      const Strand& strand = args.strands[real ? first + this_lane() : 0];
      const Portion portion = real ? portion_of(args, strand, body, rows) : Portion{};
      end += warp_inclusive_sum(portion.padded_size());
      const u64 at = end - portion.padded_size();
      if (real) place_strand(args, strand, body, at, portion);
      clear_bitmaps(bodies.memory, at, strand.shape == kShapeBits ? portion.values : 0);
      end = __shfl_sync(kAllLanes, end, kWarpLanes - 1);
    }
  }
}
