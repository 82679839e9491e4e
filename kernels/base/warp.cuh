// Steps for one warp. All 32 of its lanes must call each one together.
#pragma once

#include "thread.cuh"

constexpr u32 kWarpLanes = 32;
constexpr u32 kAllLanes = ~0u;

DEVICE u32 this_lane() { return threadIdx.x % kWarpLanes; }
DEVICE u32 this_warp() { return threadIdx.x / kWarpLanes; }
DEVICE u32 lanes_below() { return (1u << this_lane()) - 1; }

// Returns the sum of the values of this lane and those below it.
template <class T>
DEVICE T warp_inclusive_sum(T value) {
#pragma unroll
  for (u32 distance = 1; distance < kWarpLanes; distance *= 2) {
    T below = __shfl_up_sync(kAllLanes, value, distance);
    if (this_lane() >= distance) value += below;
  }
  return value;
}

// Finds, for each i, the lanes whose digits[i] equals this lane's. It votes on one bit at a time, which takes as long
// for 32 different digits as for one.
template <u32 N>
DEVICE void warp_find_peers(const u32 (&digits)[N], u32 bits, u32 (&peers)[N]) {
#pragma unroll
  for (u32 i = 0; i < N; i++) peers[i] = kAllLanes;
#pragma unroll 1
  for (u32 bit = 1; bit < 1u << bits; bit *= 2) {
#pragma unroll
    for (u32 i = 0; i < N; i++) {
      bool set = digits[i] & bit;
      u32 votes = __ballot_sync(kAllLanes, set);
      peers[i] &= set ? votes : ~votes;
    }
  }
}

// Sets bit `position` of a bitmap for each lane that says so. Neighbouring lanes with neighbouring bits of one word
// share an atomic.
template <class Position>
DEVICE void warp_set_bits(u32* bitmap, Position position, bool set) {
  Position previous = __shfl_up_sync(kAllLanes, position, 1);
  bool leads = this_lane() == 0 || position != previous + 1 || position % 32 == 0;
  u32 later_leaders = __ballot_sync(kAllLanes, leads) >> this_lane() & ~1u;
  u32 followers = (later_leaders - 1) & ~later_leaders;  // from this lane up to the next leader
  u32 bits = __ballot_sync(kAllLanes, set) >> this_lane() & followers;
  if (leads && bits) atomicOr(bitmap + position / 32, bits << position % 32);
}
