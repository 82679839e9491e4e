// Checking and gathering Arrow's string views.
#pragma once

#include "ints.cuh"

struct View {
  u32 size, prefix, buffer, offset;

  // A short string lies in the three fields after its size.
  DEVICE bool is_long() const { return size > 12; }
};

// Returns a zero view for a null.
DEVICE View read_view(const ViewsArgs& args, u64 i) {
  u64 row = element(args.rows, i);
  if (!element(args.validity, row)) return {};
  const u32* words = args.views + 4 * row;
  return {load(words), load(words + 1), load(words + 2), load(words + 3)};
}

extern "C" __global__ void __launch_bounds__(kStrideThreads) measure_views(const __grid_constant__ ViewsArgs args) {
  for (u64 i = grid_thread(); i < args.rows.len; i += grid_threads()) {
    View view = read_view(args, i);
    u64 limit = view.is_long() && view.buffer < args.buffer_count ? args.buffers[view.buffer].size : 0;
    if (view.is_long() && u64{view.offset} + view.size > limit) atomicMin(args.found, i);
    if (args.sizes.data) set_element(args.sizes, i, view.is_long() ? view.size : 0);
  }
}

// Four threads take each row: one word of its view each, and every fourth byte of its string.
extern "C" __global__ void __launch_bounds__(kStrideThreads) copy_views(const __grid_constant__ ViewsArgs args) {
  const u32 part = threadIdx.x % 4;
  for (u64 i = grid_thread() / 4; i < args.rows.len; i += grid_threads() / 4) {
    View view = read_view(args, i);
    if (view.is_long()) {
      const u8* from = args.buffers[view.buffer].bytes + view.offset;
      view.buffer = 0, view.offset = element(args.sizes, i) - view.size;
      for (u32 at = part; at < view.size; at += 4) args.dst_data[view.offset + at] = load(from + at);
    }
    args.dst_views[4 * i + part] = part == 0   ? view.size
                                   : part == 1 ? view.prefix
                                   : part == 2 ? view.buffer
                                               : view.offset;
  }
}
