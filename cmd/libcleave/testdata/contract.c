// Holds the library to what cleave.h says of ownership and of errors. The sanitizers see what leaks or is freed twice.

#define _POSIX_C_SOURCE 200809L

#include "contract.h"

#include <sys/stat.h>
#include <unistd.h>

static cleave_result apply(__typeof__(cleave_route) step) {
  cleave_partitioner p;
  cleave_result result;
  struct ArrowArray rows = make_users(0, 5);
  assert(cleave_open(round_robin, &(cleave_options){.backend = "cpu", .threads = 1}, &p, NULL) == CLEAVE_OK);
  assert(step(&p, &(cleave_input){.schema = &users_schema, .array = &rows, .first_row = 2}, &result, NULL) ==
         CLEAVE_OK);
  assert(!rows.release && result.rows == 5 && result.partitions == 3 && !result.on_device);
  cleave_close(&p);
  return result;
}

static void ids_are_a_plain_array(void) {
  cleave_result ids = apply(cleave_route);
  struct ArrowSchema schema;
  struct ArrowDeviceArray array;
  FAILS(CLEAVE_ERR_ARGUMENT, "CLEAVE_ALL", cleave_export_device_array(&ids, 0, &array, &error));
  assert(!ids.offsets && !cleave_export_schema(&ids, &schema, NULL));
  assert(!cleave_export_device_array(&ids, CLEAVE_ALL, &array, NULL));
  cleave_result_release(&ids);
  assert(!cleave_trim(NULL));  // which leaves alone what is in use
  assert(!strcmp(schema.format, "I") && array.device_type == ARROW_DEVICE_CPU && array.array.length == 5);
  assert(!memcmp(array.array.buffers[1], (uint32_t[]){2, 0, 1, 2, 0}, 5 * sizeof(uint32_t)));
  schema.release(&schema);
  array.array.release(&array.array);
}

static void a_stream_and_a_moved_column_outlive_their_result(void) {
  cleave_result parts = apply(cleave_partition), again;
  cleave_partitioner p;
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  assert(!cleave_export_stream(&parts, 2, &stream, NULL) && !cleave_open(round_robin, NULL, &p, NULL));
  cleave_result_release(&parts);
  assert(!cleave_partition(&p, &(cleave_input){.stream = &stream}, &again, NULL) && !stream.release);
  FAILS(CLEAVE_ERR_ARGUMENT, "already", cleave_partition(&p, &(cleave_input){.stream = &stream}, &parts, &error));
  assert(!cleave_export_array(&again, CLEAVE_ALL, &batch, NULL));
  cleave_result_release(&again);
  cleave_close(&p);

  assert(batch.length == 2 && user_at(&batch, 0) == 4 && user_at(&batch, 1) == 1);
  struct ArrowArray column = *batch.children[0];
  batch.children[0]->release = NULL;
  batch.release(&batch);
  assert(((const int64_t*)column.buffers[1])[1] == 1);
  column.release(&column);
}

static void slices_and_a_moved_field_outlive_their_result(void) {
  cleave_result parts = apply(cleave_partition);
  struct ArrowSchema schema;
  struct ArrowArray slices[3];
  assert(!cleave_export_schema(&parts, &schema, NULL));
  for (int i = 0; i < 3; i++) assert(!cleave_export_array(&parts, i, &slices[i], NULL));
  cleave_result_release(&parts);

  struct ArrowSchema field = *schema.children[0];
  schema.children[0]->release = NULL;
  schema.release(&schema);
  assert(!schema.release && !strcmp(field.name, "user_id"));
  field.release(&field);
  struct ArrowArray rows = make_users(0, 5);
  for (int row = 0; row < 5; row++) assert(user_at(&slices[(row + 2) % 3], row / 3) == user_at(&rows, row));
  rows.release(&rows);
  for (int i = 0; i < 3; i++) slices[i].release(&slices[i]);
}

static void a_failed_call_still_moves_its_input(void) {
  const cleave_sort_key missing = {.column = "usr"};
  cleave_partitioner p, closed = {0};
  cleave_result result = {.rows = -7};
  cleave_bytes bytes = {0};
  struct ArrowArray rows[6];
  for (int i = 0; i < 6; i++) rows[i] = make_users(0, 3);
  rows[3].children[0]->length = 2;

  assert(!cleave_open(round_robin, NULL, &p, NULL));
  FAILS(CLEAVE_ERR_ARGUMENT, "released", cleave_route(&closed, USERS(&rows[0]), &result, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_route(&p, USERS(&rows[1]), NULL, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "schema", cleave_route(&p, &(cleave_input){.array = &rows[2]}, &result, &error));
  FAILS(CLEAVE_ERR_DATA, "user_id", cleave_partition(&p, USERS(&rows[3]), &result, &error));
  FAILS(CLEAVE_ERR_SCHEME, "usr", cleave_sample(&missing, 1, 4, 0, USERS(&rows[4]), &bytes, &error));
  FAILS(CLEAVE_ERR_SCHEME, "not sorted", cleave_range(&missing, 1, USERS(&rows[5]), &bytes, &error));
  for (int i = 0; i < 6; i++) assert(!rows[i].release);
  FAILS(CLEAVE_ERR_DATA, "released", cleave_partition(&p, USERS(&rows[0]), &result, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "exactly one", cleave_partition(&p, &(cleave_input){0}, &result, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_partition(&p, NULL, &result, &error));
  assert(result.rows == -7 && !bytes.data);
  cleave_close(&p);
}

static void mistakes_are_codes(void) {
  cleave_partitioner p = {0};
  cleave_bytes bytes = {0};
  struct ArrowArray array;
  int64_t label;
  assert(cleave_open("{", NULL, &p, NULL) == CLEAVE_ERR_SCHEME);
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_open(NULL, NULL, &p, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "threads", cleave_open(round_robin, &(cleave_options){.threads = -1}, &p, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "no samples", cleave_merge_samples(NULL, 0, &bytes, &error));
  FAILS(CLEAVE_ERR_DATA, "damaged", cleave_sample_range(&(cleave_bytes){"junk", 4}, &bytes, NULL, &error));

  cleave_result parts = apply(cleave_partition);
  FAILS(CLEAVE_ERR_ARGUMENT, "no partition 3", cleave_export_array(&parts, 3, &array, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "no partition -1", cleave_label(&parts, -1, &label, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_export_array(&parts, 0, NULL, &error));
  // A result is no partitioner, so Go panics.
  FAILS(CLEAVE_ERR_INTERNAL, "Handle",
        cleave_route(&(cleave_partitioner){parts.private_data}, &(cleave_input){0}, &parts, &error));
  cleave_result_release(&parts);
  FAILS(CLEAVE_ERR_ARGUMENT, "released", cleave_export_array(&parts, 0, &array, &error));
  cleave_result_release(&parts);
  cleave_result_release(NULL);
  cleave_close(&p);
  cleave_bytes_release(&bytes);
}

static cleave_bytes fingerprint_of(const char* scheme, const char* format, __typeof__(cleave_route) step) {
  cleave_partitioner p;
  cleave_result result;
  cleave_bytes fingerprint;
  struct ArrowArray rows = make_users(0, 5);
  user_id_field.format = format;
  assert(!cleave_open(scheme, NULL, &p, NULL) && !step(&p, USERS(&rows), &result, NULL));
  user_id_field.format = "l";
  cleave_close(&p);
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_fingerprint(&result, NULL, &error));
  assert(!cleave_fingerprint(&result, &fingerprint, NULL) && strlen(fingerprint.data) == fingerprint.size);
  cleave_result_release(&result);
  return fingerprint;
}

static void fingerprints_tell_whether_equal_keys_meet(void) {
  const char hash[] = "{\"version\": 1, \"kind\": \"hash\", \"keys\": [\"user_id\"], \"partitions\": 8}";
  cleave_bytes of[] = {fingerprint_of(hash, "l", cleave_partition), fingerprint_of(hash, "i", cleave_route),
                       fingerprint_of(hash, "g", cleave_route), fingerprint_of(round_robin, "l", cleave_route)};
  assert(of[0].size && !strcmp(of[0].data, of[1].data) && strcmp(of[0].data, of[2].data) && !of[3].size);
  for (int i = 0; i < 4; i++) cleave_bytes_release(&of[i]);
}

#define ROUND_ROBIN_TERM "{\"version\": 1, \"kind\": \"round-robin\", \"partitions\": 3}"
#define HASH_TERM "{\"version\": 1, \"kind\": \"hash\", \"keys\": [\"user_id\"], \"partitions\": 4}"
enum { ROUTED_ROWS = 50 };

static void route_users(const char* scheme, uint32_t ids[ROUTED_ROWS]) {
  cleave_partitioner p;
  cleave_result result;
  struct ArrowArray rows = make_users(0, ROUTED_ROWS), routed;
  const cleave_input input = {.schema = &users_schema, .array = &rows, .first_row = 2};
  assert(!cleave_open(scheme, NULL, &p, NULL) && !cleave_route(&p, &input, &result, NULL));
  assert(!cleave_export_array(&result, CLEAVE_ALL, &routed, NULL));
  memcpy(ids, routed.buffers[1], ROUTED_ROWS * sizeof *ids);
  routed.release(&routed);
  cleave_result_release(&result);
  cleave_close(&p);
}

static void a_composed_scheme_combines_its_terms(void) {
  uint32_t turn[ROUTED_ROWS], bucket[ROUTED_ROWS], both[ROUTED_ROWS];
  route_users(ROUND_ROBIN_TERM, turn);
  route_users(HASH_TERM, bucket);
  route_users("{\"version\": 1, \"kind\": \"composed\", \"terms\": [" ROUND_ROBIN_TERM ", " HASH_TERM "]}", both);
  for (int row = 0; row < ROUTED_ROWS; row++) assert(both[row] == turn[row] * 4 + bucket[row]);
}

// Returns the column of a batch of users, which frees the whole batch.
static struct ArrowArray make_ids(int64_t count) {
  const struct ArrowArray batch = make_users(0, count);
  batch.children[0]->private_data = batch.private_data;
  return *batch.children[0];
}

#define IDS(rows) (&(cleave_input){.schema = &user_id_field, .array = (rows)})

static void a_move_takes_both_its_inputs(void) {
  cleave_result parts;
  struct ArrowArray rows = make_users(10, 3), ids = make_ids(3);
  assert(!cleave_move(USERS(&rows), IDS(&ids), 4, NULL, &parts, NULL) && !rows.release && !ids.release);
  assert(parts.partitions == 4 && parts.offsets[3] == 3);
  assert_users(&parts, CLEAVE_ALL, 3, (int64_t[]){10, 11, 12});
  cleave_result_release(&parts);

  rows = make_users(10, 3), ids = make_users(0, 3);
  FAILS(CLEAVE_ERR_TYPE, "integers", cleave_move(USERS(&rows), USERS(&ids), 4, NULL, &parts, &error));
  assert(!rows.release && !ids.release);
  ids = make_users(0, 3);
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_move(NULL, USERS(&ids), 4, NULL, &parts, &error));
  assert(!ids.release);
}

static void a_packed_body_is_moved_or_copied(void) {
  cleave_result parts = apply(cleave_partition), one, both;
  cleave_packed packed[2], copy;
  struct ArrowArray rows = make_users(7, 1);
  assert(!cleave_export_packed(&parts, 2, &packed[0], NULL) && !cleave_pack(USERS(&rows), &packed[1], NULL));
  cleave_result_release(&parts);
  assert(!cleave_copy_packed(&packed[0], CLEAVE_HOST, &copy, NULL) && copy.body != packed[0].body && !copy.on_device);

  cleave_packed lent = {copy.header, copy.header_size, .body = copy.body, .body_size = copy.body_size}, cut = lent;
  cut.body_size--;
  FAILS(CLEAVE_ERR_DATA, "body", cleave_unpack(&cut, 1, &one, &error));
  assert(!cleave_unpack(&lent, 1, &one, NULL));
  memset((void*)copy.body, 0, copy.body_size);
  cleave_packed_release(&copy);
  assert_users(&one, 0, 2, (int64_t[]){4, 1});

  assert(!cleave_unpack(packed, 2, &both, NULL) && !packed[0].release && !packed[1].release);
  assert_users(&both, 0, 3, (int64_t[]){4, 1, 7});
  FAILS(CLEAVE_ERR_ARGUMENT, "moved", cleave_unpack(packed, 1, &both, &error));
  assert(!cleave_export_packed(&both, CLEAVE_ALL, &copy, NULL));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_unpack(&copy, 1, NULL, &error));
  assert(!copy.release);
  cleave_result_release(&one);
  cleave_result_release(&both);
}

static struct ArrowArray make_sevens(int64_t count) {
  const struct ArrowArray rows = make_users(0, count);
  for (int64_t i = 0; i < count; i++) ((users_memory*)rows.private_data)->values[i] = 7;
  return rows;
}

static cleave_result partition_sevens(const char* scheme, const char* format, int64_t count) {
  cleave_partitioner p;
  cleave_result parts;
  struct ArrowArray rows = make_sevens(count);
  user_id_field.format = format;
  assert(!cleave_open(scheme, NULL, &p, NULL) && !cleave_partition(&p, USERS(&rows), &parts, NULL));
  user_id_field.format = "l";
  cleave_close(&p);
  return parts;
}

static void a_hot_key_is_spread_and_replicated(void) {
  cleave_bytes sample, spread, replicate;
  cleave_forecast forecast;
  cleave_result heavy;
  struct ArrowArray rows = make_sevens(100);
  assert(!cleave_sample_hash(HASH_TERM, 0, USERS(&rows), &sample, NULL));
  assert(!cleave_sample_heavy_keys(&sample, &heavy, NULL) && !cleave_export_array(&heavy, 0, &rows, NULL));
  assert(rows.length == 1 && user_at(rows.children[0], 0) == 7);
  rows.release(&rows);
  FAILS(CLEAVE_ERR_SCHEME, "hash", cleave_sample_range(&sample, &spread, NULL, &error));
  assert(!cleave_sample_spread(&sample, &spread, &forecast, NULL) && forecast.pays && forecast.plain_skew == 4);
  FAILS(CLEAVE_ERR_SCHEME, "full", cleave_counterpart(spread.data, "full", NULL, 0, &replicate, &error));
  FAILS(CLEAVE_ERR_SCHEME, "spread", cleave_counterpart(HASH_TERM, "left", NULL, 0, &replicate, &error));
  assert(!cleave_counterpart(spread.data, "left", (const char*[]){"user_id"}, 1, &replicate, NULL));

  cleave_result left = partition_sevens(spread.data, "l", 100), right = partition_sevens(replicate.data, "l", 2),
                floats = partition_sevens(replicate.data, "g", 2);
  bool meet;
  for (int i = 0; i < 4; i++) assert(left.offsets[i + 1] > left.offsets[i] && right.offsets[i + 1] == 2 * (i + 1));
  assert(right.rows == 8 && !cleave_complements(&left, &right, &meet, NULL) && meet);
  assert(!cleave_complements(&left, &floats, &meet, NULL) && !meet);
  assert(!cleave_complements(&heavy, &left, &meet, NULL) && !meet);
  for (int i = 0; i < 4; i++) cleave_result_release((cleave_result*[]){&heavy, &left, &right, &floats}[i]);
  for (int i = 0; i < 3; i++) cleave_bytes_release((cleave_bytes*[]){&sample, &spread, &replicate}[i]);
}

// The scheme cuts the users from -2 to 1 to multiples of 2.
static void assert_truncates(cleave_bytes* scheme, const char* field) {
  cleave_partitioner p;
  cleave_result parts, ids, tuples, of_ids, none;
  struct ArrowArray rows = make_users(-2, 4), same = make_users(-2, 4);
  assert(!cleave_open(scheme->data, NULL, &p, NULL));
  cleave_bytes_release(scheme);
  assert(!cleave_partition(&p, USERS(&rows), &parts, NULL) && !cleave_route(&p, USERS(&same), &ids, NULL));
  cleave_close(&p);
  assert(!cleave_tuples(&parts, &tuples, NULL) && !cleave_tuples(&ids, &of_ids, NULL));
  cleave_result_release(&ids);
  FAILS(CLEAVE_ERR_ARGUMENT, "released", cleave_tuples(&ids, &none, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "by a scheme", cleave_tuples(&tuples, &none, &error));

  int64_t values[2], routed[2];
  take_tuples(&tuples, field, 2, values);
  take_tuples(&of_ids, field, 2, routed);
  assert(parts.partitions == 2 && !memcmp(values, routed, sizeof values));
  for (int i = 0; i < 2; i++) assert_users(&parts, i, 2, (int64_t[]){values[i] + 1, values[i]});
  cleave_result_release(&parts);
}

static void terms_are_read_and_partitions_have_tuples(void) {
  const char spec[] = "[{\"name\": \"pair\", \"transform\": \"truncate[2]\", \"source-id\": 1}]";
  const char schema[] = "{\"fields\": [{\"id\": 1, \"name\": \"user_id\", \"type\": \"long\"}]}";
  cleave_bytes scheme;
  assert(!cleave_parse_terms("truncate(2, user_id)", &scheme, NULL));
  assert_truncates(&scheme, "user_id_trunc");
  assert(!cleave_parse_iceberg(spec, schema, &scheme, NULL));
  assert_truncates(&scheme, "pair");
  FAILS(CLEAVE_ERR_SCHEME, "week", cleave_parse_terms("week(user_id)", &scheme, &error));
  FAILS(CLEAVE_ERR_SCHEME, "the id 1", cleave_parse_iceberg(spec, "{\"fields\": []}", &scheme, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_parse_iceberg(spec, NULL, &scheme, &error));
}

static bool third_time(void* asked) { return ++*(int*)asked == 3; }

// The working folder has a file of rows, table.arrows, and nothing else.
static void a_split_is_whole_or_missing(void) {
  cleave_split_job job = {(const char*[]){"table.arrows"}, 1, "split", .scheme_json = round_robin};
  cleave_bytes summary, verdict;
  assert(!cleave_split(&job, NULL, &summary, NULL, NULL) && strstr(summary.data, "part-00002.arrow"));
  assert(!cleave_verify("split", NULL, &verdict, NULL, NULL) && strstr(verdict.data, "\"problems\":[]"));
  FAILS(CLEAVE_ERR_FILE, "split", cleave_split(&job, NULL, &summary, NULL, &error));
  cleave_bytes_release(&summary);
  cleave_bytes_release(&verdict);

  int asked = 0;
  assert(!mkfifo("pipe", 0600));
  job.inputs = (const char*[]){"pipe"}, job.out = "never";
  FAILS(CLEAVE_ERR_STOPPED, "0.01 s", cleave_split(&job, NULL, &summary, &(cleave_until){.seconds = 0.01}, &error));
  FAILS(CLEAVE_ERR_STOPPED, "stopped",
        cleave_split(&job, NULL, &summary, &(cleave_until){0, third_time, &asked}, &error));
  assert(asked == 3 && access("never", F_OK) && !summary.data);
  job.scheme_path = "split";
  FAILS(CLEAVE_ERR_ARGUMENT, "exactly one", cleave_split(&job, NULL, &summary, NULL, &error));
}

int main(void) {
  terms_are_read_and_partitions_have_tuples();
  a_hot_key_is_spread_and_replicated();
  a_split_is_whole_or_missing();
  a_move_takes_both_its_inputs();
  a_packed_body_is_moved_or_copied();
  a_composed_scheme_combines_its_terms();
  fingerprints_tell_whether_equal_keys_meet();
  ids_are_a_plain_array();
  a_stream_and_a_moved_column_outlive_their_result();
  slices_and_a_moved_field_outlive_their_result();
  a_failed_call_still_moves_its_input();
  mistakes_are_codes();
}
