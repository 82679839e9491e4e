// Dealing out the rows of hot keys, as routing.Lookup defines it.
#pragma once

#include "rows.cuh"

// Returns the bucket of a row, given its hash and the bucket of that. The launch has hot keys.
DEVICE u32 deal(const Lookup& hot, u32 row, u32 hash, u32 bucket) {
  const Cell* cell = hot.cells + (hash * hot.multiplier >> hot.shift);
  if (load(&cell->hash) != hash) return bucket;
  const u32* list = hot.lists + load(&cell->list);
  return load(list + 1 + __umul64hi((hot.position + row) * kDrawStep, load(list)));
}

// Is deal for any launch.
DEVICE u32 deal_if_hot(const RouteArgs& args, u32 row, u32 hash, u32 bucket) {
  return args.hot.cells ? deal(args.hot, row, hash, bucket) : bucket;
}
