// Placing a row by hash, for the rules and keys that are common enough to pay for kernels of their own. any_hash.cuh
// has the rest.
#pragma once

#include "encode.cuh"
#include "functions.cuh"
#include "keys.cuh"

// The default hash.
struct DefaultHash {
  const RouteArgs& args;

  DEVICE explicit DefaultHash(const RouteArgs& args) : args(args) {}

  template <class Keys>
  DEVICE u32 place(const Keys& keys, const typename Keys::Row& row) const {
    u32 hash = args.rule.seed;
    for (u32 k = 0; k < keys.count(); k++) {
      keys.visit(row, k, [&](const Key& key, const auto& value) {
        if (!value.valid) {
          hash = hash_of(Murmur3{}, Literal{}, hash ^ kNullSalt);
        } else {
          encode_default(key, value, [&](const auto& bytes) { hash = hash_of(Murmur3{}, bytes, hash); });
        }
      });
    }
    return __umulhi(hash, args.buckets);
  }
};

// One key under any rule that is built on a Murmur, if its encoding is one word or the string itself.
struct OneMurmur {
  const RouteArgs& args;

  DEVICE explicit OneMurmur(const RouteArgs& args) : args(args) {}

  template <class Keys>
  DEVICE u32 place(const Keys& keys, const typename Keys::Row& value) const {
    const Rule& rule = args.rule;
    if (!value.valid) return rule.null_bucket;
    u32 hash = hash_of(AnyMurmur{rule.function}, bytes_of(keys.key, value), rule.seed);
    return reduce(rule.fold == kCombineWithSeed ? combined(rule.seed, hash) : hash, args);
  }

 private:
  static DEVICE Bytes bytes_of(const Key&, const Wide& value) { return value.bytes; }

  // The size is bounded so that the compiler drops the loop over words.
  static DEVICE Literal bytes_of(const Key& key, const Narrow& value) {
    Literal word = as_word(key, value.word);
    return {word.low, 0, min(word.size, 8u)};
  }
};
