// Comparing a value with a boundary. The prefixes are those that routing.Table defines.
#pragma once

#include "keys.cuh"
#include "numbers.cuh"

template <class Words>
DEVICE Words prefix_of_word(const Key& key, const Words& words) {
  if (key.storage == kClassFloat) {
    return map(words, [&](u64 word) {
      u64 bits = canonical_double(word, key.array.width);
      return bits ^ (static_cast<i64>(bits) >> 63 | kSignBit);
    });
  }
  return key.storage == kClassSigned ? map(widen_integer(key, words), [](u64 n) { return n ^ kSignBit; }) : words;
}

DEVICE u64 prefix_of(const Key& key, const Narrow& value) { return prefix_of_word(key, value.word); }

DEVICE u64 prefix_of_integer(const Bytes& integer, u32 shift) {
  u64 sign = static_cast<i64>(integer.word(integer.size - 8)) >> 63;
  u64 kept = integer.word(shift);
  bool fits = !((kept ^ sign) & kSignBit);
#pragma unroll 1
  for (u64 at = shift + 8; at < integer.size; at += 8) {
    fits &= integer.word(at) == (sign & low_bytes(min(integer.size - at, 8ull)));
  }
  return fits ? kept ^ kSignBit : ~sign;
}

// Takes Bytes, or Several of them.
template <class Strings>
DEVICE auto prefix_of_string(const Strings& strings, const Boundaries& boundaries) {
  Bytes shared = {{boundaries.shared, boundaries.shared_size}, 0, boundaries.shared_size};
  if (shared.size == 0) return map(strings, [](const Bytes& string) { return swap_bytes(string.word(0)); });
  return map(strings, [&](const Bytes& string) {
    int order = compare_bytes(string.head(shared.size), shared);
    return order < 0 ? 0 : order > 0 ? ~0ull : swap_bytes(string.word(shared.size));
  });
}

DEVICE u64 prefix_of(const Key& key, const Wide& value) {
  return key.storage == kClassSigned ? prefix_of_integer(value.bytes, key.boundaries.shift)
                                     : prefix_of_string(value.bytes, key.boundaries);
}

// Orders two's complement numbers of the same number of whole words.
DEVICE int compare_integers(const Bytes& a, const Bytes& b) {
  u64 flip = kSignBit;
#pragma unroll 1
  for (u64 end = a.size; end > 0; end -= 8, flip = 0) {
    if (int order = three_way(a.word(end - 8) ^ flip, b.word(end - 8) ^ flip)) return order;
  }
  return 0;
}

DEVICE int compare_ascending(const Key& key, const Narrow& value, u32 boundary) {
  return three_way(prefix_of(key, value), load(key.boundaries.prefixes + boundary));
}

DEVICE int compare_ascending(const Key& key, const Wide& value, u32 boundary) {
  const Boundaries& table = key.boundaries;
  u64 start = load(table.offsets + boundary);
  Bytes other = {{table.data, table.data_size}, start, load(table.offsets + boundary + 1) - start};
  return key.storage == kClassSigned ? compare_integers(value.bytes, other) : compare_bytes(value.bytes, other);
}

// Returns -1, 0 or +1 as a value comes before a boundary, with it or after it, in the key's order.
template <class Value>
DEVICE int compare(const Key& key, const Value& value, u32 boundary) {
  bool boundary_valid = load(key.boundaries.valid + boundary);
  if (!value.valid || !boundary_valid) {
    int nulls_first = three_way(value.valid, boundary_valid);
    return key.nulls_first ? nulls_first : -nulls_first;
  }
  int order = compare_ascending(key, value, boundary);
  return key.descending ? -order : order;
}
