// What the stored bits of a narrow key are worth.
#pragma once

#include "../base/thread.cuh"

constexpr u64 kSignBit = 1ull << 63;

DEVICE u64 widen_integer(const Key& key, u64 word) {
  return key.storage == kClassSigned ? sign_extend(word, key.array.width) : word;
}

// Moved into a float's fields, a finite half is too small by the difference of their biases, subnormal or not.
DEVICE float widen_half(u32 half) {
  u32 bits = (half & 0x8000) << 16 | (half & 0x7FFF) << 13;
  bool finite = (half & 0x7C00) != 0x7C00;
  return finite ? __uint_as_float(bits) * 0x1p112f : __uint_as_float(bits | 0x7F800000);
}

// Returns the bits of a float of any width as a double, with one zero and one NaN.
DEVICE u64 canonical_double(u64 word, u32 width) {
  constexpr u64 kInfinity = 0x7FF0000000000000, kNaN = 0x7FF8000000000000;
  if (width != 8) word = __double_as_longlong(width == 4 ? __uint_as_float(word) : widen_half(word));
  u64 magnitude = word & ~kSignBit;
  return magnitude > kInfinity ? kNaN : magnitude == 0 ? 0 : word;
}
