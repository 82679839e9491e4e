// What the Go half of the library needs of the C half, and the C files of each other.

#pragma once

#include <stdlib.h>

#include "arrow_abi.h"
#include "cleave.h"

// Go cannot call through a C function pointer.
static inline int stream_schema(struct ArrowArrayStream* s, struct ArrowSchema* out) { return s->get_schema(s, out); }
static inline int stream_next(struct ArrowArrayStream* s, struct ArrowArray* out) { return s->get_next(s, out); }
static inline const char* stream_error(struct ArrowArrayStream* s) { return s->get_last_error(s); }
static inline void stream_release(struct ArrowArrayStream* s) {
  if (s && s->release) s->release(s);
}
static inline bool until_stop(const cleave_until* until) { return until->stop && until->stop(until->context); }
static inline ptrdiff_t call_read(cleave_read read, uintptr_t context, void* buffer, size_t size) {
  return read((void*)context, buffer, size);
}

// Go must not write a pointer over garbage, which its collector would follow.
static inline void clear_result(cleave_result* result) { *result = (cleave_result){0}; }

// These replace an exported struct by its only column, which keeps all that the two shared.
#define DEFINE_UNWRAP(unwrap, Type)                \
  static inline void unwrap(struct Type* parent) { \
    struct Type column = *parent->children[0];     \
    parent->children[0]->release = NULL;           \
    parent->release(parent);                       \
    *parent = column;                              \
  }

DEFINE_UNWRAP(unwrap_schema, ArrowSchema)
DEFINE_UNWRAP(unwrap_array, ArrowArray)

#pragma GCC visibility push(hidden)

// A forked child has none of the Go runtime's threads, and may hang if it runs any Go. So in a child, calls are refused
// and releases leave Go's memory alone.
extern bool forked;
extern const char fork_message[];
cleave_code refuse(cleave_error* error);

// Calls a function of Go's, with the caller's `error` as its last argument.
#define ENTER(function, ...) (forked ? refuse(error) : function(__VA_ARGS__, error))

// Defines the function that releases a struct whose private data is a handle.
#define DEFINE_RELEASE(function, Type)                                    \
  void function(Type* self) {                                             \
    if (!self) return;                                                    \
    if (!forked && self->private_data) cleaveRelease(self->private_data); \
    *self = (Type){0};                                                    \
  }

// cleave_writer_next, except that it does not wait.
cleave_code take_piece(const cleave_writer* writer, cleave_piece* out, cleave_error* error);

__attribute__((format(printf, 3, 4))) cleave_code fail(cleave_error* error, cleave_code code, const char* format, ...);

// Copies some bytes into *out, and adds a zero. It returns false if there is no memory.
bool give_bytes(cleave_bytes* out, const void* data, size_t size);

// Fills in a packed batch on the host with a copy of a header, a body and the handle of what holds that. It returns
// false if there is no memory.
bool give_packed(cleave_packed* out, const void* header, size_t header_size, uintptr_t body, size_t body_size,
                 uintptr_t holder);

// Makes a plain array the only column of a struct array, which takes its place. It returns false if there is no memory.
bool wrap_array(struct ArrowArray* array);
// Returns the schema of such a struct, which borrows the column's. Free it. NULL means no memory.
struct ArrowSchema* wrap_schema(const struct ArrowSchema* column);

// A schema or an array, which is released with the last reference to it. Each copy and slice holds one.
typedef struct shared shared;

// These move a struct. If there is no memory, they release it and return NULL.
shared* share_schema(struct ArrowSchema* schema);
shared* share_array(struct ArrowArray* array);

shared* shared_retain(shared* s);
void shared_release(shared* s);  // which may be NULL

int64_t shared_rows(const shared* array);

// These return false if there is no memory. Only an array on the host can be sliced to less than all of it.
bool copy_schema(shared* schema, struct ArrowSchema* out);
bool slice_array(shared* array, const shared* schema, int64_t from, int64_t rows, struct ArrowArray* out);

// The private data of a result.
typedef struct contents contents;

// Takes over a schema, even if it fails. It returns NULL if there is no memory, or no schema.
contents* new_contents(shared* schema, int64_t partitions, int64_t segments, bool is_ids);
// Takes over a moved chunk of the input, and copies where each partition starts in it. Ids have no offsets, and a
// segment on a device no rows.
void add_segment(contents* c, shared* rows, const int32_t* offsets);
void release_contents(contents* c);  // which may be NULL
// Fills in a result, which takes over the contents and the handle of its half in Go.
void give_result(cleave_result* out, contents* c, uintptr_t result, int64_t rows, bool on_device);

#pragma GCC visibility pop

// cleave_partition, for an input whose first so many columns only say where its rows go. The result has the others.
cleave_code cleave_python_partition_by(const cleave_partitioner* partitioner, const cleave_input* input, int64_t keys,
                                       cleave_result* out, cleave_error* error);
int64_t cleave_python_segment_count(const cleave_result* result);
// Exports a segment of parts, and returns its offsets, which last as long as the result. NULL means no memory.
const int32_t* cleave_python_segment(const cleave_result* result, int64_t k, struct ArrowArray* out);
// Moves a device stream into one that only an input can have. If there is no memory, it releases it and returns false.
bool cleave_python_adapt_stream(struct ArrowDeviceArrayStream* stream, struct ArrowArrayStream* out);
