// Reading bytes at any alignment, a word at a time, without ever leaving their buffer.
#pragma once

#include "thread.cuh"

// The slow way, for the first and last few bytes of a buffer.
inline __device__ __noinline__ u64 read_bytewise(const u8* from, u32 count) {
  u64 word = 0;
#pragma unroll 1
  for (u32 i = 0; i < count; i++) word |= u64{load(from + i)} << 8 * i;
  return word;
}

struct Buffer {
  const u8* data;
  u64 size;

  DEVICE bool holds(u64 start, u64 count) const { return start <= size && count <= size - start; }

  // Returns 1 to 8 bytes that lie in the buffer, as a little-endian number.
  DEVICE u64 read(u64 position, u32 count) const {
    u32 skew = (address_of(data) + position) % 8;
    if (position < skew || position - skew + 16 > size) return read_bytewise(data + position, count);
    const u64* words = as<u64>(data + (position - skew));
    u64 low = load(words), high = skew + count > 8 ? load(words + 1) : 0;
    return (low >> 8 * skew | high << 1 << (63 - 8 * skew)) & low_bytes(count);
  }
};

// A span of bytes within a buffer.
struct Bytes {
  Buffer buffer;
  u64 start, size;

  // Returns the 8 bytes from `at` on, as a little-endian number. Those past the end are zero.
  DEVICE u64 word(u64 at) const { return at < size ? buffer.read(start + at, min(size - at, 8ull)) : 0; }

  DEVICE Bytes head(u64 most) const { return {buffer, start, min(size, most)}; }
};

// Orders byte strings as memcmp does, with a proper prefix first.
DEVICE int compare_bytes(const Bytes& a, const Bytes& b) {
#pragma unroll 1
  for (u64 at = 0; at < min(a.size, b.size); at += 8) {
    u64 x = a.word(at), y = b.word(at);
    if (x != y) return three_way(swap_bytes(x), swap_bytes(y));
  }
  return three_way(a.size, b.size);
}
