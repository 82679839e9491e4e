// Ranking a tile. A row's spot is its place in the tile once that is sorted by digit, stably. The spots of one digit
// are a span, and go to consecutive rows of the output. Indices past the end of the batch get the last spots.
#pragma once

#include "../base/block.cuh"
#include "../base/tile.cuh"

constexpr u32 kDigitsPerThread = kMaxRadix / kTileThreads;

// Returns the i-th of the digits that this thread looks after. It may be past the radix.
DEVICE u32 own_digit(u32 i) { return threadIdx.x * kDigitsPerThread + i; }

// The spot of each of a thread's own indices. They stay in registers for the whole kernel, so two share each.
struct OwnSpots {
  u32 pairs[kRowsPerThread / 2] = {};

  DEVICE void set(u32 i, u32 spot) { pairs[i / 2] |= spot << i % 2 * 16; }
  DEVICE u32 operator[](u32 i) const { return pairs[i / 2] >> i % 2 * 16 & 0xFFFF; }
};

// The ranking as seen from the spots, in shared memory.
struct Ranking {
  struct __align__(4) Occupant {
    u16 index, digit;
  };
  Occupant occupants[kTileRows];
  u32 row_shifts[kMaxRadix];  // from a spot to its output row, modulo 2^32
  u16 span_begins[kMaxRadix + 1];

  DEVICE u32 output_row(u32 spot) const { return spot + row_shifts[occupants[spot].digit]; }
};

// Shared memory that is needed only while ranking. It first counts each warp's rows of each digit, and then holds the
// number in the warps before.
struct WarpCounters {
  u16 of[kTileWarps][kMaxRadix];
};

// Sets each rank to the number of rows with the same digit that come earlier in this warp's stretch.
DEVICE void rank_in_warp(const Pass& pass, const u32 (&digits)[kRowsPerThread], u16* counters,
                         u32 (&ranks)[kRowsPerThread]) {
#pragma unroll 1
  for (u32 digit = this_lane(); digit < pass.radix; digit += kWarpLanes) counters[digit] = 0;
  u32 peers[kRowsPerThread];
  warp_find_peers(digits, pass.bits, peers);
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    __syncwarp();
    ranks[i] = counters[digits[i]] + __popc(peers[i] & lanes_below());
    __syncwarp();
    bool last_peer = peers[i] >> this_lane() == 1;
    if (last_peer) counters[digits[i]] = ranks[i] + 1;
  }
}

// Finds where this tile's portion of each of the thread's own digits begins in the output of a plane, given the
// tile's counts in it, and returns the size of that output. It is a barrier.
template <class Count, class Size>
DEVICE Size find_span_targets(const Pass& pass, u32 plane, const Count* counts, Size (&targets)[kDigitsPerThread],
                              SumSpace& space) {
  Size in_earlier_tiles[kDigitsPerThread];
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) {
    bool real = own_digit(i) < pass.radix;
    targets[i] = real ? load(pass.totals + u64{plane} * pass.radix + own_digit(i)) : 0;
    in_earlier_tiles[i] = real ? load(counts + own_digit(i)) : 0;
  }
  Size total = block_exclusive_sum(targets, space);
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) targets[i] += in_earlier_tiles[i];
  return total;
}

// Sums the counters over the warps, and lays the spans out one after another.
DEVICE void lay_out_spans(const Pass& pass, const u32 (&targets)[kDigitsPerThread], WarpCounters& counters,
                          Ranking& ranking, SumSpace& space) {
  u32 spans[kDigitsPerThread] = {};
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) {
    if (own_digit(i) >= pass.radix) continue;
#pragma unroll
    for (u32 warp = 0; warp < kTileWarps; warp++) {
      u32 count = counters.of[warp][own_digit(i)];
      counters.of[warp][own_digit(i)] = spans[i];
      spans[i] += count;
    }
  }
  block_exclusive_sum(spans, space);
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) {
    ranking.span_begins[own_digit(i)] = spans[i];
    ranking.row_shifts[own_digit(i)] = targets[i] - spans[i];
  }
  if (threadIdx.x == 0) ranking.span_begins[kMaxRadix] = kTileRows;
}

// The first tile's targets are where the digits themselves start.
DEVICE void publish_starts(const MoveArgs& args, const u32 (&targets)[kDigitsPerThread]) {
  if (blockIdx.x != 0 || !args.starts) return;
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) {
    if (own_digit(i) < args.pass.radix) args.starts[own_digit(i)] = targets[i];
  }
  if (threadIdx.x == 0) args.starts[args.pass.radix] = args.pass.rows;
}

// The whole block must call it. When it returns, `ranking` is complete and `counters` is free.
DEVICE OwnSpots rank_tile(const MoveArgs& args, WarpCounters& counters, SumSpace& space, Ranking& ranking) {
  const Pass& pass = args.pass;
  u32 digits[kRowsPerThread], ranks[kRowsPerThread], targets[kDigitsPerThread];
  read_own_digits(pass, digits);
  find_span_targets(pass, 0, row_count(pass, 0), targets, space);
  publish_starts(args, targets);

  rank_in_warp(pass, digits, counters.of[this_warp()], ranks);
  __syncthreads();
  lay_out_spans(pass, targets, counters, ranking, space);
  __syncthreads();
  OwnSpots spots;
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    u32 spot = ranking.span_begins[digits[i]] + counters.of[this_warp()][digits[i]] + ranks[i];
    ranking.occupants[spot] = {static_cast<u16>(own_index(i)), static_cast<u16>(digits[i])};
    spots.set(i, spot);
  }
  __syncthreads();
  return spots;
}
