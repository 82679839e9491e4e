// Shuffles rows between two ranks. In a real job each is a process, and the files are connections.
//
//   make libcleave
//   cc -I build/lib cmd/libcleave/example/shuffle.c -L build/lib -lcleave -Wl,-rpath,build/lib && ./a.out

#include <inttypes.h>

#include "check.h"
#include "users.h"

enum { RANKS = 2, BATCHES = 2 };

static void transmit(cleave_frame* frame, FILE* file) {
  fwrite(frame->header, 1, frame->header_size, file);
  if (frame->body_size > 0) fwrite(frame->body, 1, frame->body_size, file);
  cleave_packed_release(frame);
}

static void send_rows(const cleave_stage* stage, int rank, FILE* files[RANKS]) {
  cleave_frame frame;
  cleave_writer writer;
  check(cleave_writer_open(stage, &writer, &error));
  for (int batch = 0; batch <= BATCHES; batch++) {
    if (batch < BATCHES) {
      struct ArrowArray rows = make_users(100 * rank + 3 * batch, 3);
      check(cleave_writer_write(&writer, &(cleave_input){.schema = &users_schema, .array = &rows}, &error));
    } else {
      check(cleave_writer_finish(&writer, &error));
    }
    cleave_piece piece;
    while (check(cleave_writer_next(&writer, &piece, NULL, &error)), piece.rows > 0) {
      check(cleave_piece_frame(&piece, &frame, &error));
      transmit(&frame, files[piece.owner]);
      cleave_piece_release(&piece);
    }
  }
  for (int owner = 0; owner < RANKS; owner++) {
    check(cleave_writer_end(&writer, owner, &frame, &error));
    transmit(&frame, files[owner]);
  }
  cleave_writer_release(&writer);
}

static ptrdiff_t read_file(void* file, void* buffer, size_t size) {
  const size_t count = fread(buffer, 1, size, file);
  return ferror(file) ? -1 : (ptrdiff_t)count;
}

static void show(int64_t label, const cleave_result* result) {
  struct ArrowArray rows;
  check(cleave_export_array(result, CLEAVE_ALL, &rows, &error));
  printf("partition %" PRId64 ":", label);
  for (int64_t row = 0; row < rows.length; row++) printf(" %" PRId64, user_at(&rows, row));
  printf("\n");
  rows.release(&rows);
}

static void collect_rows(const cleave_stage* stage, FILE* file) {
  cleave_collector collector;
  check(cleave_collector_open(stage, NULL, &collector, &error));
  check(cleave_collector_receive(&collector, read_file, file, &error));
  check(cleave_collector_wait(&collector, &(cleave_until){.seconds = 60}, &error));

  cleave_bytes owned;
  check(cleave_collector_labels(&collector, &owned, &error));
  for (size_t i = 0; i < owned.size / sizeof(int64_t); i++) {
    const int64_t label = ((const int64_t*)owned.data)[i];
    cleave_result rows;
    check(cleave_collector_read(&collector, label, &rows, NULL, &error));
    show(label, &rows);
    cleave_result_release(&rows);
  }
  cleave_bytes_release(&owned);
  cleave_collector_release(&collector);
}

int main(void) {
  cleave_partitioner partitioner;
  check(cleave_open("{\"version\": 1, \"kind\": \"round-robin\", \"partitions\": 3}", NULL, &partitioner, &error));
  cleave_stage stages[RANKS];
  FILE* files[RANKS] = {tmpfile(), tmpfile()};
  for (int rank = 0; rank < RANKS; rank++) {
    const cleave_stage_options options = {.rank = rank, .ranks = RANKS};
    check(cleave_stage_open(&partitioner, &users_schema, &options, &stages[rank], &error));
    send_rows(&stages[rank], rank, files);
  }
  for (int rank = 0; rank < RANKS; rank++) {
    printf("rank %d\n", rank);
    rewind(files[rank]);
    collect_rows(&stages[rank], files[rank]);
    cleave_stage_release(&stages[rank]);
    fclose(files[rank]);
  }
  cleave_close(&partitioner);
}
