// Code generated from internal/launch by genheader. DO NOT EDIT.
// clang-format off
#pragma once

#include <stddef.h>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

constexpr auto kTileThreads = 512u;
constexpr auto kRowsPerThread = 8u;
constexpr auto kTileRows = 4096u;
constexpr auto kTileBlocks = 2u;
constexpr auto kMaxDigitBits = 10u;
constexpr auto kMaxRadix = 1024u;
constexpr auto kScatterShared = 64000u;
constexpr auto kTreeLevels = 10u;
constexpr auto kScanItems = 4u;
constexpr auto kScanDigits = 8u;
constexpr auto kScanMaxThreads = 1024u;
constexpr auto kLongTileBytes = 262144u;
constexpr auto kLongChunkBytes = 4096u;
constexpr auto kStrideThreads = 256u;
constexpr auto kPadding = 64u;
constexpr auto kFaultKeyShift = 3u;
constexpr auto kFaultRowShift = 17u;
constexpr auto kMaxKeys = 16383u;
constexpr auto kSuspectIDs = 65536u;
constexpr auto kSuspectStrands = 65537u;
constexpr auto kNoFault = 18446744073709551615u;

struct Array {
  const u8* values;
  u64 size;
  const u8* offsets;
  u32 width;
  u32 first_bit;
};
static_assert(sizeof(Array) == 32);
static_assert(offsetof(Array, values) == 0);
static_assert(offsetof(Array, size) == 8);
static_assert(offsetof(Array, offsets) == 16);
static_assert(offsetof(Array, width) == 24);
static_assert(offsetof(Array, first_bit) == 28);

enum Cause : u32 {
  kCauseReference = 0,
  kCauseNull = 1,
  kCauseBelow = 2,
  kCauseAbove = 3,
  kCauseUnowned = 4,
};
constexpr u32 kCauseValues = 5;

enum Class : u32 {
  kClassNull = 0,
  kClassBit = 1,
  kClassSigned = 2,
  kClassUnsigned = 3,
  kClassFloat = 4,
  kClassFixedBytes = 5,
  kClassBytes = 6,
  kClassViewed = 7,
  kClassStruct = 8,
  kClassList = 9,
  kClassListView = 10,
  kClassFixedList = 11,
};
constexpr u32 kClassValues = 12;
constexpr auto kNullSalt = 2654435769u;
constexpr auto kNoOwner = 4294967295u;
constexpr auto kDrawStep = 11400714818966644327u;

struct Affix {
  u32 bytes;
  u32 size;
};
static_assert(sizeof(Affix) == 8);
static_assert(offsetof(Affix, bytes) == 0);
static_assert(offsetof(Affix, size) == 4);

struct Int128 {
  u64 lo;
  u64 hi;
};
static_assert(sizeof(Int128) == 16);
static_assert(offsetof(Int128, lo) == 0);
static_assert(offsetof(Int128, hi) == 8);

enum Form : u32 {
  kAsStored = 0,
  kAsInteger = 1,
  kAsBigEndian = 2,
  kAsInt128 = 3,
  kAsShortest = 4,
  kAsFloat32 = 5,
  kAsFloat64 = 6,
  kAsJavaDouble = 7,
  kAsUUIDText = 8,
  kAsCounted = 9,
  kAsEscaped = 10,
  kAsPackedInteger = 11,
  kAsPackedDouble = 12,
  kAsPackedNumber = 13,
  kAsPackedDatetime = 14,
  kAsPackedDecimal = 15,
  kAsFloatFields = 16,
  kAsNormalDecimal = 17,
  kAsOrdinalDate = 18,
  kAsClock = 19,
  kAsDateAndClock = 20,
};
constexpr u32 kFormValues = 21;

struct Encoding {
  i64 divisor;
  Int128 multiplier;
  u64 flip;
  Affix prefix;
  Affix suffix;
  Form form;
  u32 size;
  i32 scale;
  i32 minutes;
};
static_assert(sizeof(Encoding) == 64);
static_assert(offsetof(Encoding, divisor) == 0);
static_assert(offsetof(Encoding, multiplier) == 8);
static_assert(offsetof(Encoding, flip) == 24);
static_assert(offsetof(Encoding, prefix) == 32);
static_assert(offsetof(Encoding, suffix) == 40);
static_assert(offsetof(Encoding, form) == 48);
static_assert(offsetof(Encoding, size) == 52);
static_assert(offsetof(Encoding, scale) == 56);
static_assert(offsetof(Encoding, minutes) == 60);

struct Domain {
  Int128 min;
  Int128 max;
  bool bounded;
  bool not_null;
};
static_assert(sizeof(Domain) == 40);
static_assert(offsetof(Domain, min) == 0);
static_assert(offsetof(Domain, max) == 16);
static_assert(offsetof(Domain, bounded) == 32);
static_assert(offsetof(Domain, not_null) == 33);

enum Function : u32 {
  kMurmur3 = 0,
  kSparkMurmur3 = 1,
  kMurmur2 = 2,
  kCRC32 = 3,
  kFNV1a = 4,
  kRowIDBits = 5,
};
constexpr u32 kFunctionValues = 6;

enum Fold : u32 {
  kChain = 0,
  kChainValues = 1,
  kCombine = 2,
  kCombineWithSeed = 3,
  kJoin = 4,
};
constexpr u32 kFoldValues = 5;

enum Reduction : u32 {
  kScale = 0,
  kModulo = 1,
  kSignedModulo = 2,
  kMaskedModulo = 3,
};
constexpr u32 kReductionValues = 4;

struct Rule {
  u64 reciprocal;
  Function function;
  Fold fold;
  Reduction reduction;
  u32 seed;
  Affix null_bytes;
  u32 null_hash;
  u32 null_bucket;
  bool null_partition;
};
static_assert(sizeof(Rule) == 48);
static_assert(offsetof(Rule, reciprocal) == 0);
static_assert(offsetof(Rule, function) == 8);
static_assert(offsetof(Rule, fold) == 12);
static_assert(offsetof(Rule, reduction) == 16);
static_assert(offsetof(Rule, seed) == 20);
static_assert(offsetof(Rule, null_bytes) == 24);
static_assert(offsetof(Rule, null_hash) == 32);
static_assert(offsetof(Rule, null_bucket) == 36);
static_assert(offsetof(Rule, null_partition) == 40);

struct Cell {
  u32 hash;
  u32 list;
};
static_assert(sizeof(Cell) == 8);
static_assert(offsetof(Cell, hash) == 0);
static_assert(offsetof(Cell, list) == 4);

struct Lookup {
  const Cell* cells;
  const u32* lists;
  u64 position;
  u32 multiplier;
  u32 shift;
};
static_assert(sizeof(Lookup) == 32);
static_assert(offsetof(Lookup, cells) == 0);
static_assert(offsetof(Lookup, lists) == 8);
static_assert(offsetof(Lookup, position) == 16);
static_assert(offsetof(Lookup, multiplier) == 24);
static_assert(offsetof(Lookup, shift) == 28);

struct Hop {
  Array array;
  const u8* validity;
  i64 first;
  u32 items;
  bool is_runs;
  bool is_struct;
  bool is_unsigned;
};
static_assert(sizeof(Hop) == 56);
static_assert(offsetof(Hop, array) == 0);
static_assert(offsetof(Hop, validity) == 32);
static_assert(offsetof(Hop, first) == 40);
static_assert(offsetof(Hop, items) == 48);
static_assert(offsetof(Hop, is_runs) == 52);
static_assert(offsetof(Hop, is_struct) == 53);
static_assert(offsetof(Hop, is_unsigned) == 54);

struct Boundaries {
  const u8* valid;
  const u64* prefixes;
  const u64* offsets;
  const u8* data;
  u64 data_size;
  const u8* shared;
  u64 shared_size;
  u32 shift;
  u32 nulls;
};
static_assert(sizeof(Boundaries) == 64);
static_assert(offsetof(Boundaries, valid) == 0);
static_assert(offsetof(Boundaries, prefixes) == 8);
static_assert(offsetof(Boundaries, offsets) == 16);
static_assert(offsetof(Boundaries, data) == 24);
static_assert(offsetof(Boundaries, data_size) == 32);
static_assert(offsetof(Boundaries, shared) == 40);
static_assert(offsetof(Boundaries, shared_size) == 48);
static_assert(offsetof(Boundaries, shift) == 56);
static_assert(offsetof(Boundaries, nulls) == 60);

struct Ties {
  u32 begin;
  u32 end;
};
static_assert(sizeof(Ties) == 8);
static_assert(offsetof(Ties, begin) == 0);
static_assert(offsetof(Ties, end) == 4);

struct Search {
  const u64* prefixes;
  u64 flip;
  u32 first;
  u32 count;
  Ties nulls;
  u32 levels;
  u32 levels_below;
  bool upper_inclusive;
};
static_assert(sizeof(Search) == 48);
static_assert(offsetof(Search, prefixes) == 0);
static_assert(offsetof(Search, flip) == 8);
static_assert(offsetof(Search, first) == 16);
static_assert(offsetof(Search, count) == 20);
static_assert(offsetof(Search, nulls) == 24);
static_assert(offsetof(Search, levels) == 32);
static_assert(offsetof(Search, levels_below) == 36);
static_assert(offsetof(Search, upper_inclusive) == 40);

struct Key {
  Array array;
  const u8* validity;
  const Hop* hops;
  const Array* data;
  Encoding encoding;
  Domain domain;
  Boundaries boundaries;
  Class storage;
  u32 hop_count;
  u32 data_count;
  u32 items;
  u32 parent;
  u32 end;
  u32 depth;
  bool can_fail;
  bool descending;
  bool nulls_first;
};
static_assert(sizeof(Key) == 256);
static_assert(offsetof(Key, array) == 0);
static_assert(offsetof(Key, validity) == 32);
static_assert(offsetof(Key, hops) == 40);
static_assert(offsetof(Key, data) == 48);
static_assert(offsetof(Key, encoding) == 56);
static_assert(offsetof(Key, domain) == 120);
static_assert(offsetof(Key, boundaries) == 160);
static_assert(offsetof(Key, storage) == 224);
static_assert(offsetof(Key, hop_count) == 228);
static_assert(offsetof(Key, data_count) == 232);
static_assert(offsetof(Key, items) == 236);
static_assert(offsetof(Key, parent) == 240);
static_assert(offsetof(Key, end) == 244);
static_assert(offsetof(Key, depth) == 248);
static_assert(offsetof(Key, can_fail) == 252);
static_assert(offsetof(Key, descending) == 253);
static_assert(offsetof(Key, nulls_first) == 254);

struct Frame {
  u32 row;
  u32 end;
};
static_assert(sizeof(Frame) == 8);
static_assert(offsetof(Frame, row) == 0);
static_assert(offsetof(Frame, end) == 4);
constexpr auto kNoSlot = 9223372036854775809u;

struct Slots {
  u64* entries;
  u32 mask;
  u32 most_probes;
  u32 months;
};
static_assert(sizeof(Slots) == 24);
static_assert(offsetof(Slots, entries) == 0);
static_assert(offsetof(Slots, mask) == 8);
static_assert(offsetof(Slots, most_probes) == 12);
static_assert(offsetof(Slots, months) == 16);

struct Cut {
  u32 width;
  bool is_text;
  bool is_decimal;
};
static_assert(sizeof(Cut) == 8);
static_assert(offsetof(Cut, width) == 0);
static_assert(offsetof(Cut, is_text) == 4);
static_assert(offsetof(Cut, is_decimal) == 5);

struct Tuples {
  const Cut* cuts;
  u32* cells;
  u32* rows;
  u32* count;
  u64 seed;
  u32 mask;
  u32 most;
};
static_assert(sizeof(Tuples) == 48);
static_assert(offsetof(Tuples, cuts) == 0);
static_assert(offsetof(Tuples, cells) == 8);
static_assert(offsetof(Tuples, rows) == 16);
static_assert(offsetof(Tuples, count) == 24);
static_assert(offsetof(Tuples, seed) == 32);
static_assert(offsetof(Tuples, mask) == 40);
static_assert(offsetof(Tuples, most) == 44);

struct ItemsArgs {
  const u32* rows;
  const Key* keys;
  const Cut* cuts;
  u64* fault;
  u64* places;
  u64* words;
  u64 count;
  u32 key_count;
};
static_assert(sizeof(ItemsArgs) == 64);
static_assert(offsetof(ItemsArgs, rows) == 0);
static_assert(offsetof(ItemsArgs, keys) == 8);
static_assert(offsetof(ItemsArgs, cuts) == 16);
static_assert(offsetof(ItemsArgs, fault) == 24);
static_assert(offsetof(ItemsArgs, places) == 32);
static_assert(offsetof(ItemsArgs, words) == 40);
static_assert(offsetof(ItemsArgs, count) == 48);
static_assert(offsetof(ItemsArgs, key_count) == 56);

struct Pass {
  u16* digits;
  u32* row_counts;
  u64* counts;
  u64* totals;
  u32 rows;
  u32 tiles;
  u32 shift;
  u32 bits;
  u32 radix;
};
static_assert(sizeof(Pass) == 56);
static_assert(offsetof(Pass, digits) == 0);
static_assert(offsetof(Pass, row_counts) == 8);
static_assert(offsetof(Pass, counts) == 16);
static_assert(offsetof(Pass, totals) == 24);
static_assert(offsetof(Pass, rows) == 32);
static_assert(offsetof(Pass, tiles) == 36);
static_assert(offsetof(Pass, shift) == 40);
static_assert(offsetof(Pass, bits) == 44);
static_assert(offsetof(Pass, radix) == 48);

struct RouteArgs {
  Pass pass;
  u32* ids;
  u64* fault;
  const u32* given;
  const u32* owners;
  const Key* keys;
  Key first_key;
  Rule rule;
  Lookup hot;
  Frame* frames;
  Search search;
  Slots slots;
  Tuples tuples;
  u32 key_count;
  u32 buckets;
  u32 first;
};
static_assert(sizeof(RouteArgs) == 576);
static_assert(offsetof(RouteArgs, pass) == 0);
static_assert(offsetof(RouteArgs, ids) == 56);
static_assert(offsetof(RouteArgs, fault) == 64);
static_assert(offsetof(RouteArgs, given) == 72);
static_assert(offsetof(RouteArgs, owners) == 80);
static_assert(offsetof(RouteArgs, keys) == 88);
static_assert(offsetof(RouteArgs, first_key) == 96);
static_assert(offsetof(RouteArgs, rule) == 352);
static_assert(offsetof(RouteArgs, hot) == 400);
static_assert(offsetof(RouteArgs, frames) == 432);
static_assert(offsetof(RouteArgs, search) == 440);
static_assert(offsetof(RouteArgs, slots) == 488);
static_assert(offsetof(RouteArgs, tuples) == 512);
static_assert(offsetof(RouteArgs, key_count) == 560);
static_assert(offsetof(RouteArgs, buckets) == 564);
static_assert(offsetof(RouteArgs, first) == 568);

enum Shape : u32 {
  kShapeBits = 0,
  kShapeFixed = 1,
  kShapeStrings = 2,
  kShapeRowNumbers = 3,
};
constexpr u32 kShapeValues = 4;

struct Strand {
  Array from;
  const u32* order;
  u8* values;
  u8* offsets;
  Shape shape;
  u32 plane;
};
static_assert(sizeof(Strand) == 64);
static_assert(offsetof(Strand, from) == 0);
static_assert(offsetof(Strand, order) == 32);
static_assert(offsetof(Strand, values) == 40);
static_assert(offsetof(Strand, offsets) == 48);
static_assert(offsetof(Strand, shape) == 56);
static_assert(offsetof(Strand, plane) == 60);

struct Tally {
  u64 bytes;
  bool is_long;
};
static_assert(sizeof(Tally) == 16);
static_assert(offsetof(Tally, bytes) == 0);
static_assert(offsetof(Tally, is_long) == 8);

struct Bodies {
  u8* memory;
  u64* starts;
  u64* sizes;
  const u32* ids;
  u32 partitions;
  u32 planes;
};
static_assert(sizeof(Bodies) == 40);
static_assert(offsetof(Bodies, memory) == 0);
static_assert(offsetof(Bodies, starts) == 8);
static_assert(offsetof(Bodies, sizes) == 16);
static_assert(offsetof(Bodies, ids) == 24);
static_assert(offsetof(Bodies, partitions) == 32);
static_assert(offsetof(Bodies, planes) == 36);
constexpr auto kNoPlace = 9223372036854775808u;

struct MoveArgs {
  Pass pass;
  Bodies bodies;
  const Strand* strands;
  Tally* tallies;
  u64* fault;
  u32* origins;
  u32* starts;
  u32 strand_count;
};
static_assert(sizeof(MoveArgs) == 144);
static_assert(offsetof(MoveArgs, pass) == 0);
static_assert(offsetof(MoveArgs, bodies) == 56);
static_assert(offsetof(MoveArgs, strands) == 96);
static_assert(offsetof(MoveArgs, tallies) == 104);
static_assert(offsetof(MoveArgs, fault) == 112);
static_assert(offsetof(MoveArgs, origins) == 120);
static_assert(offsetof(MoveArgs, starts) == 128);
static_assert(offsetof(MoveArgs, strand_count) == 136);

struct ScanArgs {
  Pass pass;
  u32 first_plane;
  u32 digits;
};
static_assert(sizeof(ScanArgs) == 64);
static_assert(offsetof(ScanArgs, pass) == 0);
static_assert(offsetof(ScanArgs, first_plane) == 56);
static_assert(offsetof(ScanArgs, digits) == 60);

struct OffsetsArgs {
  const u32* ids;
  u32* starts;
  u32 rows;
  u32 partitions;
};
static_assert(sizeof(OffsetsArgs) == 24);
static_assert(offsetof(OffsetsArgs, ids) == 0);
static_assert(offsetof(OffsetsArgs, starts) == 8);
static_assert(offsetof(OffsetsArgs, rows) == 16);
static_assert(offsetof(OffsetsArgs, partitions) == 20);

struct Stair {
  u64 end;
  i64 amount;
};
static_assert(sizeof(Stair) == 16);
static_assert(offsetof(Stair, end) == 0);
static_assert(offsetof(Stair, amount) == 8);

struct Ints {
  u8* data;
  const Stair* stairs;
  u64 at;
  u64 len;
  i64 base;
  i64 step;
  u32 width;
  u32 times;
  u32 stair_count;
  bool is_unsigned;
};
static_assert(sizeof(Ints) == 64);
static_assert(offsetof(Ints, data) == 0);
static_assert(offsetof(Ints, stairs) == 8);
static_assert(offsetof(Ints, at) == 16);
static_assert(offsetof(Ints, len) == 24);
static_assert(offsetof(Ints, base) == 32);
static_assert(offsetof(Ints, step) == 40);
static_assert(offsetof(Ints, width) == 48);
static_assert(offsetof(Ints, times) == 52);
static_assert(offsetof(Ints, stair_count) == 56);
static_assert(offsetof(Ints, is_unsigned) == 60);

struct Segment {
  Ints operand;
  u64 end;
};
static_assert(sizeof(Segment) == 72);
static_assert(offsetof(Segment, operand) == 0);
static_assert(offsetof(Segment, end) == 64);

struct Guard {
  u64* fault;
  u32 number;
};
static_assert(sizeof(Guard) == 16);
static_assert(offsetof(Guard, fault) == 0);
static_assert(offsetof(Guard, number) == 8);

enum Op : u32 {
  kOpAdd = 0,
  kOpSub = 1,
  kOpMul = 2,
  kOpMin = 3,
  kOpEqual = 4,
  kOpLookup = 5,
  kOpSearch = 6,
  kOpPlace = 7,
  kOpSelect = 8,
  kOpDigit = 9,
};
constexpr u32 kOpValues = 10;

struct ComputeArgs {
  Ints dst;
  Ints a;
  Ints b;
  Ints ends;
  Ints shifts;
  const Segment* segments;
  Guard guard;
  u64 count;
  u32 segment_count;
  Op op;
};
static_assert(sizeof(ComputeArgs) == 360);
static_assert(offsetof(ComputeArgs, dst) == 0);
static_assert(offsetof(ComputeArgs, a) == 64);
static_assert(offsetof(ComputeArgs, b) == 128);
static_assert(offsetof(ComputeArgs, ends) == 192);
static_assert(offsetof(ComputeArgs, shifts) == 256);
static_assert(offsetof(ComputeArgs, segments) == 320);
static_assert(offsetof(ComputeArgs, guard) == 328);
static_assert(offsetof(ComputeArgs, count) == 344);
static_assert(offsetof(ComputeArgs, segment_count) == 352);
static_assert(offsetof(ComputeArgs, op) == 356);

struct OrderArgs {
  Ints a;
  Ints b;
  Ints c;
  Ints valid;
  Ints starts;
  Ints ends;
  Guard guard;
  u64 count;
};
static_assert(sizeof(OrderArgs) == 408);
static_assert(offsetof(OrderArgs, a) == 0);
static_assert(offsetof(OrderArgs, b) == 64);
static_assert(offsetof(OrderArgs, c) == 128);
static_assert(offsetof(OrderArgs, valid) == 192);
static_assert(offsetof(OrderArgs, starts) == 256);
static_assert(offsetof(OrderArgs, ends) == 320);
static_assert(offsetof(OrderArgs, guard) == 384);
static_assert(offsetof(OrderArgs, count) == 400);
constexpr auto kSumChunk = 1024u;

struct SumArgs {
  Ints src;
  Ints dst;
  u64 most;
  u64* chunks;
};
static_assert(sizeof(SumArgs) == 144);
static_assert(offsetof(SumArgs, src) == 0);
static_assert(offsetof(SumArgs, dst) == 64);
static_assert(offsetof(SumArgs, most) == 128);
static_assert(offsetof(SumArgs, chunks) == 136);

struct SpansArgs {
  u8* dst;
  const u8* src;
  const Segment* sources;
  Ints starts;
  Ints ends;
  Guard guard;
  u64 total;
  u32 source_count;
  u32 units;
  u32 unit_size;
  bool is_each;
};
static_assert(sizeof(SpansArgs) == 192);
static_assert(offsetof(SpansArgs, dst) == 0);
static_assert(offsetof(SpansArgs, src) == 8);
static_assert(offsetof(SpansArgs, sources) == 16);
static_assert(offsetof(SpansArgs, starts) == 24);
static_assert(offsetof(SpansArgs, ends) == 88);
static_assert(offsetof(SpansArgs, guard) == 152);
static_assert(offsetof(SpansArgs, total) == 168);
static_assert(offsetof(SpansArgs, source_count) == 176);
static_assert(offsetof(SpansArgs, units) == 180);
static_assert(offsetof(SpansArgs, unit_size) == 184);
static_assert(offsetof(SpansArgs, is_each) == 188);
constexpr auto kSpanStretch = 16u;

struct DataBuffer {
  const u8* bytes;
  u64 size;
};
static_assert(sizeof(DataBuffer) == 16);
static_assert(offsetof(DataBuffer, bytes) == 0);
static_assert(offsetof(DataBuffer, size) == 8);

struct ViewedColumn {
  const u32* views;
  Ints validity;
  u64 end;
  u32 first_buffer;
  u32 buffer_count;
};
static_assert(sizeof(ViewedColumn) == 88);
static_assert(offsetof(ViewedColumn, views) == 0);
static_assert(offsetof(ViewedColumn, validity) == 8);
static_assert(offsetof(ViewedColumn, end) == 72);
static_assert(offsetof(ViewedColumn, first_buffer) == 80);
static_assert(offsetof(ViewedColumn, buffer_count) == 84);

struct ViewsArgs {
  const ViewedColumn* columns;
  const DataBuffer* buffers;
  Ints rows;
  Ints sizes;
  Ints shifts;
  Guard guard;
  u32* dst_views;
  u8* dst_data;
  u32 column_count;
};
static_assert(sizeof(ViewsArgs) == 248);
static_assert(offsetof(ViewsArgs, columns) == 0);
static_assert(offsetof(ViewsArgs, buffers) == 8);
static_assert(offsetof(ViewsArgs, rows) == 16);
static_assert(offsetof(ViewsArgs, sizes) == 80);
static_assert(offsetof(ViewsArgs, shifts) == 144);
static_assert(offsetof(ViewsArgs, guard) == 208);
static_assert(offsetof(ViewsArgs, dst_views) == 224);
static_assert(offsetof(ViewsArgs, dst_data) == 232);
static_assert(offsetof(ViewsArgs, column_count) == 240);

enum Chore : u8 {
  kChoreCopy = 0,
  kChoreCount = 1,
  kChoreFetch = 2,
  kChoreCheck = 3,
  kChoreCheckTight = 4,
};
constexpr u32 kChoreValues = 5;

struct Stretch {
  const u8* from;
  u8* to;
  u64 bits;
  u64 operand;
  u32 first_chunk;
  u32 number;
  u8 from_bit;
  u8 to_bit;
  u8 width;
  Chore chore;
  bool pads;
};
static_assert(sizeof(Stretch) == 48);
static_assert(offsetof(Stretch, from) == 0);
static_assert(offsetof(Stretch, to) == 8);
static_assert(offsetof(Stretch, bits) == 16);
static_assert(offsetof(Stretch, operand) == 24);
static_assert(offsetof(Stretch, first_chunk) == 32);
static_assert(offsetof(Stretch, number) == 36);
static_assert(offsetof(Stretch, from_bit) == 40);
static_assert(offsetof(Stretch, to_bit) == 41);
static_assert(offsetof(Stretch, width) == 42);
static_assert(offsetof(Stretch, chore) == 43);
static_assert(offsetof(Stretch, pads) == 44);
constexpr auto kStretchChunk = 4096u;

struct StretchArgs {
  const Stretch* stretches;
  u64* answers;
  u64* fault;
  u32 count;
  u32 chunks;
};
static_assert(sizeof(StretchArgs) == 32);
static_assert(offsetof(StretchArgs, stretches) == 0);
static_assert(offsetof(StretchArgs, answers) == 8);
static_assert(offsetof(StretchArgs, fault) == 16);
static_assert(offsetof(StretchArgs, count) == 24);
static_assert(offsetof(StretchArgs, chunks) == 28);
