// What has to happen to bitmaps and strings before they can be scattered.
#pragma once

#include "../base/block.cuh"
#include "strand.cuh"

// 64-bit sums in halves, since shared memory has no 64-bit atomic addition.
struct ByteHistogram {
  u32 low[kMaxRadix], high[kMaxRadix];

  DEVICE void clear(u32 digit) { low[digit] = high[digit] = 0; }
  DEVICE u64 get(u32 digit) const { return u64{high[digit]} << 32 | low[digit]; }

  DEVICE void add(u32 digit, u64 size) {
    u32 carry = (atomicAdd(low + digit, static_cast<u32>(size)) + size) >> 32;
    if (carry) atomicAdd(high + digit, carry);
  }
};

// Clears as much of the output as the tile has of the input. Scatter only sets bits.
DEVICE void clear_bitmap(const Pass& pass, const Strand& strand) {
  u32 words = padded((tile_size(pass) + 7) / 8) / sizeof(u32);
  if (threadIdx.x < words) as<u32>(strand.values)[tile_begin() / 32 + threadIdx.x] = 0;
}

// Checks the tile's offsets, counts its bytes by digit, and says so if they are too many for one block to copy.
DEVICE void measure_strings(const MoveArgs& args, const Strand& strand, Suspect suspect) {
  __shared__ ByteHistogram histogram;
  __shared__ SumSpace space;
  const Pass& pass = args.pass;

  u32 rows[kRowsPerThread], digits[kRowsPerThread];
  find_own_rows(pass, strand, rows);
  read_own_digits(pass, digits);
  u64 starts[kRowsPerThread], sizes[kRowsPerThread];
  read_own_strings(strand.from, rows, starts, sizes);
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    if (!values_of(strand.from).holds(starts[i], sizes[i])) suspect.report(rows[i]);
  }
#pragma unroll 1
  for (u32 digit = threadIdx.x; digit < pass.radix; digit += kTileThreads) histogram.clear(digit);
  __syncthreads();

  u64 own_bytes[1] = {};
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    if (own_index(i) >= tile_size(pass)) continue;
    histogram.add(digits[i], sizes[i]);
    own_bytes[0] += sizes[i];
  }
  u64 tile_bytes = block_exclusive_sum(own_bytes, space);  // a barrier

  if (threadIdx.x == 0 && tile_bytes > kLongTileBytes) args.tallies[strand.plane].is_long = true;
#pragma unroll 1
  for (u32 digit = threadIdx.x; digit < pass.radix; digit += kTileThreads) {
    *tile_count(pass, strand.plane, digit) = histogram.get(digit);  // the thread that clears it next
  }
}

extern "C" __global__ void __launch_bounds__(kTileThreads, kTileBlocks) prepare(const __grid_constant__ MoveArgs args) {
  for (u32 s = 0; s < args.strand_count; s++) {
    const Strand strand = args.strands[s];
    if (strand.shape == kShapeBits) clear_bitmap(args.pass, strand);
    if (strand.shape == kShapeStrings) measure_strings(args, strand, {args.fault, kSuspectStrands + s});
  }
}
