// Checking and gathering Arrow's string views.
#pragma once

#include "ints.cuh"

struct View {
  u32 size, prefix, buffer, offset;

  // A short string lies in the three fields after its size.
  DEVICE bool is_long() const { return size > 12; }
};

DEVICE const ViewedColumn& column_of(const ViewsArgs& args, u64 i) {
  return args.columns[segment_of(args.columns, args.column_count, i)];
}

// Returns a zero view for a null.
DEVICE View read_view(const ViewedColumn& column, u64 row) {
  if (!element(column.validity, row)) return {};
  const u32* words = column.views + 4 * row;
  return {load(words), load(words + 1), load(words + 2), load(words + 3)};
}

extern "C" __global__ void __launch_bounds__(kStrideThreads) measure_views(const __grid_constant__ ViewsArgs args) {
  if (is_halted(args.guard)) return;
  for (u64 i = grid_thread(); i < args.rows.len; i += grid_threads()) {
    const ViewedColumn& column = column_of(args, i);
    const u64 row = element(args.rows, i);
    const View view = read_view(column, row);
    const bool has_buffer = view.is_long() && view.buffer < column.buffer_count;
    const u64 limit = has_buffer ? args.buffers[column.first_buffer + view.buffer].size : 0;
    if (view.is_long() && u64{view.offset} + view.size > limit) report(args.guard, row);
    if (args.sizes.data) set_element(args.sizes, i, view.is_long() ? view.size : 0);
  }
}

// Four threads take each row: one word of its view each, and every fourth byte of its string.
extern "C" __global__ void __launch_bounds__(kStrideThreads) copy_views(const __grid_constant__ ViewsArgs args) {
  if (is_halted(args.guard)) return;
  const u32 word = threadIdx.x % 4;
  for (u64 i = grid_thread() / 4; i < args.rows.len; i += grid_threads() / 4) {
    const ViewedColumn& column = column_of(args, i);
    View view = read_view(column, element(args.rows, i));
    if (view.is_long()) {
      const u8* from = args.buffers[column.first_buffer + view.buffer].bytes + view.offset;
      const u64 start = element(args.sizes, i) - view.size;
      for (u32 at = word; at < view.size; at += 4) args.dst_data[start + at] = load(from + at);
      view.buffer = 0, view.offset = start + element(args.shifts, i);
    }
    args.dst_views[4 * i + word] = word == 0   ? view.size
                                   : word == 1 ? view.prefix
                                   : word == 2 ? view.buffer
                                               : view.offset;
  }
}
