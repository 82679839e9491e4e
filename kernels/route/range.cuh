// Placing a row by range: its id is the number of boundaries that do not come after it. The prefix of the first key
// settles that, but for the boundaries with which it ties.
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

  // Returns how many come before `prefix` or equal it.
  DEVICE u32 count_through(u64 prefix) const { return count_flipped(prefix ^ flip_); }

  // Returns how many come before `prefix`, given count_through(prefix).
  DEVICE u32 count_before(u64 prefix, u32 through) const {
    prefix ^= flip_;
    if (through == 0 || at(through - 1) != prefix) return through;
    return prefix == 0 ? 0 : count_flipped(prefix - 1);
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
      : nulls_(args.first_key.boundaries.nulls),
        nulls_begin_(args.first_key.nulls_first ? 0 : args.partitions - 1 - nulls_),
        values_begin_(args.first_key.nulls_first ? nulls_ : 0),
        index_(args.first_key.boundaries.prefixes + values_begin_, args.partitions - 1 - nulls_,
               args.first_key.descending ? ~0ull : 0) {}

  template <class Keys>
  DEVICE u32 place(const Keys& keys, const typename Keys::Row& row) const {
    Narrow prefix = keys.visit(row, 0, [](const Key& key, const auto& value) {
      return Narrow{value.valid, value.valid ? prefix_of(key, value) : 0};
    });
    u32 ties_end = prefix.valid ? values_begin_ + index_.count_through(prefix.word) : nulls_begin_ + nulls_;
    if constexpr (Keys::kOneNarrowKey) {
      return ties_end;
    } else {
      u32 ties_begin =
          prefix.valid ? values_begin_ + index_.count_before(prefix.word, ties_end - values_begin_) : nulls_begin_;
      return partition_point(ties_begin, ties_end, [&](u32 boundary) { return reaches(keys, row, boundary); });
    }
  }

 private:
  template <class Keys>
  static DEVICE bool reaches(const Keys& keys, const typename Keys::Row& row, u32 boundary) {
    for (u32 k = 0; k < keys.count(); k++) {
      int order = keys.visit(row, k, [&](const Key& key, const auto& value) { return compare(key, value, boundary); });
      if (order != 0) return order > 0;
    }
    return true;
  }

  u32 nulls_, nulls_begin_, values_begin_;
  PrefixIndex index_;
};
