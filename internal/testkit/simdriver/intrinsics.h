// The part of CUDA's vocabulary that involves no other thread: see kernel.h.
#pragma once

#include <stdint.h>

#include <type_traits>

// Vector types. Their alignment is what lets the sanitizer build catch a misaligned wide access.

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) ulonglong2 {
  unsigned long long x, y;
};

inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline ulonglong2 make_ulonglong2(unsigned long long x, unsigned long long y) { return {x, y}; }

template <class T>
T __ldg(const T* address) {
  return *address;
}

// Bits.

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(x);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << shift % 32 >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> shift % 32;
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// Arithmetic. As in CUDA, min and max apply the usual conversions, and prefer a number to a NaN.

inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

template <class A, class B>
auto min(A a, B b) {
  decltype(a + b) x = a, y = b;
  return y < x || x != x ? y : x;
}

template <class A, class B>
auto max(A a, B b) {
  decltype(a + b) x = a, y = b;
  return y > x || x != x ? y : x;
}

// Atomics, which return the old value. Only one thread runs at a time, so plain accesses will do.
// The address alone decides T.

template <class T>
T atomicExch(T* address, std::common_type_t<T> value) {
  T old = *address;
  *address = value;
  return old;
}

template <class T>
T atomicAdd(T* address, std::common_type_t<T> value) {
  if constexpr (std::is_integral_v<T>) {
    return atomicExch(address, std::make_unsigned_t<T>(*address) + value);  // wraps
  } else {
    return atomicExch(address, *address + value);
  }
}

template <class T>
T atomicAnd(T* address, std::common_type_t<T> value) {
  return atomicExch(address, *address & value);
}

template <class T>
T atomicOr(T* address, std::common_type_t<T> value) {
  return atomicExch(address, *address | value);
}

template <class T>
T atomicMin(T* address, std::common_type_t<T> value) {
  return atomicExch(address, min(*address, value));
}

template <class T>
T atomicMax(T* address, std::common_type_t<T> value) {
  return atomicExch(address, max(*address, value));
}

template <class T>
T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
  return atomicExch(address, *address == expected ? value : *address);
}
