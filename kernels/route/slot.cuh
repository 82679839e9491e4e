// Placing a row by time. Which slots a batch holds is not known beforehand, so each row enters its slot in a hash
// table, and takes the number of its cell as its id. The host then ranks the slots, and route_given turns cells into
// ranks.
#pragma once

#include "values.cuh"

struct SlotRule {
  const RouteArgs& args;

  DEVICE u32 place(u32 row) const {
    Accused accused = {args.fault, row, 0};
    const Key& key = args.keys[0];
    Narrow value = read_narrow(key, locate(key, row, accused));
    check_domain(key, value, accused);
    if (accused.guilty) return 0;
    return enter((value.valid ? slot_of(word_of(key.encoding, widen_integer(key, value.word))) : kSignBit) ^ kNoSlot);
  }

 private:
  DEVICE u64 slot_of(u64 word) const {
    if (args.slots.months == 0) return word;
    Date date = date_of(word);
    return args.slots.months == 1 ? (date.year - 1970ll) * 12 + date.month : date.year - 1970ll;
  }

  // An entry changes once, from zero, so a stale read costs only an atomic that was not needed.
  DEVICE u32 enter(u64 entry) const {
    const Slots& table = args.slots;
    u32 at = entry * 0x9E3779B97F4A7C15 >> 32;
#pragma unroll 1
    for (u32 probes = 0; probes < table.most_probes; probes++, at++) {
      u64* cell = table.entries + (at & table.mask);
      u64 found = *cell;
      if (found == 0) found = atomicCAS(cell, 0ull, entry);
      if (found == 0 || found == entry) return at & table.mask;
    }
    atomicExch(table.entries + table.mask + 1, 1ull);
    return 0;
  }
};
