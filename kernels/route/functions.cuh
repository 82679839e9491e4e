// The hash functions of package scheme, and its reductions.
#pragma once

#include "../base/thread.cuh"

// A function over 4-byte blocks has start, absorb for each whole block, and finish, which takes the bytes left over.

// MurmurHash3, x86, 32 bits.
struct Murmur3 {
  static DEVICE u32 rotate(u32 x, u32 by) { return __funnelshift_l(x, x, by); }
  static DEVICE u32 scramble(u32 block) { return rotate(block * 0xCC9E2D51, 15) * 0x1B873593; }

  DEVICE u32 start(u32 seed, u32) const { return seed; }
  DEVICE u32 absorb(u32 h, u32 block) const { return rotate(h ^ scramble(block), 13) * 5 + 0xE6546B64; }

  DEVICE u32 finish(u32 h, u32 tail, u32 size) const {
    h ^= scramble(tail) ^ size;
    h = (h ^ h >> 16) * 0x85EBCA6B;
    h = (h ^ h >> 13) * 0xC2B2AE35;
    return h ^ h >> 16;
  }
};

// Murmur3, Spark's Murmur3 or Murmur2. The choice is the same for every thread, so it costs little.
struct AnyMurmur {
  static constexpr u32 kFactor = 0x5BD1E995;

  Function function;

  DEVICE u32 start(u32 seed, u32 size) const { return function == kMurmur2 ? seed ^ size : seed; }

  DEVICE u32 absorb(u32 h, u32 block) const {
    if (function != kMurmur2) return Murmur3{}.absorb(h, block);
    block *= kFactor;
    return h * kFactor ^ (block ^ block >> 24) * kFactor;
  }

  DEVICE u32 finish(u32 h, u32 tail, u32 size) const {
    if (function == kMurmur2) {
      if (size % 4) h = (h ^ tail) * kFactor;
      h = (h ^ h >> 13) * kFactor;
      return h ^ h >> 15;
    }
#pragma unroll 1
    for (u32 left = function == kSparkMurmur3 ? size % 4 : 0; left > 0; left--, tail >>= 8) {
      h = Murmur3{}.absorb(h, sign_extend(tail, 1));
    }
    return Murmur3{}.finish(h, tail, size);
  }
};

// Hashes a Literal or Bytes.
template <class Blocks, class Input>
DEVICE u32 hash_of(Blocks function, const Input& input, u32 seed) {
  u32 h = function.start(seed, input.size);
  u64 at = 0;
  for (; at + 8 <= input.size; at += 8) {
    u64 word = input.word(at);
    h = function.absorb(function.absorb(h, word), word >> 32);
  }
  u64 rest = at < input.size ? input.word(at) : 0;
  if (input.size - at >= 4) {
    h = function.absorb(h, rest);
    rest >>= 32;
  }
  return function.finish(h, rest, input.size);
}

// Any function, given its bytes a few at a time.
class Digest {
 public:
  // The whole block must call it together, before any CRC.
  static DEVICE void prepare() {
#pragma unroll 1
    for (u32 byte = threadIdx.x; byte < 256; byte += kTileThreads) {
      u32 crc = byte;
#pragma unroll 1
      for (u32 bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
      crc_table()[byte] = crc;
    }
    __syncthreads();
  }

  // Only Murmur2 needs to know the size, and its encodings have no suffix.
  DEVICE Digest(Function function, u32 seed, u32 size)
      : murmur_{function},
        hash_(function == kFNV1a   ? 0x84222325
              : function == kCRC32 ? ~seed
                                   : murmur_.start(seed, size)),
        rest_(function == kFNV1a ? 0xCBF29CE4 : 0) {}

  // Takes 1 to 8 bytes, with zeros above them.
  DEVICE void put(u64 bytes, u32 count, bool escaped) {
    if (murmur_.function == kCRC32) return put_crc(bytes, count);
    if (murmur_.function == kFNV1a) return put_fnv(bytes, count, escaped);
    if (murmur_.function == kRowIDBits) return put_row_id(bytes);
    u32 held = size_ % 4;
    u64 joined = rest_ | bytes << 8 * held;
    if (held + count >= 4) hash_ = murmur_.absorb(hash_, joined), joined >>= 32;
    if (held + count >= 8) hash_ = murmur_.absorb(hash_, joined), joined = bytes >> 1 >> (63 - 8 * held);
    rest_ = joined, size_ += count;
  }

  DEVICE u64 finish() const {
    if (murmur_.function == kCRC32) return ~hash_;
    if (murmur_.function == kFNV1a || murmur_.function == kRowIDBits) return wide();
    return murmur_.finish(hash_, rest_, size_);
  }

 private:
  static DEVICE u32* crc_table() {
    __shared__ u32 table[256];
    return table;
  }

  DEVICE u64 wide() const { return u64{rest_} << 32 | hash_; }

  DEVICE void put_crc(u64 bytes, u32 count) {
#pragma unroll 1
    for (; count > 0; count--, bytes >>= 8) hash_ = crc_table()[(hash_ ^ bytes) & 0xFF] ^ hash_ >> 8;
  }

  DEVICE void put_fnv(u64 bytes, u32 count, bool escaped) {
    constexpr u64 kPrime = 0x100000001B3;
#pragma unroll 1
    for (; count > 0; count--, bytes >>= 8) {
      u64 hash = (wide() ^ (bytes & 0xFF)) * kPrime;
      if (escaped && !(bytes & 0xFF)) hash = (hash ^ 0xFF) * kPrime;
      hash_ = hash, rest_ = hash >> 32;
    }
  }

  DEVICE void put_row_id(u64 id) { hash_ = id >> (22 - hash_) & ((1u << hash_) - 1); }  // the seed is a count of bits

  AnyMurmur murmur_;
  u32 hash_;
  u32 rest_;  // the bytes that a Murmur has yet to absorb, or the high half of an FNV: registers are scarce
  u32 size_ = 0;
};

// Boost's hash_combine.
DEVICE u32 combined(u32 a, u32 b) { return a ^ (b + 0x9E3779B9 + (a << 6) + (a >> 2)); }

// The product with the reciprocal is the quotient or one less, so one subtraction makes the remainder exact.
DEVICE u32 remainder_of(u32 hash, const RouteArgs& args) {
  u32 rest = hash - __umulhi(hash, args.rule.reciprocal >> 32) * args.buckets;
  return min(rest, rest - args.buckets);
}

DEVICE u32 remainder_of(u64 hash, const RouteArgs& args) {
  u64 rest = hash - __umul64hi(hash, args.rule.reciprocal) * args.buckets;
  return min(rest, rest - args.buckets);
}

DEVICE u32 reduce(u32 hash, const RouteArgs& args) {
  Reduction reduction = args.rule.reduction;
  if (reduction == kScale) return __umulhi(hash, args.buckets);
  bool negative = reduction == kSignedModulo && hash >> 31;
  u32 rest = remainder_of(negative ? ~hash : reduction == kMaskedModulo ? hash & 0x7FFFFFFF : hash, args);
  return negative ? args.buckets - 1 - rest : rest;
}
