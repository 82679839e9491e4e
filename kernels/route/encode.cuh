// The common encodings: those of the default hash, and of the engines' most usual keys. The bytes are handed to `emit`
// as a Literal or as Bytes, which both have a size and word(at).
#pragma once

#include "values.cuh"

// Up to 16 bytes, in registers. Those past `size` are zero.
struct Literal {
  u64 low, high;
  u32 size;

  DEVICE u64 word(u64 at) const { return at == 0 ? low : high; }
};

DEVICE Literal as_int128(const Encoding& encoding, Int128 value) {
  Int128 product = times(value, encoding.multiplier);
  return {product.lo, product.hi, 16};
}

// Returns the low 1 to 8 bytes of a word, reversed.
DEVICE u64 big_endian(u64 word, u32 size) { return swap_bytes(word << (64 - 8 * size)); }

// Takes the forms that are at most one word.
DEVICE Literal as_word(const Key& key, u64 stored) {
  const Encoding& encoding = key.encoding;
  if (encoding.form == kAsFloat32) return {canonical_single(stored), 0, 4};
  if (encoding.form == kAsFloat64) return {canonical_double(stored, key.array.width), 0, 8};
  if (encoding.form == kAsJavaDouble) return {swap_bytes(stored << 1 ? canonical_double(stored, 8) : stored), 0, 8};
  u64 word = word_of(encoding, widen_integer(key, stored));
  return {encoding.form == kAsBigEndian ? big_endian(word, encoding.size) : word & low_bytes(encoding.size), 0,
          encoding.size};
}

template <class Emit>
DEVICE void encode_default(const Key& key, const Narrow& value, Emit emit) {
  if (key.encoding.form == kAsInt128) return emit(as_int128(key.encoding, integer_of(key, value)));
  bool is_float = key.encoding.form == kAsFloat64;
  emit(Literal{
      is_float ? canonical_double(value.word, key.array.width) : word_of(key.encoding, widen_integer(key, value.word)),
      0, 8});
}

template <class Emit>
DEVICE void encode_default(const Key& key, const Wide& value, Emit emit) {
  if (key.storage == kClassSigned) return emit(as_int128(key.encoding, integer_of(key, value)));
  emit(value.bytes);
}
