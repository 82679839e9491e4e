// Every way into the library: the functions of cleave.h, and the callbacks of what they export.
//
// A forked child has none of the Go runtime's threads, and may hang if it runs any Go. So in a child, calls fail here
// and releases only mark their struct.

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "_cgo_export.h"

static bool forked;

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

static cleave_code refuse(cleave_error* error) {
  if (error) {
    strcpy(error->message,
           "cleave was loaded before this process was forked, and does not survive a fork: "
           "start the process with \"spawn\", or fork before cleave is first used");
  }
  return CLEAVE_ERR_FORKED;
}

// Go's prototypes have no const, hence the casts to void*.
#define ENTER(function, ...) (forked ? refuse(error) : function(__VA_ARGS__, error))

// Defines a function that puts a check for a fork before the release callback of an export and of its descendants.
// All exports of one type have the same callback.
#define DEFINE_GUARD(guard, Type)                                  \
  static void (*_Atomic guard##_callback)(struct Type*);           \
  static void guard##_release(struct Type* self) {                 \
    if (!forked) atomic_load (&guard##_callback)(self);            \
    self->release = NULL;                                          \
  }                                                                \
  static cleave_code guard(cleave_code code, struct Type* self) {  \
    if (code != CLEAVE_OK || !self || !self->release) return code; \
    atomic_store(&guard##_callback, self->release);                \
    self->release = guard##_release;                               \
    for (int64_t i = 0; i < self->n_children; i++) {               \
      guard(code, self->children[i]);                              \
    }                                                              \
    return guard(code, self->dictionary);                          \
  }

DEFINE_GUARD(guard_schema, ArrowSchema)
DEFINE_GUARD(guard_array, ArrowArray)

cleave_code cleave_open(const char* scheme_json, const cleave_options* options, cleave_partitioner* out,
                        cleave_error* error) {
  return ENTER(cleaveOpen, (void*)scheme_json, (void*)options, out);
}

void cleave_close(cleave_partitioner* partitioner) {
  if (!partitioner) return;
  if (!forked) cleaveRelease(partitioner->private_data);
  *partitioner = (cleave_partitioner){0};
}

cleave_code cleave_route(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                         cleave_error* error) {
  return ENTER(cleaveRoute, (void*)partitioner, (void*)input, out);
}

cleave_code cleave_partition(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                             cleave_error* error) {
  return ENTER(cleavePartition, (void*)partitioner, (void*)input, out);
}

void cleave_result_release(cleave_result* result) {
  if (!result) return;
  if (!forked) cleaveRelease(result->private_data);
  free((void*)result->offsets);
  *result = (cleave_result){0};
}

cleave_code cleave_label(const cleave_result* result, int64_t partition, int64_t* out, cleave_error* error) {
  return ENTER(cleaveLabel, (void*)result, partition, out);
}

cleave_code cleave_export_schema(const cleave_result* result, struct ArrowSchema* out, cleave_error* error) {
  return guard_schema(ENTER(cleaveExportSchema, (void*)result, out), out);
}

cleave_code cleave_export_array(const cleave_result* result, int64_t partition, struct ArrowArray* out,
                                cleave_error* error) {
  return guard_array(ENTER(cleaveExportArray, (void*)result, partition, out), out);
}

cleave_code cleave_export_device_array(const cleave_result* result, int64_t partition, struct ArrowDeviceArray* out,
                                       cleave_error* error) {
  return guard_array(ENTER(cleaveExportDeviceArray, (void*)result, partition, out), (struct ArrowArray*)out);
}

cleave_code cleave_export_stream(const cleave_result* result, int64_t partition, struct ArrowArrayStream* out,
                                 cleave_error* error) {
  return ENTER(cleaveExportStream, (void*)result, partition, out);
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

// The private data of an exported stream.
typedef struct {
  uintptr_t reader;
  cleave_error error;
} stream_state;

static stream_state* state_of(struct ArrowArrayStream* stream) { return stream->private_data; }

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  cleave_error* error = &state_of(stream)->error;
  return guard_schema(ENTER(cleaveStreamSchema, state_of(stream)->reader, out), out) ? EIO : 0;
}

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  cleave_error* error = &state_of(stream)->error;
  return guard_array(ENTER(cleaveStreamNext, state_of(stream)->reader, out), out) ? EIO : 0;
}

static const char* get_last_error(struct ArrowArrayStream* stream) { return state_of(stream)->error.message; }

static void release_stream(struct ArrowArrayStream* stream) {
  if (!forked) cleaveRelease(state_of(stream)->reader);
  free(stream->private_data);
  stream->release = NULL;
}

void open_stream(uintptr_t reader, struct ArrowArrayStream* out) {
  stream_state* state = calloc(1, sizeof *state);
  state->reader = reader;
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
}
