// Splits a batch by hash. Then splits one by range, with boundaries from the merged samples of two workers.
//
//   make libcleave
//   cc -I build/lib cmd/libcleave/example/example.c -L build/lib -lcleave -Wl,-rpath,build/lib && ./a.out

#include <inttypes.h>

#include "check.h"
#include "users.h"

static void deliver(int64_t label, const struct ArrowArray* part) {
  printf("bucket %" PRId64 " has %" PRId64 " rows\n", label, part->length);
}

static void split_by_hash(const struct ArrowSchema* schema, struct ArrowArray* rows) {
  const char* scheme = "{\"version\": 1, \"kind\": \"hash\", \"keys\": [\"user_id\"], \"partitions\": 2}";
  cleave_partitioner partitioner;
  check(cleave_open(scheme, NULL, &partitioner, &error));

  cleave_result parts;
  check(cleave_partition(&partitioner, &(cleave_input){.schema = schema, .array = rows}, &parts, &error));
  for (int64_t i = 0; i < parts.partitions; i++) {
    int64_t label;
    struct ArrowArray part;  // a slice, not a copy
    check(cleave_label(&parts, i, &label, &error));
    check(cleave_export_array(&parts, i, &part, &error));
    deliver(label, &part);
    part.release(&part);
  }
  cleave_result_release(&parts);
  cleave_close(&partitioner);
}

static cleave_bytes range_scheme(void) {
  const cleave_sort_key key = {.column = "user_id"};
  cleave_bytes samples[2], merged, scheme;
  for (int worker = 0; worker < 2; worker++) {
    struct ArrowArray rows = make_users(6 * worker, 6);
    const cleave_input input = {.schema = &users_schema, .array = &rows};
    check(cleave_sample(&key, 1, 3, worker, &input, &samples[worker], &error));
  }
  check(cleave_merge_samples(samples, 2, &merged, &error));
  check(cleave_sample_range(&merged, &scheme, NULL, &error));
  cleave_bytes_release(&samples[0]);
  cleave_bytes_release(&samples[1]);
  cleave_bytes_release(&merged);
  return scheme;
}

static void split_by_range(void) {
  cleave_bytes scheme = range_scheme();
  cleave_partitioner partitioner;
  check(cleave_open(scheme.data, NULL, &partitioner, &error));
  cleave_bytes_release(&scheme);

  struct ArrowArray rows = make_users(2, 9);
  cleave_result parts;
  check(cleave_partition(&partitioner, &(cleave_input){.schema = &users_schema, .array = &rows}, &parts, &error));
  cleave_close(&partitioner);

  cleave_bytes fingerprint;  // the other side of a join must have the same
  check(cleave_fingerprint(&parts, &fingerprint, &error));
  printf("fingerprint %s\n", fingerprint.data);
  cleave_bytes_release(&fingerprint);

  for (int64_t i = 0; i < parts.partitions; i++) {
    struct ArrowArray part;
    check(cleave_export_array(&parts, i, &part, &error));
    printf("partition %" PRId64 " starts at row %" PRId64 ":", i, parts.offsets[i]);
    for (int64_t row = 0; row < part.length; row++) printf(" %" PRId64, user_at(&part, row));
    printf("\n");
    part.release(&part);
  }
  cleave_result_release(&parts);
}

int main(void) {
  struct ArrowArray rows = make_users(0, 10);
  split_by_hash(&users_schema, &rows);
  split_by_range();
}
