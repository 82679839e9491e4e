// Plain columns. Go imports only tables, so a column becomes a table of it alone.

#include "bridge.h"

typedef struct {
  struct ArrowSchema table;
  struct ArrowSchema* columns[1];
} schema_wrapper;

static void mark_released(struct ArrowSchema* schema) { schema->release = NULL; }

struct ArrowSchema* wrap_schema(const struct ArrowSchema* column) {
  schema_wrapper* w = malloc(sizeof *w);
  if (!w) return NULL;
  *w = (schema_wrapper){{.format = "+s", .n_children = 1, .children = w->columns, .release = mark_released},
                        {(struct ArrowSchema*)column}};
  return &w->table;
}

typedef struct {
  struct ArrowArray column, *columns[1];
  const void* no_validity[1];
} array_wrapper;

static void release_wrapper(struct ArrowArray* table) {
  array_wrapper* w = table->private_data;
  if (w->column.release) w->column.release(&w->column);
  free(w);
  table->release = NULL;
}

bool wrap_array(struct ArrowArray* array) {
  array_wrapper* w = malloc(sizeof *w);
  if (!w) return false;
  *w = (array_wrapper){*array, {&w->column}, {NULL}};
  *array = (struct ArrowArray){.length = array->length,
                               .n_buffers = 1,
                               .buffers = w->no_validity,
                               .n_children = 1,
                               .children = w->columns,
                               .release = release_wrapper,
                               .private_data = w};
  return true;
}

static void free_buffers(struct ArrowArray* column) {
  free(column->buffers);
  column->release = NULL;
}

// Describes numbers that Python lends, and their format, as a column. It returns false if there is no memory.
bool cleave_python_column(const char* format, const void* values, int64_t length, struct ArrowSchema* schema,
                          struct ArrowArray* array) {
  const void** buffers = calloc(2, sizeof *buffers);
  if (!buffers) return false;
  buffers[1] = values;
  *schema = (struct ArrowSchema){.format = format, .release = mark_released};
  *array = (struct ArrowArray){.length = length, .n_buffers = 2, .buffers = buffers, .release = free_buffers};
  return true;
}
