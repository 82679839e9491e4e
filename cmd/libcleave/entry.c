// The functions of cleave.h that only enter Go. Those on results are in result.c, and those for a shuffle in shuffle.c.

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"

bool forked;
const char fork_message[] =
    "cleave was loaded before this process was forked, and does not survive a fork: "
    "start the process with \"spawn\", or fork before cleave is first used";

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

cleave_code fail(cleave_error* error, cleave_code code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (error) vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return code;
}

cleave_code refuse(cleave_error* error) { return fail(error, CLEAVE_ERR_FORKED, "%s", fork_message); }

// Go's prototypes have no const, hence the casts to void*.

cleave_code cleave_parse_terms(const char* text, cleave_bytes* scheme_json, cleave_error* error) {
  return ENTER(cleaveParseTerms, (void*)text, scheme_json);
}

cleave_code cleave_parse_iceberg(const char* spec_json, const char* schema_json, cleave_bytes* scheme_json,
                                 cleave_error* error) {
  return ENTER(cleaveParseIceberg, (void*)spec_json, (void*)schema_json, scheme_json);
}

cleave_code cleave_open(const char* scheme_json, const cleave_options* options, cleave_partitioner* out,
                        cleave_error* error) {
  return ENTER(cleaveOpen, (void*)scheme_json, (void*)options, out);
}

DEFINE_RELEASE(cleave_close, cleave_partitioner)

cleave_code cleave_route(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                         cleave_error* error) {
  return ENTER(cleaveRoute, (void*)partitioner, (void*)input, out);
}

cleave_code cleave_partition(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                             cleave_error* error) {
  return ENTER(cleavePartition, (void*)partitioner, (void*)input, out);
}

cleave_code cleave_python_partition_by(const cleave_partitioner* partitioner, const cleave_input* input, int64_t keys,
                                       cleave_result* out, cleave_error* error) {
  return ENTER(cleavePartitionBy, (void*)partitioner, (void*)input, keys, out);
}

cleave_code cleave_move(const cleave_input* input, const cleave_input* ids, int64_t partitions,
                        const cleave_options* options, cleave_result* out, cleave_error* error) {
  return ENTER(cleaveMove, (void*)input, (void*)ids, partitions, (void*)options, out);
}

cleave_code cleave_pack(const cleave_input* input, cleave_packed* out, cleave_error* error) {
  return ENTER(cleavePack, (void*)input, out);
}

cleave_code cleave_copy_packed(const cleave_packed* packed, int32_t device, cleave_packed* out, cleave_error* error) {
  return ENTER(cleaveCopyPacked, (void*)packed, device, out);
}

cleave_code cleave_unpack(cleave_packed* packed, size_t count, cleave_result* out, cleave_error* error) {
  return ENTER(cleaveUnpack, packed, count, out);
}

// The private data of a packed batch that the library gives.
typedef struct {
  uintptr_t holder;  // of the body, in Go
  char header[];
} packed_contents;

static void release_packed(cleave_packed* packed) {
  packed_contents* c = packed->private_data;
  if (!forked) cleaveRelease(c->holder);
  free(c);
}

bool give_packed(cleave_packed* out, const void* header, size_t header_size, uintptr_t body, size_t body_size,
                 uintptr_t holder) {
  packed_contents* c = malloc(sizeof *c + header_size);
  if (!c) return false;
  c->holder = holder;
  memcpy(c->header, header, header_size);
  *out = (cleave_packed){c->header, header_size, (void*)body, body_size, .release = release_packed, .private_data = c};
  return true;
}

void cleave_packed_release(cleave_packed* packed) {
  if (!packed) return;
  if (packed->release) packed->release(packed);
  *packed = (cleave_packed){0};
}

cleave_code cleave_trim(cleave_error* error) { return forked ? refuse(error) : cleaveTrim(error); }

bool give_bytes(cleave_bytes* out, const void* data, size_t size) {
  char* copy = calloc(size + 1, 1);
  if (!copy) return false;
  if (size > 0) memcpy(copy, data, size);
  *out = (cleave_bytes){copy, size};
  return true;
}

void cleave_bytes_release(cleave_bytes* bytes) {
  if (!bytes) return;
  free((void*)bytes->data);
  *bytes = (cleave_bytes){0};
}

cleave_code cleave_range(const cleave_sort_key* keys, size_t key_count, const cleave_input* boundaries,
                         cleave_bytes* scheme_json, cleave_error* error) {
  return ENTER(cleaveRange, (void*)keys, key_count, (void*)boundaries, scheme_json);
}

cleave_code cleave_sample(const cleave_sort_key* keys, size_t key_count, int64_t partitions, uint64_t seed,
                          const cleave_input* input, cleave_bytes* sample, cleave_error* error) {
  return ENTER(cleaveSample, (void*)keys, key_count, partitions, seed, (void*)input, sample);
}

cleave_code cleave_merge_samples(const cleave_bytes* samples, size_t count, cleave_bytes* merged, cleave_error* error) {
  return ENTER(cleaveMergeSamples, (void*)samples, count, merged);
}

cleave_code cleave_sample_range(const cleave_bytes* sample, cleave_bytes* scheme_json, cleave_bytes* heavy_keys,
                                cleave_error* error) {
  return ENTER(cleaveSampleRange, (void*)sample, scheme_json, heavy_keys);
}

cleave_code cleave_sample_heavy_keys(const cleave_bytes* sample, cleave_result* out, cleave_error* error) {
  return ENTER(cleaveSampleHeavyKeys, (void*)sample, out);
}

cleave_code cleave_sample_hash(const char* hash_json, uint64_t seed, const cleave_input* input, cleave_bytes* sample,
                               cleave_error* error) {
  return ENTER(cleaveSampleHash, (void*)hash_json, seed, (void*)input, sample);
}

cleave_code cleave_sample_spread(const cleave_bytes* sample, cleave_bytes* spread_json, cleave_forecast* forecast,
                                 cleave_error* error) {
  return ENTER(cleaveSampleSpread, (void*)sample, spread_json, forecast);
}

cleave_code cleave_counterpart(const char* spread_json, const char* join, const char* const* keys, size_t key_count,
                               cleave_bytes* replicate_json, cleave_error* error) {
  return ENTER(cleaveCounterpart, (void*)spread_json, (void*)join, (void*)keys, key_count, replicate_json);
}

cleave_code cleave_split(const cleave_split_job* job, const cleave_options* options, cleave_bytes* summary_json,
                         const cleave_until* until, cleave_error* error) {
  return ENTER(cleaveSplit, (void*)job, (void*)options, summary_json, (void*)until);
}

cleave_code cleave_verify(const char* folder, const cleave_options* options, cleave_bytes* verdict_json,
                          const cleave_until* until, cleave_error* error) {
  return ENTER(cleaveVerify, (void*)folder, (void*)options, verdict_json, (void*)until);
}
