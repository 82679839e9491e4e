// The route kernels. A router takes kRowsAtOnce of a thread's rows at a time. The whole block constructs it,
// before a barrier. Its place(rows) returns their buckets, which exist even for the rows that it has reported.
#pragma once

#include "any_hash.cuh"
#include "hash.cuh"
#include "range.cuh"
#include "slot.cuh"
#include "tuple.cuh"

// Makes a router of a rule that has place(row), and too much code to copy for several rows.
template <class Placing>
struct RowByRow {
  static constexpr u32 kRowsAtOnce = 1;

  Placing rule;

  DEVICE explicit RowByRow(const RouteArgs& args) : rule{args} {}

  DEVICE Several<u32, 1> place(const OwnRows<1>& rows) const {
    return rows.collect([&](u32 i) { return rule.place(rows[i]); });
  }
};

struct ByPosition {
  static constexpr u32 kRowsAtOnce = kRowsPerThread;

  const RouteArgs& args;

  DEVICE Several<u32, kRowsAtOnce> place(const OwnRows<kRowsAtOnce>& rows) const {
    u32 until_wrap = args.buckets - args.first;
    return rows.collect(
        [&](u32 i) { return rows[i] < until_wrap ? args.first + rows[i] : (rows[i] - until_wrap) % args.buckets; });
  }
};

// Ids from the caller, or from an earlier pass.
struct ByGivenIds {
  static constexpr u32 kRowsAtOnce = kRowsPerThread;

  const RouteArgs& args;

  DEVICE Several<u32, kRowsAtOnce> place(const OwnRows<kRowsAtOnce>& rows) const {
    auto ids = rows.read(args.given);
    return rows.collect([&](u32 i) {
      if (ids.of[i] < args.buckets) return ids.of[i];
      Suspect{args.fault, kSuspectIDs}.report(rows[i]);
      return 0u;
    });
  }
};

template <u32 N>
DEVICE Several<u32, N> owners_of(const RouteArgs& args, const OwnRows<N>& rows, const Several<u32, N>& buckets) {
  if (!args.owners) return buckets;
  auto ids = rows.collect([&](u32 i) { return load(args.owners + buckets.of[i]); });
  return rows.collect([&](u32 i) {
    if (ids.of[i] != kNoOwner) return ids.of[i];
    Accused{args.fault, rows[i], kMaxKeys}.convict(kCauseUnowned);
    return 0u;
  });
}

// Stores the ids, and stores and counts their digits, where the launch asks for those.
template <u32 N>
DEVICE void record(const RouteArgs& args, const OwnRows<N>& rows, const Several<u32, N>& ids, u32* histogram) {
  const Pass& pass = args.pass;
  if (args.ids) rows.each([&](u32 i) { *rows.in(args.ids, i) = ids.of[i]; });
  if (!pass.digits) return;
  rows.each([&](u32 i) {
    u32 digit = ids.of[i] >> pass.shift & ((1u << pass.bits) - 1);
    *rows.in(pass.digits, i) = digit;
    atomicAdd(histogram + digit, 1);
  });
}

// Fills what lies past the last row: the ids' padding with zeros, and the rest of the tile with the last digit.
DEVICE void pad_short_tile(const RouteArgs& args) {
  const Pass& pass = args.pass;
#pragma unroll 1
  for (u32 position = pass.rows + threadIdx.x; position < tile_begin() + kTileRows; position += kTileThreads) {
    if (args.ids && position < padded(u64{pass.rows} * sizeof(u32)) / sizeof(u32)) args.ids[position] = 0;
    if (pass.digits) pass.digits[position] = pass.radix - 1;
  }
}

template <class Router>
DEVICE void route_tile(const RouteArgs& args) {
  __shared__ u32 histogram[kMaxRadix];
  const Pass& pass = args.pass;
  const Router router{args};

#pragma unroll 1
  for (u32 digit = threadIdx.x; digit < pass.radix; digit += kTileThreads) histogram[digit] = 0;
  __syncthreads();

#pragma unroll 1
  for (u32 done = 0; done < kRowsPerThread; done += Router::kRowsAtOnce) {
    const OwnRows<Router::kRowsAtOnce> rows(pass, done);
    record(args, rows, owners_of(args, rows, router.place(rows)), histogram);
  }
  if (tile_size(pass) < kTileRows) pad_short_tile(args);
  __syncthreads();

#pragma unroll 1
  for (u32 digit = threadIdx.x; digit < pass.radix; digit += kTileThreads) {
    *row_count(pass, digit) = histogram[digit];
  }
}

#define ROUTE_KERNEL(name, Router)                                        \
  extern "C" __global__ void __launch_bounds__(kTileThreads, kTileBlocks) \
      name(const __grid_constant__ RouteArgs args) {                      \
    route_tile<Router>(args);                                             \
  }

#define ONE_KEY_ROUTE_KERNELS(name, Router)        \
  ROUTE_KERNEL(name##_word4, Router<OneWord<u32>>) \
  ROUTE_KERNEL(name##_word8, Router<OneWord<u64>>) \
  ROUTE_KERNEL(name##_string, Router<OneString>)

ONE_KEY_ROUTE_KERNELS(route_hash, OneMurmur)
ROUTE_KERNEL(route_hash_any, RowByRow<DefaultHash>)
ROUTE_KERNEL(route_rule_any, RowByRow<AnyHash>)
ONE_KEY_ROUTE_KERNELS(route_range, OneRange)
ROUTE_KERNEL(route_range_any, RowByRow<AnyRange>)
ROUTE_KERNEL(route_slot, RowByRow<SlotRule>)
ROUTE_KERNEL(route_tuple, RowByRow<TupleRule>)
ROUTE_KERNEL(route_position, ByPosition)
ROUTE_KERNEL(route_given, ByGivenIds)
