// Placing a row by hash, for the rules and keys that are common enough to pay for kernels of their own. any_hash.cuh
// has the rest.
#pragma once

#include "encode.cuh"
#include "functions.cuh"
#include "hot.cuh"
#include "keys.cuh"

// One key under any rule that is built on a Murmur. Its encoding is the string itself, a word of 4 or 8 bytes, or the
// default hash's for a decimal.
template <class Reader>
class OneMurmur {
 public:
  static constexpr u32 kRowsAtOnce = Reader::kRowsAtOnce;
  using Hashes = Several<u32, kRowsAtOnce>;

  DEVICE explicit OneMurmur(const RouteArgs& args) : args_(args), reader_(args) {}

  DEVICE Hashes place(const OwnRows<kRowsAtOnce>& rows) const {
    const Rule& rule = args_.rule;
    auto values = reader_.read(rows);
    const Nulls nulls(reader_.key, rows);
    Hashes hashes = hash(values);
    if (rule.fold == kCombineWithSeed) hashes = map(hashes, [&](u32 hash) { return combined(rule.seed, hash); });
    Hashes buckets = nulls.replace(reduce(hashes, args_), rule.null_bucket);
    if (!args_.hot.cells) return buckets;
    hashes = nulls.replace(hashes, rule.null_hash);
    return rows.collect([&](u32 i) { return deal(args_.hot, rows[i], hashes.of[i], buckets.of[i]); });
  }

 private:
  DEVICE Hashes hash(const Several<Bytes, kRowsAtOnce>& strings) const {
    auto by = [&](auto function) {
      return map(strings, [&](const Bytes& string) { return hash_of(function, string, args_.rule.seed); });
    };
    Function function = args_.rule.function;
    return function == kMurmur3 ? by(Murmur3{}) : function == kMurmur2 ? by(Murmur2{}) : by(SparkMurmur3{});
  }

  // Spark's Murmur3 differs only in the bytes after the last whole block, and a word has none.
  DEVICE Hashes hash(const Several<u64, kRowsAtOnce>& stored) const {
    const Key& key = reader_.key;
    u32 seed = args_.rule.seed;
    if (key.encoding.form == kAsInt128) {
      return map(stored, [&](u64 word) {
        return hash_of(Murmur3{}, as_int128(key.encoding, integer_of(key, Narrow{true, word})), seed);
      });
    }
    auto words = encode_word(key, stored);
    auto by = [&](auto function) {
      if (word_size(key.encoding) == 8) {
        return map(words, [&](u64 word) { return hash_of(function, Literal{word, 0, 8}, seed); });
      }
      return map(words, [&](u32 word) { return hash_of(function, Literal{word, 0, 4}, seed); });
    };
    return args_.rule.function == kMurmur2 ? by(Murmur2{}) : by(Murmur3{});
  }

  const RouteArgs& args_;
  Reader reader_;
};

// The default hash, of any keys that are not nested.
struct DefaultHash {
  const RouteArgs& args;

  DEVICE u32 place(u32 row) const {
    u32 hash = args.rule.seed;
    for (u32 k = 0; k < args.key_count; k++) {
      AnyKeys{args}.visit(row, k, [&](const Key& key, const auto& value) {
        if (!value.valid) {
          hash = hash_of(Murmur3{}, Literal{}, hash ^ kNullSalt);
        } else {
          encode_default(key, value, [&](const auto& bytes) { hash = hash_of(Murmur3{}, bytes, hash); });
        }
      });
    }
    return deal_if_hot(args, row, hash, __umulhi(hash, args.buckets));
  }
};
