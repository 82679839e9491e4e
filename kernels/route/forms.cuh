// Every encoding of package routing, as one type, so that a single copy of the code that hashes serves them all.
#pragma once

#include "encode.cuh"

static_assert(kFormValues == 21, "encode_any must handle the new form");

// Up to 40 bytes, in registers. It is written from its end and read from its start, as neither needs an index.
struct Head {
  static constexpr u32 kWords = 5;

  u64 words[kWords] = {};
  u32 size = 0;

  // Puts the low 1 to 8 bytes of a word in front.
  DEVICE void prepend(u64 bytes, u32 count) {
#pragma unroll
    for (u32 i = kWords - 1; i > 0; i--) words[i] = words[i] << 1 << (8 * count - 1) | words[i - 1] >> (64 - 8 * count);
    words[0] = words[0] << 1 << (8 * count - 1) | (bytes & low_bytes(count));
    size += count;
  }

  DEVICE u64 take_word() {
    u64 first = words[0];
#pragma unroll
    for (u32 i = 1; i < kWords; i++) words[i - 1] = words[i];
    size -= min(size, 8u);
    return first;
  }
};

// The bytes of a value: a head and then a body, without the escapes and the suffix of its encoding.
struct Encoded {
  Head head;
  Bytes body = {};
};

DEVICE Head head_of(const Literal& literal) { return {{literal.low, literal.high}, literal.size}; }

DEVICE u32 significant_bits(u64 word) { return 64 - __clzll(word); }

DEVICE Head as_shortest(Int128 v) {
  u64 sign = is_negative(v) ? ~0ull : 0;
  bool one_word = v.hi == sign && !((v.lo ^ sign) & kSignBit);
  u64 top = one_word ? v.lo : v.hi;
  u32 size = significant_bits(top ^ sign) / 8 + 1;
  Head head = one_word ? Head{} : Head{{swap_bytes(v.lo)}, 8};
  head.prepend(big_endian(top, size), size);
  return head;
}

DEVICE Head as_uuid_text(const Bytes& uuid) {
  auto hex = [](u32 digit) { return digit + (digit < 10 ? '0' : 'a' - 10); };
  u64 first = uuid.word(0), second = uuid.word(8);
  Head head;
#pragma unroll 1
  for (u32 at = 16; at-- > 0;) {
    u32 byte = (at < 8 ? first : second) >> at % 8 * 8 & 0xFF;
    bool ends_group = at == 3 || at == 5 || at == 7 || at == 9;
    head.prepend(hex(byte >> 4) | hex(byte & 15) << 8 | '-' << 16, 2 + ends_group);
  }
  return head;
}

// Tarantool's MessagePack.

DEVICE Head as_packed_integer(u64 word, bool negative) {
  if (negative ? word + 32 < 32 : word < 128) return {{word & 0xFF}, 1};
  u64 significant = negative ? ~word << 1 : word;
  u32 form = (significant >> 8 != 0) + (significant >> 16 != 0) + (significant >> 32 != 0);
  u64 bytes = big_endian(word, 1 << form);
  return {{(negative ? 0xD0 : 0xCC) + form + (bytes << 8), bytes >> 56}, 1 + (1u << form)};
}

DEVICE Head as_packed_float(u64 bits, u32 width, bool whole_as_integer) {
  if (width == 4) {  // what widening keeps of a NaN differs between processors
    bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    bits = is_nan ? bits >> 31 << 63 | 0xFFFull << 51 | (bits & 0x7FFFFF) << 29
                  : __double_as_longlong(__uint_as_float(bits));
  }
  double value = __longlong_as_double(bits), magnitude = __longlong_as_double(bits & ~kSignBit);
  if (whole_as_integer && value >= -0x1p63 && value < 0x1p64) {
    u64 whole = magnitude;
    if (static_cast<double>(whole) == magnitude) return as_packed_integer(value < 0 ? 0 - whole : whole, value < 0);
  }
  return {{0xCB | swap_bytes(bits) << 8, bits & 0xFF}, 9};
}

DEVICE Head as_packed_datetime(u64 seconds, u32 nanoseconds, i32 minutes) {
  u64 rest = nanoseconds | u64{static_cast<u16>(minutes)} << 32;
  Head head = {{seconds, rest}, rest ? 16u : 8u};
  head.prepend(rest ? 0x04D8 : 0x04D7, 2);
  return head;
}

DEVICE Head as_packed_decimal(Int128 coefficient, i32 scale) {
  Head head;
  Int128 rest = magnitude_of(coefficient);
  u32 low = is_negative(coefficient) ? 0xD : 0xC;
#pragma unroll 1
  for (bool more = true; more; low = take_digit(rest)) {
    head.prepend(take_digit(rest) << 4 | low, 1);
    more = !is_zero(rest);
  }
  Head packed_scale = as_packed_integer(scale, scale < 0);
  head.prepend(packed_scale.words[0], packed_scale.size);
  bool fixed = __popc(head.size) == 1;  // 2, 4, 8 or 16 bytes
  head.prepend(fixed ? 0x01D3 + __ffs(head.size) : 0x0100C7 | head.size << 8, fixed ? 2 : 3);
  return head;
}

// RisingWave's scalars.

DEVICE Head as_float_fields(u64 bits, u32 width) {
  u64 canonical = canonical_double(bits, width);
  if (canonical == 0 || (canonical & ~kSignBit) > 0x7FFull << 52) return {{canonical}, 8};
  u32 fraction_bits = width == 8 ? 52 : 23, bias = width == 8 ? 1075 : 150;
  if (width == 2) bits = __float_as_uint(widen_half(bits));
  u64 magnitude = bits & (width == 8 ? ~kSignBit : 0x7FFFFFFF), implicit = 1ull << fraction_bits;
  u64 exponent = magnitude >> fraction_bits, fraction = magnitude & (implicit - 1);
  u64 mantissa = exponent ? fraction | implicit : fraction << 1;
  return {{(mantissa & ((1ull << 52) - 1)) | ((exponent - bias) & 0x7FF) << 52 | (~canonical & kSignBit)}, 8};
}

DEVICE Head as_normal_decimal(Int128 coefficient, u32 scale) {
  constexpr u32 kMostDigits = 28;
  constexpr Int128 kTooManyDigits = {0x3E25026110000000, 0x204FCE5E};  // 10^28
  Int128 magnitude = magnitude_of(coefficient);
  bool is_long = magnitude.hi >> 32;
#pragma unroll 1
  for (; scale > 0; scale--) {
    Int128 rest = magnitude;
    bool cut = scale > kMostDigits || (is_long && (is_negative(magnitude) || !is_less(magnitude, kTooManyDigits)));
    if (take_digit(rest) != 0 && !cut) break;
    magnitude = rest;
  }
  u64 flags = scale << 16 | u32{is_negative(coefficient) && !is_zero(magnitude)} << 31;
  return {{1, magnitude.lo, magnitude.hi | flags << 32}, 24};
}

DEVICE u32 ordinal_date(i64 days) {
  constexpr i64 kWeeksBack = 7ll << 29;
  Date date = date_of(days);
  u32 weekday = static_cast<u64>(days - date.ordinal + 2 + kWeeksBack) % 7 + 1;  // of the year before's last day
  return static_cast<u32>(date.year) << 13 | date.ordinal << 4 | (date.leap ? 0 : 8) | weekday;
}

DEVICE Head as_temporal(const Encoding& encoding, i64 value) {
  constexpr i64 kDay = 86400;
  if (encoding.form == kAsClock) {
    u64 microseconds = word_of<u64>(encoding, value);
    return {{microseconds / 1000000 | microseconds % 1000000 * 1000 << 32}, 8};
  }
  u64 seconds = floor_divide(value, encoding.divisor);
  u64 nanoseconds = (value - seconds * encoding.divisor) * encoding.multiplier.lo;
  if (encoding.form == kAsPackedDatetime) return as_packed_datetime(seconds, nanoseconds, encoding.minutes);
  bool has_clock = encoding.form == kAsDateAndClock;
  i64 days = has_clock ? floor_divide(seconds, kDay) : value;
  u64 date = ordinal_date(days);
  return has_clock ? Head{{date | (seconds - days * kDay) << 32, nanoseconds}, 12} : Head{{date}, 4};
}

// Takes a number: its stored bits, or as many as fit a word, and its value if it is an integer.
DEVICE Head encode_number(const Key& key, u64 bits, Int128 integer) {
  const Encoding& encoding = key.encoding;
  switch (encoding.form) {
    case kAsInt128:
      return head_of(as_int128(encoding, integer));
    case kAsShortest:
      return as_shortest(integer);
    case kAsPackedInteger:
      return as_packed_integer(integer.lo, is_negative(integer));
    case kAsPackedDouble:
    case kAsPackedNumber:
      return as_packed_float(bits, key.array.width, encoding.form == kAsPackedNumber);
    case kAsPackedDecimal:
      return as_packed_decimal(times(integer, encoding.multiplier), encoding.scale);
    case kAsFloatFields:
      return as_float_fields(bits, key.array.width);
    case kAsNormalDecimal:
      return as_normal_decimal(integer, encoding.scale);
    case kAsPackedDatetime:
    case kAsOrdinalDate:
    case kAsClock:
    case kAsDateAndClock:
      return as_temporal(encoding, integer.lo);
    default:
      return head_of(as_word(key, bits));
  }
}

// Reads and encodes a value. If it is null or has no place, the result is empty.
DEVICE Encoded encode_any(const Key& key, Place place, Accused& accused) {
  const Encoding& encoding = key.encoding;
  Encoded out;
  u64 bits = 0;
  Int128 integer = {};
  if (is_narrow(key)) {
    Narrow value = read_narrow(key, place);
    check_domain(key, value, accused);
    bits = value.word, integer = integer_of(key, value);
  } else {
    Wide value = read_wide(key, place, accused);
    check_domain(key, value, accused);
    if (key.storage == kClassSigned && encoding.form != kAsStored) {
      integer = integer_of(key, value), bits = integer.lo;
    } else {
      out.body = value.bytes;
    }
  }
  if (!place.valid || accused.guilty) return {};

  if (encoding.form == kAsUUIDText) {
    out.head = as_uuid_text(out.body), out.body = {};
  } else if (encoding.form == kAsCounted) {
    out.head = {{out.body.size}, 8};
  } else if (encoding.form != kAsStored && encoding.form != kAsEscaped) {
    out.head = encode_number(key, bits, integer);
  }
  if (encoding.prefix.size) out.head.prepend(encoding.prefix.bytes, encoding.prefix.size);
  return out;
}
