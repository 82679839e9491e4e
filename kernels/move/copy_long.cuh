// Copying the bytes of long strings, whose offsets scatter has moved. The work is dealt out by the byte of output, so
// that even one huge value is divided among all the multiprocessors.
#pragma once

#include "bodies.cuh"
#include "splice.cuh"

// The strings of a strand in the order of the output.
struct MovedStrings {
  const Strand& strand;
  const u32* origins;
  const u8* offsets;
  u8* bytes;
  u32 first, end;  // the rows

  DEVICE u64 begin(u32 row) const { return read_offset(offsets, strand.from.width, row); }
  DEVICE u64 source(u32 row) const { return read_offset(strand.from.offsets, strand.from.width, load(origins + row)); }
};

// One warp copies bytes [from, to) of the output, from an aligned word on.
DEVICE void copy_chunk(const MovedStrings& strings, u64 from, u64 to) {
  u32 first = string_holding(strings, strings.first, strings.end, from);
  u32 end = string_holding(strings, first, strings.end, to - 1) + 1;
  for (u64 position = from + 8 * this_lane(); position < to; position += 8 * kWarpLanes) {
    u32 count = min(to - position, 8ull);
    u64 word = splice(strings, first, end, values_of(strings.strand.from), position, count);
    store_bytes(strings.bytes + position, word, count);
  }
}

// Is copy_chunk for the bytes of all the bodies laid end to end. A word is for the chunk in which it starts.
DEVICE void copy_packed_chunk(const MoveArgs& args, const Strand& strand, u64 from, u64 to) {
  const Bodies& bodies = args.bodies;
  const u64 *rows = starts_of(bodies, 0), *bytes = starts_of(bodies, strand.plane);
  auto whole_words = [](u64 size) { return (size + 7) / 8 * 8; };
  for (u32 body = 0; from < to; body++) {
    body = partition_point(body, bodies.partitions, [&](u32 i) { return load(bytes + i + 1) <= from; });
    const u64 begin = load(bytes + body), end = load(bytes + body + 1);
    const u64 own_from = whole_words(from - begin), own_to = min(whole_words(to - begin), end - begin);
    const u32 first_row = load(rows + body), end_row = load(rows + body + 1);
    const u8* offsets = placed(bodies, strand.offsets, body);
    u8* values = placed(bodies, strand.values, body);
    if (own_from < own_to) copy_chunk({strand, args.origins, offsets, values, first_row, end_row}, own_from, own_to);
    from = end;
  }
}

extern "C" __global__ void __launch_bounds__(kStrideThreads) copy_long(const __grid_constant__ MoveArgs args) {
  if (load(args.fault) != kNoFault) return;
  const u64 own_first = grid_thread() / kWarpLanes * kLongChunkBytes;
  for (u32 s = 0; s < args.strand_count; s++) {
    const Strand strand = args.strands[s];
    if (strand.shape != kShapeStrings || !args.tallies[strand.plane].is_long) continue;
    const u64 total = args.tallies[strand.plane].bytes;
    for (u64 from = own_first; from < total; from += grid_threads() / kWarpLanes * kLongChunkBytes) {
      const u64 to = min(from + kLongChunkBytes, total);
      if (args.bodies.starts) {
        copy_packed_chunk(args, strand, from, to);
      } else {
        copy_chunk({strand, args.origins, strand.offsets, strand.values, 0, args.pass.rows}, from, to);
      }
    }
  }
}
