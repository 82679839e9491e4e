// Placing a row by any hash rule, over keys of any type. It walks the row's values, encodes each, and folds it in.
#pragma once

#include "forms.cuh"
#include "functions.cuh"
#include "hot.cuh"

static_assert(kFoldValues == 5, "Folder and OneMurmur must handle the new fold");

// The folds of package routing.
class Folder {
 public:
  DEVICE explicit Folder(const Rule& rule) : rule_(rule), digest_(rule.function, rule.seed, 0), hash_(rule.seed) {}

  // Takes a value, a null (which must be empty) or, for kChain alone, a list's length.
  DEVICE void add(Encoded bytes, const Encoding& encoding, bool null, bool first) {
    Fold fold = rule_.fold;
    bool combines = fold == kCombine || fold == kCombineWithSeed;
    if (null && fold == kChainValues) return;
    if (fold != kJoin) {
      u32 seed = combines ? rule_.seed : null ? hash_ ^ kNullSalt : hash_;
      digest_ = Digest(rule_.function, seed, bytes.head.size + bytes.body.size);
    }
    put(bytes, encoding, null);
    if (fold == kJoin) return;
    u32 hash = null && combines ? ~0u : digest_.finish();
    hash_ = fold == kCombineWithSeed || (fold == kCombine && !first) ? combined(hash_, hash) : hash;
  }

  DEVICE u64 result() const { return rule_.fold == kJoin ? digest_.finish() : hash_; }

 private:
  // Its one loop keeps the code of the functions from being copied for the head, the body and the suffix.
  DEVICE void put(Encoded& bytes, const Encoding& encoding, bool null) {
#pragma unroll 1
    for (bool last = false; !last;) {
      u64 word;
      u32 count;
      bool escaped = false;
      if (bytes.head.size) {
        count = min(bytes.head.size, 8u), word = bytes.head.take_word();
      } else if (bytes.body.size) {
        count = min(bytes.body.size, 8ull), word = bytes.body.word(0), escaped = encoding.form == kAsEscaped;
        bytes.body.start += count, bytes.body.size -= count;
      } else {
        const Affix& suffix = null ? rule_.null_bytes : encoding.suffix;
        count = suffix.size, word = suffix.bytes, last = true;
      }
      if (count) digest_.put(word, count, escaped);
    }
  }

  const Rule& rule_;
  Digest digest_;
  u32 hash_;
};

// A place in the keys, which are listed with each one's fields or element after it, and a row of the key there.
struct Cursor {
  u32 key, row;
};

class AnyHash {
 public:
  DEVICE explicit AnyHash(const RouteArgs& args) : args_(args) {
    if (args.rule.function == kCRC32) Digest::prepare();
  }

  DEVICE u32 place(u32 row) const {
    const Rule& rule = args_.rule;
    Folder folder(rule);
#pragma unroll 1
    for (Cursor at = {0, row}; at.key < args_.key_count;) {
      const Key& key = args_.keys[at.key];
      Accused accused = {args_.fault, row, at.key};
      Place place = locate(key, at.row, accused);
      bool nested = key.storage >= kClassStruct;
      Extent items = nested && place.valid ? items_of(key, place.row, accused) : Extent{};
      Encoded bytes = nested ? Encoded{} : encode_any(key, place, accused);
      if (accused.guilty) return 0;
      if (!place.valid && rule.null_partition) return deal_if_hot(args_, row, rule.null_hash, args_.buckets);

      bool has_length = place.valid && key.storage > kClassStruct && rule.fold == kChain;
      if (has_length) bytes.head = {{items.size}, 8};
      if (!nested || !place.valid || has_length) folder.add(bytes, key.encoding, !place.valid, at.key == 0);
      at = items.size && key.end > at.key + 1 ? enter(at.key, items) : leave(at.key, row);
    }
    u64 hash = folder.result();
    u32 bucket = rule.function == kFNV1a ? remainder_of(hash, args_) : reduce<u32>(hash, args_);
    return deal_if_hot(args_, row, hash, bucket);
  }

 private:
  // Returns the rows of its children that a struct or a list has.
  static DEVICE Extent items_of(const Key& key, u32 row, Accused& accused) {
    const Array& array = key.array;
    if (key.storage == kClassStruct) return {row, 1};
    if (key.storage == kClassFixedList) return {u64{row} * array.width, array.width};
    if (key.storage == kClassList) return checked(between_offsets(array, row), key.items, accused);
    return checked({read_offset(array.offsets, array.width, row), read_offset(array.values, array.width, row)},
                   key.items, accused);
  }

  // The stack lies in global memory, as its depth is known only when the kernel runs.
  DEVICE Frame& frame_of(const Key& parent) const {
    return args_.frames[(u64{parent.depth} * gridDim.x + blockIdx.x) * kTileThreads + threadIdx.x];
  }

  DEVICE Cursor enter(u32 parent, Extent items) const {
    u32 first = items.start;
    frame_of(args_.keys[parent]) = {first, static_cast<u32>(first + items.size)};
    return {parent + 1, first};
  }

  // Returns what follows a key that is done: the next field, the next element, or whatever follows its parent.
  DEVICE Cursor leave(u32 done, u32 row) const {
#pragma unroll 1
    for (;; done = args_.keys[done].parent) {
      const Key& key = args_.keys[done];
      if (key.depth == 0) return {key.end, row};
      const Key& parent = args_.keys[key.parent];
      Frame& frame = frame_of(parent);
      if (key.end < parent.end) return {key.end, frame.row};
      if (++frame.row < frame.end) return {key.parent + 1, frame.row};
    }
  }

  const RouteArgs& args_;
};
