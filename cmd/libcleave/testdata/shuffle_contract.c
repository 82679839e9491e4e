// Holds writers, pieces and collectors to what cleave.h says of ownership, of threads and of errors.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "contract.h"

static cleave_stage open_stage(const struct ArrowSchema* schema, cleave_stage_options options) {
  cleave_partitioner p;
  cleave_stage stage;
  assert(!cleave_open(round_robin, NULL, &p, NULL) && !cleave_stage_open(&p, schema, &options, &stage, NULL));
  cleave_close(&p);
  return stage;
}

static cleave_writer open_writer(cleave_stage stage) {
  cleave_writer writer;
  assert(!cleave_writer_open(&stage, &writer, NULL));
  cleave_stage_release(&stage);
  return writer;
}

static void a_piece_outlives_its_writer_and_its_rows_outlive_it(void) {
  const cleave_stage_options options = {.rank = 1, .owners = (int64_t[]){2, 2, 0}, .owner_count = 3};
  cleave_writer writer = open_writer(open_stage(NULL, options));
  cleave_piece pieces[3];
  cleave_frame frame;
  struct ArrowArray rows = make_users(0, 2);
  assert(!cleave_writer_write(&writer, USERS(&rows), NULL) && !rows.release);
  assert(!cleave_writer_next(&writer, &pieces[0], NULL, NULL) && !pieces[0].rows &&
         !cleave_writer_flush(&writer, NULL));
  for (int i = 0; i < 3; i++) assert(!cleave_writer_next(&writer, &pieces[i], NULL, NULL) && pieces[i].rows == (i < 2));
  FAILS(CLEAVE_ERR_ARGUMENT, "its end", cleave_writer_end(&writer, 0, &frame, &error));
  assert(!cleave_writer_finish(&writer, NULL) && !cleave_writer_next(&writer, &pieces[2], NULL, NULL));
  FAILS(CLEAVE_ERR_ARGUMENT, "no rank 3", cleave_writer_end(&writer, 3, &frame, &error));
  rows = make_users(0, 2);
  FAILS(CLEAVE_ERR_ARGUMENT, "finished", cleave_writer_write(&writer, USERS(&rows), &error));
  cleave_writer_release(&writer);
  cleave_writer_release(&writer);

  cleave_piece* second = &pieces[1];
  cleave_result shared, unpacked;
  assert(second->label == 1 && second->partition == 1 && second->sender == 1 && second->owner == 2 &&
         second->number == 1);
  assert(!cleave_piece_rows(second, &shared, NULL) && !cleave_piece_frame(&pieces[0], &frame, NULL));
  for (int i = 0; i < 3; i++) cleave_piece_release(&pieces[i]);
  FAILS(CLEAVE_ERR_ARGUMENT, "released", cleave_piece_rows(second, &shared, &error));
  assert(!cleave_unpack_frame(&frame, &unpacked, NULL) && !frame.release);
  assert_users(&shared, 0, 1, (int64_t[]){0});
  assert_users(&unpacked, 0, 1, (int64_t[]){1});
  cleave_result_release(&shared);
  cleave_result_release(&unpacked);
}

// A stream of device arrays on the CPU, which gives one batch, waits to be let go on, and then fails.
static struct {
  sem_t may_go_on, released;
  int reads;
} slow;

static int slow_schema(struct ArrowDeviceArrayStream* self, struct ArrowSchema* out) {
  (void)self;
  *out = users_schema;
  return 0;
}

static int slow_next(struct ArrowDeviceArrayStream* self, struct ArrowDeviceArray* out) {
  (void)self;
  if (slow.reads++ == 0) {
    *out = (struct ArrowDeviceArray){.array = make_users(0, 5), .device_type = ARROW_DEVICE_CPU};
    return 0;
  }
  while (sem_wait(&slow.may_go_on)) continue;
  return EIO;
}

static const char* slow_error(struct ArrowDeviceArrayStream* self) {
  (void)self;
  return "the disk is on fire";
}

static void slow_release(struct ArrowDeviceArrayStream* self) {
  self->release = NULL;
  sem_post(&slow.released);
}

static bool is_waiting(void* unused) {
  (void)unused;
  return __atomic_load_n(&slow.reads, __ATOMIC_RELAXED) == 2;
}

static void a_slow_source_holds_up_neither_a_stop_nor_a_release(bool waits_for_it) {
  cleave_writer writer = open_writer(open_stage(NULL, (cleave_stage_options){0}));
  struct ArrowDeviceArrayStream stream = {ARROW_DEVICE_CPU, slow_schema, slow_next, slow_error, slow_release, NULL};
  cleave_piece piece;
  slow.reads = 0;
  assert(!cleave_writer_write_device_stream(&writer, &stream, NULL) && !stream.release);
  FAILS(CLEAVE_ERR_STOPPED, "stopped",
        cleave_writer_next(&writer, &piece, &(cleave_until){.stop = is_waiting}, &error));
  if (waits_for_it) {
    sem_post(&slow.may_go_on);
    for (int i = 0; i < 2; i++) FAILS(CLEAVE_ERR_STREAM, "on fire", cleave_writer_next(&writer, &piece, NULL, &error));
  }
  cleave_writer_release(&writer);
  if (!waits_for_it) {
    assert(sem_trywait(&slow.released));
    sem_post(&slow.may_go_on);
  }
  while (sem_wait(&slow.released)) continue;
}

static void* wait_in_vain(void* collector) {
  assert(cleave_collector_wait(collector, NULL, NULL) == CLEAVE_ERR_ARGUMENT);
  return NULL;
}

static ptrdiff_t fail_to_read(void* context, void* buffer, size_t size) {
  (void)context, (void)buffer, (void)size;
  return -1;
}

static void a_collector_moves_frames_and_is_never_short(void) {
  cleave_stage stage = open_stage(&users_schema, (cleave_stage_options){.name = "users"});
  cleave_collector collector, idle;
  assert(!cleave_collector_open(&stage, NULL, &collector, NULL) && !cleave_collector_open(&stage, NULL, &idle, NULL));
  cleave_writer writer = open_writer(stage);
  struct ArrowArray rows = make_users(0, 5);
  assert(!cleave_writer_write(&writer, USERS(&rows), NULL) && !cleave_writer_finish(&writer, NULL));

  cleave_piece piece;
  cleave_frame frame, cut;
  while (assert(!cleave_writer_next(&writer, &piece, NULL, NULL)), piece.rows > 0) {
    assert(!cleave_piece_frame(&piece, &frame, NULL) && !cleave_copy_frame(&frame, CLEAVE_HOST, &cut, NULL));
    cut.header_size--;
    FAILS(CLEAVE_ERR_FRAME, "should have", cleave_collector_add(&collector, &cut, NULL, &error));
    assert(!cleave_collector_add(&collector, &frame, NULL, NULL) && !frame.release && !cut.release);
    cleave_piece_release(&piece);
  }
  cleave_result result;
  FAILS(CLEAVE_ERR_STREAM, "failed", cleave_collector_receive(&collector, fail_to_read, NULL, &error));
  FAILS(CLEAVE_ERR_ARGUMENT, "NULL", cleave_collector_receive(&collector, NULL, NULL, &error));
  FAILS(CLEAVE_ERR_STOPPED, "sender 0", cleave_collector_wait(&collector, &(cleave_until){.seconds = 0.001}, &error));
  FAILS(CLEAVE_ERR_SHUFFLE, "sender 0", cleave_collector_read(&collector, 0, &result, NULL, &error));
  assert(!cleave_writer_end(&writer, 0, &frame, NULL));
  cleave_writer_release(&writer);
  assert(!cleave_collector_add(&collector, &frame, NULL, NULL) && !cleave_collector_wait(&collector, NULL, NULL));

  cleave_cursor read, unread;
  cleave_result end;
  assert(!cleave_cursor_open(&collector, 1, &read, NULL) && !cleave_cursor_open(&collector, 2, &unread, NULL));
  assert(!cleave_cursor_next(&read, &result, NULL, NULL) && !cleave_cursor_next(&read, &end, NULL, NULL) && !end.rows);
  cleave_collector_release(&collector);
  cleave_cursor_release(&read);
  cleave_cursor_release(&unread);
  assert_users(&result, 0, 2, (int64_t[]){3, 0});
  cleave_result_release(&result);

  pthread_t waiter;
  assert(!pthread_create(&waiter, NULL, wait_in_vain, &idle));
  cleave_collector_abort(&idle);
  assert(!pthread_join(waiter, NULL));
  cleave_collector_release(&idle);
}

static void pieces_and_collected_partitions_have_tuples(void) {
  cleave_partitioner p;
  cleave_stage stage;
  cleave_collector collector;
  assert(!cleave_open("{\"version\": 1, \"kind\": \"value\", \"key\": \"user_id\"}", NULL, &p, NULL));
  assert(!cleave_stage_open(&p, &users_schema, NULL, &stage, NULL));
  assert(!cleave_collector_open(&stage, NULL, &collector, NULL));
  cleave_close(&p);
  cleave_writer writer = open_writer(stage);
  struct ArrowArray rows = make_users(7, 3);
  assert(!cleave_writer_write(&writer, USERS(&rows), NULL) && !cleave_writer_finish(&writer, NULL));

  cleave_piece piece;
  cleave_frame frame;
  cleave_result tuples, part;
  int64_t values[3];
  while (assert(!cleave_writer_next(&writer, &piece, NULL, NULL)), piece.rows > 0) {
    assert(!cleave_piece_tuple(&piece, &tuples, NULL) && !cleave_piece_rows(&piece, &part, NULL));
    assert(!cleave_piece_frame(&piece, &frame, NULL) && !cleave_collector_add(&collector, &frame, NULL, NULL));
    cleave_piece_release(&piece);
    take_tuples(&tuples, "user_id", 1, values);
    assert_users(&part, 0, 1, values);
    cleave_result_release(&part);
  }
  FAILS(CLEAVE_ERR_SHUFFLE, "sender 0", cleave_collector_tuples(&collector, &tuples, NULL, &error));
  assert(!cleave_writer_end(&writer, 0, &frame, NULL) && !cleave_collector_add(&collector, &frame, NULL, NULL));
  cleave_writer_release(&writer);

  cleave_bytes labels;
  assert(!cleave_collector_labels(&collector, &labels, NULL));
  assert(!cleave_collector_tuples(&collector, &tuples, NULL, NULL));
  take_tuples(&tuples, "user_id", 3, values);
  for (int i = 0; i < 3; i++) {
    assert(!cleave_collector_read(&collector, ((const int64_t*)labels.data)[i], &part, NULL, NULL));
    assert_users(&part, 0, 1, &values[i]);
    cleave_result_release(&part);
  }
  cleave_bytes_release(&labels);
  cleave_collector_release(&collector);
}

int main(void) {
  assert(!sem_init(&slow.may_go_on, 0, 0) && !sem_init(&slow.released, 0, 0));
  a_slow_source_holds_up_neither_a_stop_nor_a_release(false);
  a_slow_source_holds_up_neither_a_stop_nor_a_release(true);
  a_piece_outlives_its_writer_and_its_rows_outlive_it();
  a_collector_moves_frames_and_is_never_short();
  pieces_and_collected_partitions_have_tuples();
}
