// Reading the rows of an Array.
#pragma once

#include "bytes.cuh"

DEVICE bool read_bit(const u8* bitmap, u32 position) { return load(bitmap + position / 8) >> position % 8 & 1; }

// A negative offset comes back as one that is too large for any buffer.
DEVICE u64 read_offset(const u8* offsets, u32 width, u32 row) {
  return width == 4 ? i64{load(as<i32>(offsets) + row)} : load(as<i64>(offsets) + row);
}

DEVICE Buffer values_of(const Array& array) { return {array.values, array.size}; }

// Trusts the offsets, so an earlier launch must have put every row through checked_string.
DEVICE Bytes string_at(const Array& array, u32 row) {
  u64 start = read_offset(array.offsets, array.width, row);
  return {values_of(array), start, read_offset(array.offsets, array.width, row + 1) - start};
}

// Reports a row whose offsets decrease or leave the buffer, and returns the empty string for it.
DEVICE Bytes checked_string(const Array& array, u32 row, Suspect suspect) {
  Bytes string = string_at(array, row);
  if (string.start <= array.size && string.size <= array.size - string.start) return string;
  suspect.report(row);
  return {string.buffer, 0, 0};
}
