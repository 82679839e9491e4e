// Gathering spans of fixed-width elements. The work is dealt out by the output, so it is even whatever their lengths.
#pragma once

#include "ints.cuh"

template <class Unit>
DEVICE void copy_spans_as(const SpansArgs& args) {
  Unit* dst = as<Unit>(args.dst);
  const Unit* src = as<Unit>(args.src);
  if (args.is_each) {
    for (u64 at = grid_thread(); at < args.total; at += grid_threads()) {
      dst[at] = load(src + element(args.starts, at / args.units) * args.units + at % args.units);
    }
    return;
  }
  for (u64 at = grid_thread() * kSpanStretch; at < args.total; at += (grid_threads() - 1) * kSpanStretch) {
    for (const u64 stop = min(at + kSpanStretch, args.total); at < stop;) {
      u64 span = count_through(args.ends, at / args.units);
      u64 begin = span ? element(args.ends, span - 1) : 0;
      u64 shift = (element(args.starts, span) - begin) * args.units;
      for (u64 end = min(stop, u64(element(args.ends, span)) * args.units); at < end; at++)
        dst[at] = load(src + (at + shift));
    }
  }
}

extern "C" __global__ void __launch_bounds__(kStrideThreads) copy_spans(const __grid_constant__ SpansArgs args) {
  if (args.unit_size == 8) return copy_spans_as<u64>(args);
  if (args.unit_size == 4) return copy_spans_as<u32>(args);
  copy_spans_as<u8>(args);
}
