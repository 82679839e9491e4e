// Encodings: the bytes that stand for a value in a hash. They are handed to `emit` as a Literal or as Bytes, which
// both have a size and word(at).
#pragma once

#include "keys.cuh"
#include "numbers.cuh"

// Up to 16 bytes, in registers. Those past `size` are zero.
struct Literal {
  u64 low, high;
  u32 size;

  DEVICE u64 word(u64 at) const { return at == 0 ? low : high; }
};

// Few types need it and it is long, so it stays out of line. The divisor is positive.
inline __device__ __noinline__ i64 floor_divide(i64 value, i64 divisor) {
  return value / divisor - (value % divisor < 0);
}

DEVICE Literal as_int64(const Encoding& encoding, u64 value) {
  if (encoding.divisor != 1) value = floor_divide(value, encoding.divisor);
  return {value * encoding.multiplier_lo, 0, 8};
}

DEVICE Literal as_int128(const Encoding& encoding, u64 low, u64 high) {
  u64 carry = __umul64hi(low, encoding.multiplier_lo);
  return {low * encoding.multiplier_lo, carry + low * encoding.multiplier_hi + high * encoding.multiplier_lo, 16};
}

template <class Emit>
DEVICE void encode(const Key& key, const Narrow& value, Emit emit) {
  const Encoding& encoding = key.encoding;
  u64 integer = widen_integer(key, value.word);
  if (encoding.form == kAsInt64) {
    emit(as_int64(encoding, integer));
  } else if (encoding.form == kAsFloat64) {
    emit(Literal{canonical_double(value.word, key.array.width), 0, 8});
  } else if (encoding.form == kAsInt128) {
    bool negative = key.storage == kClassSigned && integer & kSignBit;
    emit(as_int128(encoding, integer, negative ? ~0ull : 0));
  } else {
    emit(Literal{value.word, 0, key.array.width});
  }
}

template <class Emit>
DEVICE void encode(const Key& key, const Wide& value, Emit emit) {
  if (key.storage == kClassSigned && key.encoding.form == kAsInt128) {
    emit(as_int128(key.encoding, value.bytes.word(0), value.bytes.word(8)));
  } else {
    emit(value.bytes);
  }
}
