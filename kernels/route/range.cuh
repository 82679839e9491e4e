// Placing a row by range: its id is the number of boundaries that do not come after it or, if they are upper
// bounds, that come before it. The prefix of the first key settles that, but for the boundaries with which it ties.
#pragma once

#include "order.cuh"

// Sorted prefixes in global memory, with every stride-th of them in shared memory. Those form a binary tree stored
// level by level, because the probes of a plain binary search would crowd into the same banks.
class PrefixIndex {
 public:
  // The whole block must construct it together. `flip` is xored into every prefix, and makes them ascend.
  DEVICE PrefixIndex(const u64* prefixes, u32 count, u64 flip)
      : prefixes_(prefixes),
        flip_(flip),
        count_(count),
        stride_((count >> kTreeLevels) + 1),
        samples_(count / stride_),
        levels_(32 - __clz(samples_)) {
#pragma unroll 1
    for (u32 node = 1 + threadIdx.x; node < 1u << levels_; node += kTileThreads) {
      u32 level = 31 - __clz(node);
      u32 rank = (2 * (node - (1u << level)) + 1) << (levels_ - 1 - level);  // in sorted order, from 1
      tree()[node] = rank <= samples_ ? at(rank * stride_ - 1) : ~0ull;
    }
    __syncthreads();
  }

  // Returns how many come before `prefix`, and with `equals` also those that equal it.
  DEVICE u32 count(u64 prefix, bool equals) const {
    prefix ^= flip_;
    return equals || prefix != 0 ? count_flipped(prefix - !equals) : 0;
  }

  // Returns count(prefix, false), given count(prefix, true).
  DEVICE u32 count_before(u64 prefix, u32 through) const {
    return through == 0 || load(prefixes_ + through - 1) != prefix ? through : count(prefix, false);
  }

 private:
  static DEVICE u64* tree() {
    __shared__ u64 nodes[1 << kTreeLevels];
    return nodes;
  }

  DEVICE u64 at(u32 i) const { return load(prefixes_ + i) ^ flip_; }

  DEVICE u32 count_flipped(u64 limit) const {
    u32 node = 1;
#pragma unroll 1
    for (u32 level = 0; level < levels_; level++) node = 2 * node + (tree()[node] <= limit);
    u32 known = min(node - (1u << levels_), samples_) * stride_;
    return partition_point(known, known + min(stride_ - 1, count_ - known), [&](u32 i) { return at(i) <= limit; });
  }

  const u64* prefixes_;
  u64 flip_;
  u32 count_, stride_, samples_, levels_;
};

class RangeRule {
 public:
  // The whole block must construct it together. The boundaries whose first key is null lie at one end of the table.
  DEVICE explicit RangeRule(const RouteArgs& args)
      : upper_inclusive_(args.upper_inclusive),
        nulls_(args.first_key.boundaries.nulls),
        nulls_begin_(args.first_key.nulls_first ? 0 : args.buckets - 1 - nulls_),
        values_begin_(args.first_key.nulls_first ? nulls_ : 0),
        index_(args.first_key.boundaries.prefixes + values_begin_, args.buckets - 1 - nulls_,
               args.first_key.descending ? ~0ull : 0) {}

  template <class Keys>
  DEVICE u32 place(const Keys& keys, const typename Keys::Row& row) const {
    keys.check(row);
    Narrow prefix = keys.visit(row, 0, [](const Key& key, const auto& value) {
      return Narrow{value.valid, value.valid ? prefix_of(key, value) : 0};
    });
    if constexpr (Keys::kOneNarrowKey) {
      if (!prefix.valid) return upper_inclusive_ ? nulls_begin_ : nulls_begin_ + nulls_;
      return values_begin_ + index_.count(prefix.word, !upper_inclusive_);
    } else {
      u32 ties_end = prefix.valid ? values_begin_ + index_.count(prefix.word, true) : nulls_begin_ + nulls_;
      u32 ties_begin =
          prefix.valid ? values_begin_ + index_.count_before(prefix.word, ties_end - values_begin_) : nulls_begin_;
      return partition_point(ties_begin, ties_end, [&](u32 boundary) { return reaches(keys, row, boundary); });
    }
  }

 private:
  template <class Keys>
  DEVICE bool reaches(const Keys& keys, const typename Keys::Row& row, u32 boundary) const {
    for (u32 k = 0; k < keys.count(); k++) {
      int order = keys.visit(row, k, [&](const Key& key, const auto& value) { return compare(key, value, boundary); });
      if (order != 0) return order > 0;
    }
    return !upper_inclusive_;
  }

  bool upper_inclusive_;
  u32 nulls_, nulls_begin_, values_begin_;
  PrefixIndex index_;
};
