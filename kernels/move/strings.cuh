// Moving a ranked tile of strings whose offsets have passed prepare. The whole block must call each of these.
#pragma once

#include "splice.cuh"
#include "targets.cuh"

// A tile's strings laid end to end in the order of their spots, in shared memory.
template <class Size>
struct __align__(16) LaidStrings {
  Size begins[kTileRows + 1];   // at first, their sizes
  Size byte_shifts[kMaxRadix];  // by digit: from a position here to one in the output, modulo the range of Size
};

// The same, with what it takes to copy them.
struct ShortStrings {
  LaidStrings<u32> laid;
  u32 sources[kTileRows];
  u32 first_words[kMaxRadix + 1];  // by digit: see copy_short_strings

  DEVICE u32 begin(u32 spot) const { return laid.begins[spot]; }
  DEVICE u32 source(u32 spot) const { return sources[spot]; }
};

// Completes `laid` from the sizes in it, and returns the size of the whole output.
template <class Size>
DEVICE Size lay_out_strings(const Pass& pass, u32 plane, const Ranking& ranking, LaidStrings<Size>& laid,
                            SumSpace& space) {
  Size* own = laid.begins + threadIdx.x * kRowsPerThread;
  Size sizes[kRowsPerThread];
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) sizes[i] = own[i];
  Size tile_bytes = block_exclusive_sum(sizes, space);
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) own[i] = sizes[i];
  if (threadIdx.x == 0) laid.begins[kTileRows] = tile_bytes;

  Size targets[kDigitsPerThread];
  Size total = find_span_targets(pass, plane, tile_count(pass, plane, 0), targets, space);  // a barrier
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) {
    laid.byte_shifts[own_digit(i)] = targets[i] - laid.begins[ranking.span_begins[own_digit(i)]];
  }
  __syncthreads();
  return total;
}

template <class Target, class Size>
DEVICE void move_offsets(const Target& target, const Strand& strand, LaidStrings<Size>& laid, SumSpace& space) {
  const Pass& pass = target.args.pass;
  const Ranking& ranking = target.ranking;
  Size total = lay_out_strings(pass, strand.plane, ranking, laid, space);
#pragma unroll 2
  for (u32 spot = threadIdx.x; spot < tile_size(pass); spot += kTileThreads) {
    Size offset = laid.begins[spot] + laid.byte_shifts[ranking.occupants[spot].digit];
    offset -= target.first_byte(strand.plane, spot);
    write_offset(target.array(strand.offsets, spot), strand.from.width, ranking.output_row(spot), offset);
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) target.args.tallies[strand.plane].bytes = total;
  target.end_strings(strand, total);
}

// Deals out the output words that the tile's spans touch. A span touches at most two more than its bytes would fill, so
// allowing each span two spare numbers the words without another sum. Each warp has one stretch of them, so a thread
// searches for its first span and then only steps on.
template <class Target>
DEVICE void copy_short_strings(const Target& target, const Strand& strand, ShortStrings& strings) {
  const Pass& pass = target.args.pass;
  const Ranking& ranking = target.ranking;
  auto first_word = [&](u32 digit) { return strings.begin(ranking.span_begins[digit]) / 8 + 2 * digit; };
#pragma unroll
  for (u32 i = 0; i < kDigitsPerThread; i++) strings.first_words[own_digit(i)] = first_word(own_digit(i));
  const u32 words = first_word(pass.radix);
  if (threadIdx.x == 0) strings.first_words[kMaxRadix] = words;
  __syncthreads();

  const u32 stretch = (words + kTileThreads - 1) / kTileThreads * kWarpLanes;
  const u32 stretch_end = min((this_warp() + 1) * stretch, words);
  u32 word = this_warp() * stretch + this_lane();
  auto ends_before_word = [&](u32 digit) { return strings.first_words[digit + 1] <= word; };
  for (u32 digit = partition_point(0, pass.radix, ends_before_word); word < stretch_end; word += kWarpLanes) {
    while (ends_before_word(digit)) digit++;
    u32 first = ranking.span_begins[digit], end = ranking.span_begins[digit + 1];
    if (first == end) continue;
    u32 shift = strings.laid.byte_shifts[digit] - target.first_byte(strand.plane, first);

    // Positions in the laid strings. The span's first word may begin before it does.
    i32 span_begin = strings.begin(first), span_end = strings.begin(end);
    i32 word_begin = span_begin - (span_begin + shift) % 8 + 8 * (word - strings.first_words[digit]);
    i32 from = max(word_begin, span_begin), count = min(word_begin + 8, span_end) - from;
    if (count <= 0) continue;
    u64 bytes = splice(strings, first, end, values_of(strand.from), static_cast<u32>(from), count);
    store_bytes(target.array(strand.values, first) + (from + shift), bytes, count);
  }
}

// Each span must be of one partition.
template <class Target>
DEVICE void move_short_strings(const Target& target, const Strand& strand, const OwnSpots& spots, ShortStrings& buffer,
                               SumSpace& space) {
  const MoveArgs& args = target.args;
  u32 rows[kRowsPerThread], starts[kRowsPerThread], sizes[kRowsPerThread];
  find_own_rows(args.pass, strand, rows);
  read_own_strings(strand.from, rows, starts, sizes);
  __syncthreads();  // the strand before has left the buffer
#pragma unroll
  for (u32 i = 0; i < kRowsPerThread; i++) {
    buffer.laid.begins[spots[i]] = spots[i] < tile_size(args.pass) ? sizes[i] : 0;
    buffer.sources[spots[i]] = starts[i];
  }
  __syncthreads();
  move_offsets(target, strand, buffer.laid, space);
  copy_short_strings(target, strand, buffer);
}

// Moves only the offsets, and tells copy_long where each row came from.
template <class Target>
DEVICE void move_long_strings(const Target& target, const Strand& strand, LaidStrings<u64>& buffer, SumSpace& space) {
  const MoveArgs& args = target.args;
  const Ranking& ranking = target.ranking;
  const Array& from = strand.from;
  __syncthreads();  // the strand before has left the buffer
#pragma unroll 2
  for (u32 spot = threadIdx.x; spot < kTileRows; spot += kTileThreads) {
    u32 row = row_at(args.pass, strand, ranking.occupants[spot].index);
    u64 size = read_offset(from.offsets, from.width, row + 1) - read_offset(from.offsets, from.width, row);
    bool real = spot < tile_size(args.pass);
    buffer.begins[spot] = real ? size : 0;
    if (real) args.origins[ranking.output_row(spot)] = row;
  }
  __syncthreads();
  move_offsets(target, strand, buffer, space);
}
