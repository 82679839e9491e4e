// What the kernels that handle strands have in common.
#pragma once

#include "../base/array.cuh"
#include "../base/tile.cuh"

// Returns the row of a strand that is at an index of this tile. Past the end it is that of the last index.
DEVICE u32 row_at(const Pass& pass, const Strand& strand, u32 index) {
  u32 position = clamped_position(pass, index);
  return strand.order ? load(strand.order + position) : position;
}

// The first tile's block fills an output from `size` bytes up to its padded size with zeros.
DEVICE void pad_output(u8* output, u64 size) {
  if (blockIdx.x == 0 && size + threadIdx.x < padded(size)) as<u8>(output)[size + threadIdx.x] = 0;
}
