// The ways of reading a row's keys. Every rule is written once against this interface, and compiled for each:
//
//   Row read(row)              starts the row's loads, and checks the offsets of all its strings
//   u32 count()                the number of keys
//   visit(row, k, visitor)     returns visitor(key k, its Narrow or Wide value)
//   kRowsAtOnce                how many rows a thread should read before it uses the first
//   kOneNarrowKey              whether that is all there is
#pragma once

#include "../base/array.cuh"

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

DEVICE bool is_valid(const Key& key, u32 row) {
  return !key.validity || read_bit(key.validity, key.array.first_bit + row);
}

// One integer or float, as wide as Word.
template <class Word>
struct OneWord {
  using Row = Narrow;
  static constexpr u32 kRowsAtOnce = kRowsPerThread;
  static constexpr bool kOneNarrowKey = true;

  Key key;

  DEVICE explicit OneWord(const RouteArgs& args) : key(args.first_key) { key.array.width = sizeof(Word); }
  DEVICE Row read(u32 row) const { return {is_valid(key, row), load(as<Word>(key.array.values) + row)}; }
  DEVICE u32 count() const { return 1; }

  template <class Visitor>
  DEVICE auto visit(const Row& row, u32, Visitor visitor) const {
    return visitor(key, row);
  }
};

// One string, with offsets of either width.
struct OneString {
  using Row = Wide;
  static constexpr u32 kRowsAtOnce = 1;
  static constexpr bool kOneNarrowKey = false;

  Key key;
  Suspect suspect;

  DEVICE explicit OneString(const RouteArgs& args) : key(args.first_key), suspect{args.fault, 0} {
    key.storage = kClassBytes;
  }
  DEVICE Row read(u32 row) const { return {is_valid(key, row), checked_string(key.array, row, suspect)}; }
  DEVICE u32 count() const { return 1; }

  template <class Visitor>
  DEVICE auto visit(const Row& row, u32, Visitor visitor) const {
    return visitor(key, row);
  }
};

// Any number of keys of any class. A value is loaded when it is visited.
struct AnyKeys {
  using Row = u32;
  static constexpr u32 kRowsAtOnce = 1;
  static constexpr bool kOneNarrowKey = false;

  const RouteArgs& args;

  DEVICE explicit AnyKeys(const RouteArgs& args) : args(args) {}

  // A rule need not visit every key, and bad offsets are an error all the same.
  DEVICE Row read(u32 row) const {
#pragma unroll 1
    for (u32 k = 0; k < count(); k++) {
      if (args.keys[k].storage == kClassBytes) checked_string(args.keys[k].array, row, {args.fault, k});
    }
    return row;
  }

  DEVICE u32 count() const { return args.key_count; }

  template <class Visitor>
  DEVICE auto visit(Row row, u32 k, Visitor visitor) const {
    const Key& key = args.keys[k];
    const Array& array = key.array;
    bool valid = key.storage != kClassNull && is_valid(key, row);
    if (key.storage != kClassBytes && key.storage != kClassFixedBytes && array.width <= 8) {
      return visitor(key, Narrow{valid, valid ? read_number(key, row) : 0});
    }
    Bytes fixed = {values_of(array), u64{row} * array.width, array.width};
    return visitor(key, Wide{valid, key.storage == kClassBytes ? checked_string(array, row, {args.fault, k}) : fixed});
  }

 private:
  static DEVICE u64 read_number(const Key& key, u32 row) {
    const Array& array = key.array;
    if (key.storage == kClassBit) return read_bit(array.values, array.first_bit + row);
    if (array.width == 8) return load(as<u64>(array.values) + row);
    if (array.width == 4) return load(as<u32>(array.values) + row);
    if (array.width == 2) return load(as<u16>(array.values) + row);
    return load(array.values + row);
  }
};
