// Where a ranked tile's rows go. A target gives each spot the array in which its output row counts.
#pragma once

#include "bodies.cuh"
#include "rank.cuh"

// One batch, in which the partitions follow each other.
struct OneBatch {
  const MoveArgs& args;
  const Ranking& ranking;

  DEVICE u8* array(u8* output, u32) const { return output; }
  DEVICE u64 first_byte(u32, u32) const { return 0; }

  DEVICE void set_bit(u8* output, u32 spot, bool set) const {
    warp_set_bits(as<u32>(output), ranking.output_row(spot), set);
  }

  // The first tile's block fills an output from `size` bytes up to its padded size with zeros.
  DEVICE void pad(u8* output, u64 size) const {
    if (blockIdx.x == 0 && size + threadIdx.x < padded(size)) as<u8>(output)[size + threadIdx.x] = 0;
  }

  DEVICE void end_strings(const Strand& strand, u64 total) const {
    if (blockIdx.x == 0 && threadIdx.x == 0) write_offset(strand.offsets, strand.from.width, args.pass.rows, total);
    pad(strand.offsets, (u64{args.pass.rows} + 1) * strand.from.width);
    pad(strand.values, total);
  }
};

// A body for each partition, whose padding and last offsets place_buffers has written.
struct ManyBodies {
  const MoveArgs& args;
  const Ranking& ranking;

  DEVICE u32 partition(u32 spot) const {
    const Ranking::Occupant occupant = ranking.occupants[spot];
    return args.bodies.ids ? load(args.bodies.ids + clamped_position(args.pass, occupant.index)) : occupant.digit;
  }

  DEVICE u8* array(const u8* places, u32 spot) const { return placed(args.bodies, places, partition(spot)); }

  // Returns the bytes that a plane has in the partitions before a spot's.
  DEVICE u64 first_byte(u32 plane, u32 spot) const { return load(starts_of(args.bodies, plane) + partition(spot)); }

  DEVICE void set_bit(const u8* places, u32 spot, bool set) const {
    const u64 place = load(as<u64>(places) + partition(spot));
    warp_set_bits(as<u32>(args.bodies.memory), place + ranking.output_row(spot), set && place != kNoPlace);
  }

  DEVICE void pad(u8*, u64) const {}
  DEVICE void end_strings(const Strand&, u64) const {}
};
