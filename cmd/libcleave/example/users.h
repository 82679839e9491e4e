// Batches with one int64 column, user_id. A real program gets its batches from an Arrow library.

#pragma once

#include <stdlib.h>

#include "arrow_abi.h"

static void release_static_schema(struct ArrowSchema* schema) { schema->release = NULL; }

static struct ArrowSchema user_id_field = {.format = "l", .name = "user_id", .release = release_static_schema};
static struct ArrowSchema* users_fields[] = {&user_id_field};
static const struct ArrowSchema users_schema = {
    .format = "+s", .n_children = 1, .children = users_fields, .release = release_static_schema};

typedef struct {
  struct ArrowArray column, *children[1];
  const void* buffers[2];  // no validity bitmap, and the values
  int64_t values[];
} users_memory;

static void release_users(struct ArrowArray* array) {
  free(array->private_data);
  array->release = NULL;
}

// Returns the ids from first on, in descending order.
static struct ArrowArray make_users(int64_t first, int64_t rows) {
  users_memory* m = calloc(1, sizeof *m + rows * sizeof(int64_t));
  for (int64_t i = 0; i < rows; i++) m->values[i] = first + rows - 1 - i;
  m->buffers[1] = m->values;
  m->column = (struct ArrowArray){.length = rows, .n_buffers = 2, .buffers = m->buffers, .release = release_users};
  m->children[0] = &m->column;
  return (struct ArrowArray){.length = rows,
                             .n_buffers = 1,
                             .buffers = m->buffers,
                             .n_children = 1,
                             .children = m->children,
                             .release = release_users,
                             .private_data = m};
}

static int64_t user_at(const struct ArrowArray* batch, int64_t row) {
  const struct ArrowArray* column = batch->children[0];
  return ((const int64_t*)column->buffers[1])[batch->offset + column->offset + row];
}
