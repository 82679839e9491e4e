// Exports that cost no call into Go. Go exports a schema or an array once, and each of these points into that one.

#include <stdatomic.h>
#include <string.h>

#include "bridge.h"

struct shared {
  atomic_long references;
  bool is_schema;
  union {
    struct ArrowSchema schema;
    struct ArrowArray array;
  };
  long structs;            // the root and its descendants
  long nested_with_nulls;  // those of them that may need a bitmap of their own in a slice
};

static void count_schema(shared* s, const struct ArrowSchema* schema) {
  s->structs++;
  for (int64_t i = 0; i < schema->n_children; i++) count_schema(s, schema->children[i]);
  if (schema->dictionary) count_schema(s, schema->dictionary);
}

static void count_array(shared* s, const struct ArrowArray* array) {
  s->structs++;
  s->nested_with_nulls += array->n_buffers == 1 && array->null_count > 0;
  for (int64_t i = 0; i < array->n_children; i++) count_array(s, array->children[i]);
  if (array->dictionary) count_array(s, array->dictionary);
}

shared* share_schema(struct ArrowSchema* schema) {
  shared* s = malloc(sizeof *s);
  if (!s) {
    schema->release(schema);
    return NULL;
  }
  *s = (shared){.references = 1, .is_schema = true, .schema = *schema};
  count_schema(s, schema);
  return s;
}

shared* share_array(struct ArrowArray* array) {
  shared* s = malloc(sizeof *s);
  if (!s) {
    array->release(array);
    return NULL;
  }
  *s = (shared){.references = 1, .array = *array};
  count_array(s, array);
  return s;
}

shared* shared_retain(shared* s) {
  s->references++;
  return s;
}

void shared_release(shared* s) {
  if (!s || --s->references > 0) return;
  if (!forked && s->is_schema) s->schema.release(&s->schema);
  if (!forked && !s->is_schema) s->array.release(&s->array);
  free(s);
}

int64_t shared_rows(const shared* array) { return array->array.length; }

// All the memory of one copy or slice. A consumer may move a child out of its parent, and release the two in any order.
typedef struct {
  atomic_long unreleased;
  shared* of;
  char* unused;
  int64_t room[];
} block;

static block* new_block(shared* of, size_t struct_size, size_t more) {
  block* b = malloc(sizeof *b + of->structs * (struct_size + sizeof(void*)) + more);
  if (b) *b = (block){.unreleased = of->structs, .of = shared_retain(of), .unused = (char*)b->room};
  return b;
}

static void* take(block* b, size_t size) {
  b->unused += size;
  return b->unused - size;
}

// Defines three functions. mark_* marks a struct and its descendants as released, and counts them. release_* is the
// callback, which frees the block with its last struct. start_* copies one struct, with room for its children.
#define DEFINE_BLOCK_OF(kind, Type)                                                          \
  static long mark_##kind(struct Type* self) {                                               \
    if (!self || !self->release) return 0;                                                   \
    self->release = NULL;                                                                    \
    long marked = 1 + mark_##kind(self->dictionary);                                         \
    for (int64_t i = 0; i < self->n_children; i++) marked += mark_##kind(self->children[i]); \
    return marked;                                                                           \
  }                                                                                          \
  static void release_##kind(struct Type* self) {                                            \
    block* b = self->private_data;                                                           \
    const long left = b->unreleased -= mark_##kind(self);                                    \
    if (left > 0) return;                                                                    \
    shared_release(b->of);                                                                   \
    free(b);                                                                                 \
  }                                                                                          \
  static void start_##kind(block* b, const struct Type* from, struct Type* to) {             \
    *to = *from;                                                                             \
    to->release = release_##kind;                                                            \
    to->private_data = b;                                                                    \
    to->children = take(b, from->n_children * sizeof *to->children);                         \
    for (int64_t i = 0; i < from->n_children; i++) to->children[i] = take(b, sizeof *to);    \
    if (from->dictionary) to->dictionary = take(b, sizeof *to);                              \
  }

DEFINE_BLOCK_OF(schema, ArrowSchema)
DEFINE_BLOCK_OF(array, ArrowArray)

static void copy_field(block* b, const struct ArrowSchema* from, struct ArrowSchema* to) {
  start_schema(b, from, to);
  for (int64_t i = 0; i < from->n_children; i++) copy_field(b, from->children[i], to->children[i]);
  if (from->dictionary) copy_field(b, from->dictionary, to->dictionary);
}

bool copy_schema(shared* schema, struct ArrowSchema* out) {
  block* b = new_block(schema, sizeof *out, 0);
  if (b) copy_field(b, &schema->schema, out);
  return b;
}

// Returns up to 64 bits of a bitmap, and reads no byte beyond them.
static uint64_t bits_at(const uint8_t* bitmap, int64_t at, int64_t left) {
  const int count = left < 64 ? left : 64, shift = at % 8;
  unsigned __int128 bits = 0;
  memcpy(&bits, bitmap + at / 8, (shift + count + 7) / 8);
  return (uint64_t)(bits >> shift) & UINT64_MAX >> (64 - count);
}

static int64_t count_nulls(const struct ArrowArray* whole, int64_t offset, int64_t rows) {
  if (whole->null_count == 0) return 0;
  int64_t nulls = rows;
  for (int64_t i = 0; i < rows && whole->null_count < whole->length; i += 64) {
    nulls -= __builtin_popcountll(bits_at(whole->buffers[0], offset + i, rows - i));
  }
  return nulls;
}

static size_t bitmap_size(int64_t rows) { return (rows + 63) / 64 * 8; }

// Moves a struct's validity to offset 0.
static void shift_validity(block* b, struct ArrowArray* a) {
  const uint8_t* bitmap = a->buffers[0];
  if (!bitmap) return;
  uint64_t* shifted = take(b, bitmap_size(a->length));
  for (int64_t i = 0; i < a->length; i += 64) shifted[i / 64] = bits_at(bitmap, a->offset + i, a->length - i);
  a->buffers = take(b, sizeof *a->buffers);
  a->buffers[0] = shifted;
}

static void copy_column(block* b, const struct ArrowArray* from, struct ArrowArray* to);

static void copy_descendants(block* b, const struct ArrowArray* from, struct ArrowArray* to) {
  for (int64_t i = 0; i < from->n_children; i++) copy_column(b, from->children[i], to->children[i]);
  if (from->dictionary) copy_column(b, from->dictionary, to->dictionary);
}

static void copy_column(block* b, const struct ArrowArray* from, struct ArrowArray* to) {
  start_array(b, from, to);
  copy_descendants(b, from, to);
}

// A struct's offset goes to its fields, as in package arrowc: DuckDB misreads nested structs that have one.
static void slice_column(block* b, const struct ArrowSchema* type, const struct ArrowArray* whole, int64_t from,
                         int64_t rows, struct ArrowArray* to) {
  start_array(b, whole, to);
  to->length = rows;
  to->offset = rows > 0 ? whole->offset + from : 0;
  to->null_count = count_nulls(whole, to->offset, rows);
  if (strcmp(type->format, "+s")) {
    copy_descendants(b, whole, to);
    return;
  }
  for (int64_t i = 0; i < whole->n_children; i++) {
    slice_column(b, type->children[i], whole->children[i], to->offset, rows, to->children[i]);
  }
  shift_validity(b, to);
  to->offset = 0;
}

bool slice_array(shared* array, const shared* schema, int64_t from, int64_t rows, struct ArrowArray* out) {
  const bool all = rows == array->array.length;
  block* b = new_block(array, sizeof *out, all ? 0 : array->nested_with_nulls * (bitmap_size(rows) + sizeof(void*)));
  if (b && all) copy_column(b, &array->array, out);
  if (b && !all) slice_column(b, &schema->schema, &array->array, from, rows, out);
  return b;
}
