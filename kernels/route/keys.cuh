// The ways of reading a row's keys, none of them nested. A rule is written once against this interface, and compiled
// for each:
//
//   Row read(row)              starts the row's loads
//   u32 count()                the number of keys
//   visit(row, k, visitor)     returns visitor(key k, its Narrow or Wide value), and reports a bad reference
//   check(row)                 reports all that is wrong with the row, visited or not
//   kRowsAtOnce                how many rows a thread should read before it uses the first
//   kOneNarrowKey              whether that is all there is
//
// Only AnyKeys takes keys that have hops or a domain.
#pragma once

#include "values.cuh"

// One key, which is read at once.
template <class Value>
struct OneKey {
  using Row = Value;

  Key key;

  DEVICE u32 count() const { return 1; }
  DEVICE void check(const Row&) const {}

  template <class Visitor>
  DEVICE auto visit(const Row& row, u32, Visitor visitor) const {
    return visitor(key, row);
  }

 protected:
  DEVICE explicit OneKey(const RouteArgs& args) : key(args.first_key) {}
  DEVICE bool valid(u32 row) const { return is_valid(key.validity, key.array, row); }
};

// One integer or float, as wide as Word.
template <class Word, u32 kAtOnce>
struct OneWord : OneKey<Narrow> {
  static constexpr u32 kRowsAtOnce = kAtOnce;
  static constexpr bool kOneNarrowKey = true;

  DEVICE explicit OneWord(const RouteArgs& args) : OneKey(args) { key.array.width = sizeof(Word); }
  DEVICE Row read(u32 row) const { return {valid(row), load(as<Word>(key.array.values) + row)}; }
};

// One string, with offsets of either width.
struct OneString : OneKey<Wide> {
  static constexpr u32 kRowsAtOnce = 1;
  static constexpr bool kOneNarrowKey = false;

  u64* fault;

  DEVICE explicit OneString(const RouteArgs& args) : OneKey(args), fault(args.fault) { key.storage = kClassBytes; }

  DEVICE Row read(u32 row) const {
    Accused accused = {fault, row, 0};
    return {valid(row), string_in(values_of(key.array), between_offsets(key.array, row), accused)};
  }
};

// Any number of keys of any layout. A value is loaded when it is visited.
struct AnyKeys {
  using Row = u32;
  static constexpr u32 kRowsAtOnce = 1;
  static constexpr bool kOneNarrowKey = false;

  const RouteArgs& args;

  DEVICE explicit AnyKeys(const RouteArgs& args) : args(args) {}
  DEVICE Row read(u32 row) const { return row; }
  DEVICE u32 count() const { return args.key_count; }

  template <class Visitor>
  DEVICE auto visit(Row row, u32 k, Visitor visitor) const {
    Accused accused = {args.fault, row, k};
    return visit(accused, visitor);
  }

  template <class Visitor>
  DEVICE auto visit(Accused& accused, Visitor visitor) const {
    const Key& key = args.keys[accused.key];
    Place place = locate(key, accused.row, accused);
    return is_narrow(key) ? visitor(key, read_narrow(key, place)) : visitor(key, read_wide(key, place, accused));
  }

  DEVICE void check(Row row) const {
#pragma unroll 1
    for (u32 k = 0; k < count(); k++) {
      if (!args.keys[k].can_fail) continue;
      Accused accused = {args.fault, row, k};
      visit(accused, [&](const Key& key, const auto& value) { check_domain(key, value, accused); });
    }
  }
};
