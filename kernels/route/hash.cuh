// Placing a row by hash: each key is encoded, a fold runs a hash function over the encodings, and a reduction turns
// the result into an id. A system's rule is one choice of each.
#pragma once

#include "encode.cuh"

// Hash functions: of(bytes, seed).

// MurmurHash3, x86, 32 bits.
struct Murmur3 {
  static DEVICE u32 rotate(u32 x, u32 by) { return __funnelshift_l(x, x, by); }
  static DEVICE u32 scramble(u32 block) { return rotate(block * 0xCC9E2D51, 15) * 0x1B873593; }
  static DEVICE u32 absorb(u32 h, u32 block) { return rotate(h ^ scramble(block), 13) * 5 + 0xE6546B64; }

  static DEVICE u32 finish(u32 h, u32 size) {
    h ^= size;
    h = (h ^ h >> 16) * 0x85EBCA6B;
    h = (h ^ h >> 13) * 0xC2B2AE35;
    return h ^ h >> 16;
  }

  template <class Input>
  static DEVICE u32 of(const Input& input, u32 seed) {
    u32 h = seed;
    u64 at = 0;
    for (; at + 8 <= input.size; at += 8) {
      u64 word = input.word(at);
      h = absorb(absorb(h, word), word >> 32);
    }
    if (at < input.size) {
      u64 rest = input.word(at);
      if (input.size - at >= 4) {
        h = absorb(h, rest);
        rest >>= 32;
      }
      h ^= scramble(rest);
    }
    return finish(h, input.size);
  }
};

// Folds: made from the seed, given add(bytes) or add_null() for each key, and asked for the result().

// The hash of each key is the seed of the next.
template <class Hash>
struct Chain {
  u32 hash;

  template <class Input>
  DEVICE void add(const Input& input) {
    hash = Hash::of(input, hash);
  }
  DEVICE void add_null() { hash = Hash::of(Literal{}, hash ^ kNullSalt); }
  DEVICE u32 result() const { return hash; }
};

// Reductions: of(hash, args).

// Scales the hash down from 2^32 to the partition count.
struct MultiplyShift {
  static DEVICE u32 of(u32 hash, const RouteArgs& args) { return __umulhi(hash, args.partitions); }
};

template <class Fold, class Reduction>
struct HashRule {
  const RouteArgs& args;

  DEVICE explicit HashRule(const RouteArgs& args) : args(args) {}

  template <class Keys>
  DEVICE u32 place(const Keys& keys, const typename Keys::Row& row) const {
    Fold fold{args.seed};
    for (u32 k = 0; k < keys.count(); k++) {
      keys.visit(row, k, [&](const Key& key, const auto& value) {
        if (!value.valid) return fold.add_null();
        encode(key, value, [&](const auto& bytes) { fold.add(bytes); });
      });
    }
    return Reduction::of(fold.result(), args);
  }
};

using DefaultHash = HashRule<Chain<Murmur3>, MultiplyShift>;
