#pragma once

#include "fixed.cuh"
#include "strings.cuh"

#ifdef __CUDACC__
extern __shared__ __align__(16) unsigned char dynamic_shared[];
#endif

struct ScatterSpace {
  union {  // the buffer: whoever uses it passes a barrier first
    WarpCounters counters;
    u64 values[kTileRows];
    ShortStrings short_strings;
    LaidStrings<u64> long_strings;
  };
  SumSpace sums;
  Ranking ranking;
};
static_assert(sizeof(ScatterSpace) <= kScatterShared);

// Ranks a tile once, and moves every strand by that ranking. It is stable, and writes nothing that depends on timing.
template <class Target>
DEVICE void scatter_tile(const MoveArgs& args) {
  auto& space = *reinterpret_cast<ScatterSpace*>(dynamic_shared);
  const Target target = {args, space.ranking};
  const OwnSpots spots = rank_tile(args, space.counters, space.sums, space.ranking);

  for (u32 s = 0; s < args.strand_count; s++) {
    // The hot cases copy the strand, or it would be reloaded after every store. One copy for all would spill.
    const Strand& strand = args.strands[s];
    switch (strand.shape) {
      case kShapeBits:
        move_bits(target, Strand{strand});
        break;
      case kShapeFixed:
        move_fixed(target, Strand{strand}, spots, space.values);
        break;
      case kShapeRowNumbers:
        move_row_numbers({args, space.ranking}, Strand{strand}, spots, space.values);
        break;
      case kShapeStrings:
        if (load(args.fault) != kNoFault) break;  // the offsets may lead anywhere
        if (args.tallies[strand.plane].is_long) {
          move_long_strings(target, strand, space.long_strings, space.sums);
        } else {
          move_short_strings(target, Strand{strand}, spots, space.short_strings, space.sums);
        }
        break;
    }
  }
}

extern "C" __global__ void __launch_bounds__(kTileThreads, kTileBlocks) scatter(const __grid_constant__ MoveArgs args) {
  scatter_tile<OneBatch>(args);
}

extern "C" __global__ void __launch_bounds__(kTileThreads, kTileBlocks)
    scatter_packed(const __grid_constant__ MoveArgs args) {
  if (load(args.fault) == kNoFault) scatter_tile<ManyBodies>(args);  // or there are no places
}
