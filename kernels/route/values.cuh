// Finding a key's value in any layout. Every index, view and offset is checked before it is followed.
#pragma once

#include "../base/array.cuh"
#include "numbers.cuh"

// A number of up to 8 bytes, or a bit, zero-extended.
struct Narrow {
  bool valid;
  u64 word;
};

// A byte string, or a number of 16 or 32 bytes.
struct Wide {
  bool valid;
  Bytes bytes;
};

// One key of one row, which may turn out to have no place.
struct Accused {
  u64* fault;
  u32 row, key;
  bool guilty = false;

  DEVICE void convict(Cause cause) {
    atomicMin(fault, u64{row} << kFaultRowShift | key << kFaultKeyShift | cause);
    guilty = true;
  }
};

DEVICE bool is_valid(const u8* validity, const Array& array, u32 row) {
  return !validity || read_bit(validity, array.first_bit + row);
}

DEVICE u64 read_number(const Array& array, u32 row) {
  if (array.width == 8) return load(as<u64>(array.values) + row);
  if (array.width == 4) return load(as<u32>(array.values) + row);
  if (array.width == 2) return load(as<u16>(array.values) + row);
  return load(array.values + row);
}

// A row's place among a key's values. A row that is null on the way there, or that is convicted, reaches none.
struct Place {
  bool reached, valid;
  u32 row;
};

DEVICE Place locate(const Key& key, u32 row, Accused& accused) {
#pragma unroll 1
  for (u32 i = 0; i < key.hop_count; i++) {
    const Hop& hop = key.hops[i];
    if (!is_valid(hop.validity, hop.array, row)) return {};
    if (hop.is_struct) continue;
    auto number = [&](u32 at) {
      return sign_extend(read_number(hop.array, at), hop.is_unsigned ? 8 : hop.array.width);
    };
    i64 position = hop.first + row;
    u64 next =
        hop.is_runs ? partition_point(0, hop.items, [&](u32 run) { return number(run) <= position; }) : number(row);
    if (next >= hop.items) {
      accused.convict(kCauseReference);
      return {};
    }
    row = next;
  }
  return {true, key.storage != kClassNull && is_valid(key.validity, key.array, row), row};
}

// A stretch of a string column's bytes, or of a list's child.
struct Extent {
  u64 start, size;
};

// Returns the extent if it lies within `size`, and otherwise an empty one.
DEVICE Extent checked(Extent extent, u64 size, Accused& accused) {
  if (Buffer{nullptr, size}.holds(extent.start, extent.size)) return extent;
  accused.convict(kCauseReference);
  return {};
}

DEVICE Extent between_offsets(const Array& array, u32 row) {
  u64 start = read_offset(array.offsets, array.width, row);
  return {start, read_offset(array.offsets, array.width, row + 1) - start};
}

DEVICE Bytes string_in(Buffer buffer, Extent extent, Accused& accused) {
  extent = checked(extent, buffer.size, accused);
  return {buffer, extent.start, extent.size};
}

DEVICE Bytes read_view(const Key& key, u32 row, Accused& accused) {
  constexpr u32 kInlineBytes = 12;
  const i32* view = as<i32>(key.array.values) + u64{row} * 4;
  u64 size = load(view);  // a negative number becomes too large for any buffer
  if (size <= kInlineBytes) return {values_of(key.array), u64{row} * 16 + 4, size};
  u32 index = load(view + 2);
  Buffer buffer = index < key.data_count ? values_of(key.data[index]) : Buffer{};
  return string_in(buffer, {static_cast<u64>(load(view + 3)), size}, accused);
}

DEVICE bool is_narrow(const Key& key) { return key.storage < kClassFixedBytes && key.array.width <= 8; }

DEVICE Narrow read_narrow(const Key& key, Place place) {
  if (!place.valid) return {};
  const Array& array = key.array;
  return {true, key.storage == kClassBit ? read_bit(array.values, array.first_bit + place.row)
                                         : read_number(array, place.row)};
}

// Offsets must be sound under a null too.
DEVICE Wide read_wide(const Key& key, Place place, Accused& accused) {
  const Array& array = key.array;
  Bytes bytes = {};
  if (key.storage == kClassBytes) {
    if (place.reached) bytes = string_in(values_of(array), between_offsets(array, place.row), accused);
  } else if (place.valid) {
    bytes = key.storage == kClassViewed ? read_view(key, place.row, accused)
                                        : Bytes{values_of(array), u64{place.row} * array.width, array.width};
  }
  return {place.valid, bytes};
}

DEVICE Int128 integer_of(const Key& key, const Narrow& value) {
  u64 low = widen_integer(key, value.word);
  return {low, key.storage == kClassSigned && low & kSignBit ? ~0ull : 0};
}

DEVICE Int128 integer_of(const Key&, const Wide& value) { return {value.bytes.word(0), value.bytes.word(8)}; }

// Returns -1, 0 or +1 as an integer is too low for 128 bits, fits, or is too high.
DEVICE int overflow_of(const Narrow&, Int128) { return 0; }

DEVICE int overflow_of(const Wide& value, Int128 low) {
  if (value.bytes.size <= 16) return 0;
  Int128 high = {value.bytes.word(16), value.bytes.word(24)};
  u64 sign = is_negative(low) ? ~0ull : 0;
  return high.lo == sign && high.hi == sign ? 0 : is_negative(high) ? -1 : 1;
}

template <class Value>
DEVICE void check_domain(const Key& key, const Value& value, Accused& accused) {
  const Domain& domain = key.domain;
  if (accused.guilty) return;
  if (!value.valid) {
    if (domain.not_null) accused.convict(kCauseNull);
  } else if (domain.bounded) {
    Int128 integer = integer_of(key, value);
    int side = overflow_of(value, integer);
    if (side == 0) side = is_less(domain.max, integer) - is_less(integer, domain.min);
    if (side != 0) accused.convict(side < 0 ? kCauseBelow : kCauseAbove);
  }
}
