// What the stored bits of a number are worth, and the arithmetic of the encodings. Words is a u64,
// or Several of them.
#pragma once

#include "rows.cuh"

constexpr u64 kSignBit = 1ull << 63;

template <class Words>
DEVICE Words widen_integer(const Key& key, const Words& words) {
  if (key.storage != kClassSigned) return words;
  return map(words, [&](u64 word) -> u64 { return sign_extend(word, min(key.array.width, 8u)); });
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

DEVICE u32 canonical_single(u32 bits) {
  u32 magnitude = bits & 0x7FFFFFFF;
  return magnitude > 0x7F800000 ? 0x7FC00000 : magnitude == 0 ? 0 : bits;
}

// Few types need it and it is long, so it stays out of line. The divisor is positive.
inline __device__ __noinline__ i64 floor_divide(i64 value, i64 divisor) {
  return value / divisor - (value % divisor < 0);
}

// Returns the word of an integer, as package routing defines it.
template <class Words>
DEVICE Words word_of(const Encoding& encoding, Words integers) {
  if (encoding.multiplier.lo != 1) integers = map(integers, [&](u64 n) { return n * encoding.multiplier.lo; });
  if (encoding.divisor != 1) integers = map(integers, [&](u64 n) -> u64 { return floor_divide(n, encoding.divisor); });
  return encoding.flip ? map(integers, [&](u64 n) { return n ^ encoding.flip; }) : integers;
}

DEVICE bool is_negative(Int128 v) { return v.hi & kSignBit; }
DEVICE bool is_zero(Int128 v) { return (v.lo | v.hi) == 0; }
DEVICE bool is_less(Int128 a, Int128 b) { return a.hi == b.hi ? a.lo < b.lo : (a.hi ^ kSignBit) < (b.hi ^ kSignBit); }

DEVICE Int128 times(Int128 a, Int128 b) { return {a.lo * b.lo, __umul64hi(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo}; }

DEVICE Int128 magnitude_of(Int128 v) { return is_negative(v) ? Int128{0 - v.lo, ~v.hi + (v.lo == 0)} : v; }

// Divides a magnitude by ten, and returns the remainder.
DEVICE u32 take_digit(Int128& v) {
  u64 middle = v.hi % 10 << 32 | v.lo >> 32, bottom = middle % 10 << 32 | static_cast<u32>(v.lo);
  v = {middle / 10 << 32 | bottom / 10, v.hi / 10};
  return bottom % 10;
}

// A day of the proleptic Gregorian calendar.
struct Date {
  i32 year;
  u32 month, ordinal;  // from 0, and from 1
  bool leap;
};

// Takes days since 1970 that fit 32 bits. It counts in years that start in March, so that a leap day comes last.
DEVICE Date date_of(i64 days) {
  constexpr u32 kEra = 146097, kErasBack = 14700, kMarchOfYearZero = 719468;  // an era is 400 years
  u64 since = days + kMarchOfYearZero + u64{kErasBack} * kEra;
  u32 in_era = since % kEra;
  u32 years = (in_era - in_era / 1460 + in_era / 36524 - in_era / (kEra - 1)) / 365;
  u32 day = in_era - (365 * years + years / 4 - years / 100), month = (5 * day + 2) / 153;
  bool next_year = month >= 10;
  years += next_year;
  bool leap = years % 4 == 0 && (years % 100 != 0 || years % 400 == 0);
  i32 year = (static_cast<i32>(since / kEra) - static_cast<i32>(kErasBack)) * 400 + static_cast<i32>(years);
  return {year, next_year ? month - 10 : month + 2, next_year ? day - 305 : day + 60 + leap, leap};
}
