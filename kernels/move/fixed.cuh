// Moving a ranked tile of bits or of fixed-width values. The whole block must call each of these.
#pragma once

#include "rank.cuh"
#include "strand.cuh"

// Past the end of the batch, a thread stores the last slot's value once more. A guard would instead become a branch,
// and make each store wait for the lookups of the one before.
DEVICE u32 clamped_slot(const Pass& pass, u32 slot) { return min(slot, tile_size(pass) - 1); }

// A tile's bits fill only a few cache lines, so they are read in the order of the slots.
DEVICE void move_bits(const Pass& pass, const Strand& strand, const Ranking& ranking) {
#pragma unroll 2
  for (u32 i = 0; i < kRowsPerThread; i++) {
    u32 slot = own_index(i);
    u32 row = row_at(pass, strand, ranking.occupants[slot].index);
    bool set = read_bit(strand.from.values, strand.from.first_bit + row);
    warp_set_bits(as<u32>(strand.values), ranking.output_row(slot), set && slot < tile_size(pass));
  }
}

// Reads value_of(row) in the order of the rows and writes in that of the slots, changing over in `stage`, so that
// both sides coalesce.
template <class T, class ValueOf>
DEVICE void move_staged(const Pass& pass, const Strand& strand, const Ranking& ranking, const OwnSlots& slots, T* stage,
                        ValueOf value_of) {
  u32 rows[kRowsPerThread];
  find_own_rows(pass, strand, rows);
  T values[kRowsPerThread];
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) values[i] = value_of(rows[i]);
  __syncthreads();  // the strand before has left the stage
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) stage[slots[i]] = values[i];
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    u32 slot = clamped_slot(pass, own_index(i));
    as<T>(strand.values)[ranking.output_row(slot)] = stage[slot];
  }
  pad_output(strand.values, u64{pass.rows} * sizeof(T));
}

// Copies values that are whole numbers of units, with consecutive threads on consecutive units of the output. A tile
// of them would not fit the stage, and has less need of it: a value is most of a sector or more, or shares its sector
// with rows that this block also reads.
template <class Unit>
DEVICE void move_units(const Pass& pass, const Strand& strand, const Ranking& ranking) {
  constexpr u32 kInFlight = 4;
  const u32 units = strand.from.width / sizeof(Unit);
  const u32 slot_step = kTileThreads / units, unit_step = kTileThreads % units;

  for (u32 slot = threadIdx.x / units, unit = threadIdx.x % units; slot < tile_size(pass);) {
    Unit values[kInFlight];
    u32 slots[kInFlight], parts[kInFlight];
#pragma unroll
    for (u32 i = 0; i < kInFlight; i++) {
      slots[i] = clamped_slot(pass, slot), parts[i] = unit;
      u32 row = row_at(pass, strand, ranking.occupants[slots[i]].index);
      values[i] = load(as<Unit>(strand.from.values) + u64{row} * units + unit);
      slot += slot_step, unit += unit_step;
      if (unit >= units) slot++, unit -= units;
    }
#pragma unroll
    for (u32 i = 0; i < kInFlight; i++) {
      as<Unit>(strand.values)[u64{ranking.output_row(slots[i])} * units + parts[i]] = values[i];
    }
  }
  pad_output(strand.values, u64{pass.rows} * strand.from.width);
}

template <class Unit>
DEVICE void move_fixed_as(const Pass& pass, const Strand& strand, const Ranking& ranking, const OwnSlots& slots,
                          u64* stage) {
  if (strand.from.width != sizeof(Unit)) return move_units<Unit>(pass, strand, ranking);
  move_staged(pass, strand, ranking, slots, reinterpret_cast<Unit*>(stage),
              [&](u32 row) { return load(as<Unit>(strand.from.values) + row); });
}

// Uses the widest accesses that both the width and the input's address allow.
DEVICE void move_fixed(const Pass& pass, const Strand& strand, const Ranking& ranking, const OwnSlots& slots,
                       u64* stage) {
  u32 alignment = strand.from.width | address_of(strand.from.values);
  if (alignment % 16 == 0) return move_units<uint4>(pass, strand, ranking);
  if (alignment % 8 == 0) return move_fixed_as<u64>(pass, strand, ranking, slots, stage);
  if (alignment % 4 == 0) return move_fixed_as<u32>(pass, strand, ranking, slots, stage);
  if (alignment % 2 == 0) return move_fixed_as<u16>(pass, strand, ranking, slots, stage);
  move_fixed_as<u8>(pass, strand, ranking, slots, stage);
}

DEVICE void move_row_numbers(const Pass& pass, const Strand& strand, const Ranking& ranking, const OwnSlots& slots,
                             u64* stage) {
  move_staged(pass, strand, ranking, slots, reinterpret_cast<u32*>(stage), [](u32 row) { return row; });
}
