// Reading the rows of an Array.
#pragma once

#include "bytes.cuh"

DEVICE bool read_bit(const u8* bitmap, u32 position) { return load(bitmap + position / 8) >> position % 8 & 1; }

// A negative offset comes back as one that is too large for any buffer.
DEVICE u64 read_offset(const u8* offsets, u32 width, u32 row) {
  return width == 4 ? i64{load(as<i32>(offsets) + row)} : load(as<i64>(offsets) + row);
}

DEVICE Buffer values_of(const Array& array) { return {array.values, array.size}; }
