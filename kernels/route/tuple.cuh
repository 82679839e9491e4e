// Placing a row by its values. Each row enters a hash table, unless one with equal values is there already, and takes
// the number of that row as its id. The host then reads the values of the rows in the table, and ranks their labels.
// route_given turns row numbers into ranks.
#pragma once

#include "values.cuh"

// What a term makes of a key, as routing.Term.AppendValue defines it: a number of 8 or 16 bytes, or a string.
struct Item {
  bool valid, is_string;
  Int128 number;
  Bytes bytes;  // of a number, only the size

  DEVICE u64 word(u64 at) const { return is_string ? bytes.word(at) : at == 0 ? number.lo : number.hi; }
};

// Returns the first so many code points. Every byte that does not continue one starts one.
DEVICE Bytes first_code_points(const Bytes& text, u32 count) {
  if (text.size <= count) return text;
  u64 word = 0;
#pragma unroll 1
  for (u64 at = 0; at < text.size; at++, word >>= 8) {
    if (at % 8 == 0) word = text.word(at);
    if ((word & 0xC0) != 0x80 && count-- == 0) return text.head(at);
  }
  return text;
}

// Rounds down to a multiple of the width.
DEVICE Int128 truncated(Int128 v, u32 width) {
  const Int128 magnitude = magnitude_of(v);
  u64 remainder = magnitude.hi % width;
  remainder = (remainder << 32 | magnitude.lo >> 32) % width;
  remainder = (remainder << 32 | static_cast<u32>(magnitude.lo)) % width;
  if (is_negative(v) && remainder != 0) remainder = width - remainder;
  return {v.lo - remainder, v.hi - (v.lo < remainder)};
}

DEVICE Item item_of(const Key& key, const Cut& cut, u32 row, Accused& accused) {
  const Place place = locate(key, row, accused);
  Int128 number = {};
  if (is_narrow(key)) {
    const Narrow value = read_narrow(key, place);
    if (!value.valid) return {};
    number = integer_of(key, value);
    if (key.storage == kClassFloat) {
      number.lo = canonical_double(value.word, key.array.width);
      if (number.lo == 0) number.lo = value.word << (64 - 8 * key.array.width);  // a zero keeps its sign
    }
  } else {
    const Wide value = read_wide(key, place, accused);
    check_domain(key, value, accused);
    if (!value.valid) return {};
    if (!cut.is_decimal) {
      const Bytes& all = value.bytes;
      return {true,
              true,
              {},
              cut.width == 0 ? all
              : cut.is_text  ? first_code_points(all, cut.width)
                             : all.head(cut.width)};
    }
    number = integer_of(key, value);
  }
  if (cut.width != 0) {
    number = truncated(number, cut.width);
    if (!cut.is_decimal && key.storage == kClassSigned && key.array.width == 4) number.lo = sign_extend(number.lo, 4);
  }
  return {true, false, number, {{}, 0, cut.is_decimal ? 16u : 8u}};
}

struct TupleRule {
  const RouteArgs& args;

  DEVICE u32 place(u32 row) const {
    const Tuples& table = args.tuples;
    u64 hash = table.seed;
#pragma unroll 1
    for (u32 k = 0; k < args.key_count; k++) {
      Accused accused = {args.fault, row, k};
      const Item item = item_of(args.keys[k], table.cuts[k], row, accused);
      if (accused.guilty) return 0;
      hash = mix(hash, item.valid + item.bytes.size);
#pragma unroll 1
      for (u64 at = 0; at < item.bytes.size; at += 8) hash = mix(hash, item.word(at));
    }
    return enter(row, hash >> 32);
  }

 private:
  DEVICE static u64 mix(u64 hash, u64 word) {
    constexpr u64 kGoldenRatio = 0x9E3779B97F4A7C15;
    return (hash ^ word) * kGoldenRatio ^ __umul64hi(hash ^ word, kGoldenRatio);
  }

  // A cell changes once, from zero, so a stale read costs only an atomic that was not needed. Once the table is crowded
  // the host will try a larger one, and so a row that has looked for long gives up.
  DEVICE u32 enter(u32 row, u32 at) const {
    constexpr u32 kPatience = 16;
    const Tuples& table = args.tuples;
#pragma unroll 1
    for (u32 probes = 0; probes <= table.mask; probes++, at++) {
      u32* cell = table.cells + (at & table.mask);
      u32 found = *cell;
      if (found == 0) found = atomicCAS(cell, 0u, row + 1);
      if (found == 0) {
        table.rows[atomicAdd(table.count, 1u)] = row;
        return row;
      }
      if (are_equal(row, found - 1)) return found - 1;
      if (probes % kPatience == kPatience - 1 && atomicAdd(table.count, 0u) > table.most) break;
    }
    return 0;
  }

  // Neither row has a fault.
  DEVICE bool are_equal(u32 row, u32 other) const {
#pragma unroll 1
    for (u32 k = 0; k < args.key_count; k++) {
      Accused accused = {args.fault, row, k};
      const Item a = item_of(args.keys[k], args.tuples.cuts[k], row, accused);
      const Item b = item_of(args.keys[k], args.tuples.cuts[k], other, accused);
      if (a.valid != b.valid || a.bytes.size != b.bytes.size) return false;
#pragma unroll 1
      for (u64 at = 0; at < a.bytes.size; at += 8) {
        if (a.word(at) != b.word(at)) return false;
      }
    }
    return true;
  }
};

extern "C" __global__ void __launch_bounds__(kStrideThreads) read_items(const __grid_constant__ ItemsArgs args) {
#pragma unroll 1
  for (u64 i = grid_thread(); i < args.count; i += grid_threads()) {
    const u32 k = i % args.key_count, row = args.rows[i / args.key_count];
    Accused accused = {args.fault, row, k};
    const Item item = item_of(args.keys[k], args.cuts[k], row, accused);
    if (!args.words) {
      args.places[i] = item.valid + item.bytes.size;
      continue;
    }
#pragma unroll 1
    for (u64 at = 0; at < item.bytes.size; at += 8) args.words[args.places[i] + at / 8] = item.word(at);
  }
}
