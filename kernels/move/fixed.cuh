// Moving a ranked tile of bits or of fixed-width values. The whole block must call each of these.
#pragma once

#include "targets.cuh"

// Past the end of the batch, a thread stores the last spot's value once more. A guard would instead become a branch,
// and make each store wait for the lookups of the one before.
DEVICE u32 clamped_spot(const Pass& pass, u32 spot) { return min(spot, tile_size(pass) - 1); }

// A tile's bits fill only a few cache lines, so they are read in the order of the spots.
template <class Target>
DEVICE void move_bits(const Target& target, const Strand& strand) {
  const Pass& pass = target.args.pass;
#pragma unroll 2
  for (u32 i = 0; i < kRowsPerThread; i++) {
    u32 spot = own_index(i);
    u32 row = row_at(pass, strand, target.ranking.occupants[spot].index);
    bool set = read_bit(strand.from.values, strand.from.first_bit + row);
    target.set_bit(strand.values, spot, set && spot < tile_size(pass));
  }
}

// Reads value_of(row) in the order of the rows and writes in that of the spots, changing over in `buffer`, so that
// both sides coalesce.
template <class T, class Target, class ValueOf>
DEVICE void move_buffered(const Target& target, const Strand& strand, const OwnSpots& spots, T* buffer,
                          ValueOf value_of) {
  const Pass& pass = target.args.pass;
  u32 rows[kRowsPerThread];
  find_own_rows(pass, strand, rows);
  T values[kRowsPerThread];
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) values[i] = value_of(rows[i]);
  __syncthreads();  // the strand before has left the buffer
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) buffer[spots[i]] = values[i];
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    u32 spot = clamped_spot(pass, own_index(i));
    as<T>(target.array(strand.values, spot))[target.ranking.output_row(spot)] = buffer[spot];
  }
  target.pad(strand.values, u64{pass.rows} * sizeof(T));
}

// Copies values that are whole numbers of units, with consecutive threads on consecutive units of the output. A tile
// of them would not fit the buffer, and has less need of it: a value is most of a sector or more, or shares its sector
// with rows that this block also reads.
template <class Unit, class Target>
DEVICE void move_units(const Target& target, const Strand& strand) {
  constexpr u32 kInFlight = 4;
  const Pass& pass = target.args.pass;
  const u32 units = strand.from.width / sizeof(Unit);
  const u32 spot_step = kTileThreads / units, unit_step = kTileThreads % units;

  for (u32 spot = threadIdx.x / units, unit = threadIdx.x % units; spot < tile_size(pass);) {
    Unit values[kInFlight];
    u32 spots[kInFlight], own_units[kInFlight];
#pragma unroll
    for (u32 i = 0; i < kInFlight; i++) {
      spots[i] = clamped_spot(pass, spot), own_units[i] = unit;
      u32 row = row_at(pass, strand, target.ranking.occupants[spots[i]].index);
      values[i] = load(as<Unit>(strand.from.values) + u64{row} * units + unit);
      spot += spot_step, unit += unit_step;
      if (unit >= units) spot++, unit -= units;
    }
#pragma unroll
    for (u32 i = 0; i < kInFlight; i++) {
      as<Unit>(target.array(strand.values, spots[i]))[u64{target.ranking.output_row(spots[i])} * units + own_units[i]] =
          values[i];
    }
  }
  target.pad(strand.values, u64{pass.rows} * strand.from.width);
}

template <class Unit, class Target>
DEVICE void move_fixed_as(const Target& target, const Strand& strand, const OwnSpots& spots, u64* buffer) {
  if (strand.from.width != sizeof(Unit)) return move_units<Unit>(target, strand);
  move_buffered(target, strand, spots, reinterpret_cast<Unit*>(buffer),
                [&](u32 row) { return load_early(as<Unit>(strand.from.values) + row); });
}

// Uses the widest accesses that both the width and the input's address allow.
template <class Target>
DEVICE void move_fixed(const Target& target, const Strand& strand, const OwnSpots& spots, u64* buffer) {
  u32 alignment = strand.from.width | address_of(strand.from.values);
  if (alignment % 16 == 0) return move_units<uint4>(target, strand);
  if (alignment % 8 == 0) return move_fixed_as<u64>(target, strand, spots, buffer);
  if (alignment % 4 == 0) return move_fixed_as<u32>(target, strand, spots, buffer);
  if (alignment % 2 == 0) return move_fixed_as<u16>(target, strand, spots, buffer);
  move_fixed_as<u8>(target, strand, spots, buffer);
}

DEVICE void move_row_numbers(const OneBatch& target, const Strand& strand, const OwnSpots& spots, u64* buffer) {
  move_buffered(target, strand, spots, reinterpret_cast<u32*>(buffer), [](u32 row) { return row; });
}
