// Copying strings by the word of their output: each thread makes one aligned word out of whichever strings fall in
// it. So the stores coalesce and the work is even, whatever the lengths.
#pragma once

#include "../base/bytes.cuh"

// Returns the string among [first, end) that holds the byte at `position`. Laid end to end, string i begins at
// strings.begin(i); in the input it begins at strings.source(i).
template <class Strings, class Size>
DEVICE u32 string_holding(const Strings& strings, u32 first, u32 end, Size position) {
  return partition_point(first, end - 1, [&](u32 i) { return strings.begin(i + 1) <= position; });
}

// Returns 1 to 8 bytes of the strings laid end to end, from `position` on. They must lie in strings [first, end).
template <class Strings, class Size>
DEVICE u64 splice(const Strings& strings, u32 first, u32 end, const Buffer& input, Size position, u32 count) {
  u64 word = 0;
  for (u32 i = first, filled = 0; filled < count; i++) {
    // Searching finds the first string, and also passes any number of empty ones quickly.
    if (strings.begin(i + 1) <= position) i = string_holding(strings, i + 1, end, position);
    u32 taken = min(strings.begin(i + 1) - position, Size{count - filled});
    word |= input.read(strings.source(i) + (position - strings.begin(i)), taken) << 8 * filled;
    filled += taken;
    position += taken;
  }
  return word;
}

// Stores the low 1 to 8 bytes of a word, and no others: the rest may be another block's. Eight must be aligned.
DEVICE void store_bytes(u8* to, u64 word, u32 count) {
  if (count == 8) {
    *as<u64>(to) = word;
    return;
  }
#pragma unroll
  for (u32 i = 0; i < 7; i++) {
    if (i < count) as<u8>(to)[i] = word >> 8 * i;
  }
}
