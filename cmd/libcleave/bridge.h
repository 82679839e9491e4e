// What the Go half of the library needs of the C half.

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

// Makes a stream of the reader that a cgo.Handle stands for.
__attribute__((visibility("hidden"))) void open_stream(uintptr_t reader, struct ArrowArrayStream* out);
