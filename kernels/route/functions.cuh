// The hash functions of package routing, and its reductions.
#pragma once

#include "encode.cuh"

static_assert(kFunctionValues == 6, "Digest must handle the new function");
static_assert(kReductionValues == 4, "reduce must handle the new reduction");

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

// Spark's takes each byte that is left over as a signed block.
struct SparkMurmur3 : Murmur3 {
  DEVICE u32 finish(u32 h, u32 tail, u32 size) const {
#pragma unroll 1
    for (u32 left = size % 4; left > 0; left--, tail >>= 8) h = absorb(h, sign_extend(tail, 1));
    return Murmur3::finish(h, 0, size);
  }
};

// MurmurHash2, 32 bits.
struct Murmur2 {
  static constexpr u32 kFactor = 0x5BD1E995;

  DEVICE u32 start(u32 seed, u32 size) const { return seed ^ size; }

  DEVICE u32 absorb(u32 h, u32 block) const {
    block *= kFactor;
    return h * kFactor ^ (block ^ block >> 24) * kFactor;
  }

  DEVICE u32 finish(u32 h, u32 tail, u32 size) const {
    if (size % 4) h = (h ^ tail) * kFactor;
    h = (h ^ h >> 13) * kFactor;
    return h ^ h >> 15;
  }
};

// One of those three, chosen at each step.
struct AnyMurmur {
  Function function;

  template <class Step>
  DEVICE u32 choose(Step step) const {
    return function == kMurmur2 ? step(Murmur2{}) : function == kSparkMurmur3 ? step(SparkMurmur3{}) : step(Murmur3{});
  }

  DEVICE u32 start(u32 seed, u32 size) const {
    return choose([&](auto murmur) { return murmur.start(seed, size); });
  }

  DEVICE u32 absorb(u32 h, u32 block) const {
    return function == kMurmur2 ? Murmur2{}.absorb(h, block) : Murmur3{}.absorb(h, block);
  }

  DEVICE u32 finish(u32 h, u32 tail, u32 size) const {
    return choose([&](auto murmur) { return murmur.finish(h, tail, size); });
  }
};

// Hashes `size` bytes, of which next(at) returns the 8 from `at` on. It asks for each in turn, up to and including
// those at the last multiple of 8, and ignores what lies past the end.
template <class Blocks, class Size, class Next>
DEVICE u32 hash_words(Blocks function, Size size, u32 seed, Next next) {
  u32 h = function.start(seed, size);
  Size at = 0;
#pragma unroll 1
  for (; at < size / 8 * 8; at += 8) {
    u64 word = next(at);
    h = function.absorb(function.absorb(h, word), word >> 32);
  }
  u64 rest = next(at);
  if (size & 4) {
    h = function.absorb(h, rest);
    rest >>= 32;
  }
  return function.finish(h, rest & ~(~0u << size % 4 * 8), size);
}

// Bytes that lie well within their buffer, and so can be read as aligned words with no checks, each word once.
class InnerBytes {
 public:
  static DEVICE bool covers(const Bytes& bytes) {
    return (bytes.start >= 8) & (bytes.start + bytes.size + 16 <= bytes.buffer.size) & (bytes.size >> 32 == 0);
  }

  DEVICE explicit InnerBytes(const Bytes& bytes)
      : skew_((address_of(bytes.buffer.data) + bytes.start) % 8),
        words_(as<u64>(bytes.buffer.data + bytes.start - skew_)),
        low_(load(words_)) {}

  // Returns the next 8 bytes, which may run past the end.
  DEVICE u64 take() {
    u64 low = low_, high = low_ = load(++words_);
    u32 a = skew_ < 4 ? low : low >> 32, b = skew_ < 4 ? low >> 32 : high, c = skew_ < 4 ? high : high >> 32;
    return u64{__funnelshift_r(b, c, 8 * skew_)} << 32 | __funnelshift_r(a, b, 8 * skew_);
  }

 private:
  u32 skew_;
  const u64* words_;
  u64 low_;
};

// The slow way, for the first and last few strings of a buffer.
template <class Blocks>
__device__ __noinline__ u32 hash_bytewise(const u8* data, u64 size, u32 seed) {
  return hash_words(Blocks{}, size, seed, [&](u64 at) { return read_bytewise(data + at, min(size - at, 8ull)); });
}

template <class Blocks>
DEVICE u32 hash_of(Blocks function, const Bytes& bytes, u32 seed) {
  if (!InnerBytes::covers(bytes)) return hash_bytewise<Blocks>(bytes.buffer.data + bytes.start, bytes.size, seed);
  InnerBytes inner(bytes);
  return hash_words(function, static_cast<u32>(bytes.size), seed, [&](u32) { return inner.take(); });
}

template <class Blocks>
DEVICE u32 hash_of(Blocks function, const Literal& literal, u32 seed) {
  return hash_words(function, literal.size, seed, [&](u32 at) { return literal.word(at); });
}

// Any function, given its bytes a few at a time.
class Digest {
 public:
  // The whole block must call it, and then pass a barrier, before any CRC.
  static DEVICE void prepare() {
#pragma unroll 1
    for (u32 byte = threadIdx.x; byte < 256; byte += kTileThreads) {
      u32 crc = byte;
#pragma unroll 1
      for (u32 bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
      crc_table()[byte] = crc;
    }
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

// Takes a u32, or Several of them.
template <class Hashes>
DEVICE Hashes reduce(Hashes hashes, const RouteArgs& args) {
  Reduction reduction = args.rule.reduction;
  if (reduction == kScale) return map(hashes, [&](u32 hash) { return __umulhi(hash, args.buckets); });
  if (reduction == kSignedModulo) {
    return map(hashes, [&](u32 hash) {
      u32 sign = static_cast<i32>(hash) >> 31;
      return (remainder_of(hash ^ sign, args) ^ sign) + (args.buckets & sign);
    });
  }
  u32 mask = reduction == kMaskedModulo ? 0x7FFFFFFF : ~0u;
  return map(hashes, [&](u32 hash) { return remainder_of(hash & mask, args); });
}
