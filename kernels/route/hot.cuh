// Dealing out the rows of hot keys, as routing.Lookup defines it.
#pragma once

#include "rows.cuh"

// Returns the bucket of a row, given its hash and the bucket of that. The launch has hot keys.
DEVICE u32 deal(const Lookup& hot, u32 row, u32 hash, u32 bucket) {
  const Cell* cell = hot.cells + (hash * hot.multiplier >> hot.shift);
  if (load(&cell->hash) != hash) return bucket;
  u32 draw = (hot.position + row) * kDrawStep >> 32;
  return load(hot.buckets + load(&cell->start) + __umulhi(draw, load(&cell->count)));
}

// Is deal for any launch.
DEVICE u32 deal_if_hot(const RouteArgs& args, u32 row, u32 hash, u32 bucket) {
  return args.hot.cells ? deal(args.hot, row, hash, bucket) : bucket;
}
