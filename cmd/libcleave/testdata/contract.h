// What the tests of cleave.h's contract have in common.

#pragma once

#include <assert.h>
#include <string.h>

#include "../example/users.h"
#include "cleave.h"

static const char round_robin[] = "{\"version\": 1, \"kind\": \"round-robin\", \"partitions\": 3}";
static cleave_error error;

#define USERS(rows) (&(cleave_input){.schema = &users_schema, .array = (rows)})
#define FAILS(code, words, call) assert((call) == (code) && strstr(error.message, words))

// Reads and releases so many tuples, whose one field must be an int64 of this name.
static void take_tuples(cleave_result* tuples, const char* name, int64_t count, int64_t values[]) {
  struct ArrowSchema schema;
  struct ArrowArray rows;
  assert(!cleave_export_schema(tuples, &schema, NULL) && !cleave_export_array(tuples, CLEAVE_ALL, &rows, NULL));
  cleave_result_release(tuples);
  assert(schema.n_children == 1 && !strcmp(schema.children[0]->name, name) && !strcmp(schema.children[0]->format, "l"));
  assert(rows.length == count);
  for (int64_t row = 0; row < count; row++) values[row] = user_at(&rows, row);
  schema.release(&schema);
  rows.release(&rows);
}

static void assert_users(const cleave_result* result, int64_t partition, int64_t count, const int64_t want[]) {
  struct ArrowArray rows;
  assert(!cleave_export_array(result, partition, &rows, NULL) && rows.length == count);
  for (int64_t row = 0; row < count; row++) assert(user_at(&rows, row) == want[row]);
  rows.release(&rows);
}
