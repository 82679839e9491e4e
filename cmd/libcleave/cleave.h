// cleave splits Apache Arrow data into partitions, on a GPU or on the CPU. See docs/c.md.
//
// Any thread may call any function, and threads may share a partitioner or a result until it is released. A function
// that fails returns a code, describes it in *error unless that is NULL, and leaves its outputs alone. Releasing a
// struct that is zero, or has been released, does nothing.

#ifndef CLEAVE_H_
#define CLEAVE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Arrow's C Data, Stream and Device interfaces. arrow_abi.h defines them, if your Arrow library does not.
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowDeviceArray;
struct ArrowDeviceArrayStream;

typedef enum {
  CLEAVE_OK = 0,
  CLEAVE_ERR_ARGUMENT = 1,  // a missing pointer, an unknown option or an index out of range
  CLEAVE_ERR_SCHEME = 2,    // an invalid scheme, or a key column that the data lacks
  CLEAVE_ERR_TYPE = 3,      // a type that cannot be a key, or cannot be moved
  CLEAVE_ERR_DATA = 4,    // a malformed array, sample or packed batch, or a key or id that has no partition of its own
  CLEAVE_ERR_LIMIT = 5,   // too many partitions, rows or bytes
  CLEAVE_ERR_MEMORY = 6,  // out of host or GPU memory; the partitioner stays usable
  CLEAVE_ERR_DEVICE = 7,  // no usable GPU, or the GPU failed
  CLEAVE_ERR_STREAM = 8,  // the input stream failed
  CLEAVE_ERR_FORKED = 9,  // this process was forked after the library was loaded
  CLEAVE_ERR_INTERNAL = 10,  // a fault in cleave
  CLEAVE_ERR_STOPPED = 11,   // the call's cleave_until ended it
  CLEAVE_ERR_FILE = 12,      // a file or a folder cannot be read, written or used
  CLEAVE_ERR_FRAME = 13,     // a frame is cut, damaged or for another collector; this one goes on
  CLEAVE_ERR_SHUFFLE = 14    // a collector is incomplete, or a sender does not fit it
} cleave_code;

typedef struct {
  char message[1024];  // UTF-8
} cleave_error;

// Bytes that the library gives are followed by a zero, so text is also a C string. Release only those.
typedef struct {
  const char* data;
  size_t size;
} cleave_bytes;
void cleave_bytes_release(cleave_bytes* bytes);

// Rows to work on: a schema with an array or a device array, or else a stream. Each is a struct of its columns, and a
// column with no name goes by its position: "0", "1" and so on.
//
// A call moves the array or the stream, even if it fails, and only reads the schema.
typedef struct {
  const struct ArrowSchema* schema;
  struct ArrowArray* array;
  struct ArrowDeviceArray* device_array;
  struct ArrowArrayStream* stream;
  uint64_t first_row;  // for round-robin: how many rows came before these
} cleave_input;

// When a long call gives up. NULL, like zero, means never.
typedef struct {
  double seconds;
  bool (*stop)(void* context);  // is asked, on the calling thread, about 20 times a second
  void* context;
} cleave_until;

// ---- Schemes of terms: see docs/schemes.md

// Gives the JSON of the scheme that people type as "day(created), bucket(16, user_id), country".
cleave_code cleave_parse_terms(const char* text, cleave_bytes* scheme_json, cleave_error* error);
// Gives the JSON of the scheme of an Iceberg partition spec. That and the table's schema are as its metadata has them.
cleave_code cleave_parse_iceberg(const char* spec_json, const char* schema_json, cleave_bytes* scheme_json,
                                 cleave_error* error);

// ---- Partitioners

// Zero is the default for each.
typedef struct {
  const char* backend;  // "auto", which works where the data is; "cpu"; or "gpu"
  int32_t threads;      // the most that one call uses; all cores by default
  int32_t device;       // the GPU to which "gpu" sends host data
} cleave_options;

typedef struct {
  uintptr_t private_data;
} cleave_partitioner;

// Opens a partitioner for any data that has the scheme's key columns. Options may be NULL.
cleave_code cleave_open(const char* scheme_json, const cleave_options* options, cleave_partitioner* out,
                        cleave_error* error);
void cleave_close(cleave_partitioner* partitioner);

// ---- Results

// A result lives where its input did, and outlives the input and the partitioner.
typedef struct {
  int64_t rows;
  int64_t partitions;
  const int64_t* offsets;  // partition i has offsets[i + 1] - offsets[i] rows; NULL after cleave_route
  bool on_device;
  uintptr_t private_data;
} cleave_result;

// Gives a uint32 column: the partition of each row.
cleave_code cleave_route(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                         cleave_error* error);
// Gives the rows by partition, and within each in input order.
cleave_code cleave_partition(const cleave_partitioner* partitioner, const cleave_input* input, cleave_result* out,
                             cleave_error* error);
// Does the same by ids of the caller's own: one for each row, from 0 to partitions - 1. They are a plain array or
// stream of any integers, not a struct, and are moved as the input is. The result has no fingerprint. Options may be
// NULL.
cleave_code cleave_move(const cleave_input* input, const cleave_input* ids, int64_t partitions,
                        const cleave_options* options, cleave_result* out, cleave_error* error);
void cleave_result_release(cleave_result* result);

// Gives a partition's label, such as a time slot or a database's bucket. It means the same in every result.
#define CLEAVE_NULL_LABEL INT64_MIN
cleave_code cleave_label(const cleave_result* result, int64_t partition, int64_t* out, cleave_error* error);

// Gives the tuples of a result of cleave_route or cleave_partition: a table with a row for each of its partitions, and
// a named column for each term, which has the term's value or null. It is a result with one partition, on the host.
cleave_code cleave_tuples(const cleave_result* result, cleave_result* out, cleave_error* error);

// Gives a short text that sums up where the scheme puts keys of these types. Two results that have the same one put
// equal keys in the same partition, so they can be joined partition by partition; two that differ may not, even under
// one scheme. It is the same on every machine. Round-robin's is empty, which proves nothing.
cleave_code cleave_fingerprint(const cleave_result* result, cleave_bytes* out, cleave_error* error);

// These export one partition, or with CLEAVE_ALL the whole result, as ids always are. What they give outlives the
// result. On the host they copy rows only to make one array of a stream's chunks. docs/c.md says what a device adds.
#define CLEAVE_ALL (-1)
cleave_code cleave_export_schema(const cleave_result* result, struct ArrowSchema* out, cleave_error* error);
cleave_code cleave_export_array(const cleave_result* result, int64_t partition, struct ArrowArray* out,
                                cleave_error* error);
cleave_code cleave_export_device_array(const cleave_result* result, int64_t partition, struct ArrowDeviceArray* out,
                                       cleave_error* error);
cleave_code cleave_export_stream(const cleave_result* result, int64_t partition, struct ArrowArrayStream* out,
                                 cleave_error* error);

// Gives back now the host and GPU memory that is kept for reuse, as otherwise happens within a few seconds.
cleave_code cleave_trim(cleave_error* error);

// ---- Packed batches

// Rows as a transport wants them, with their schema: a small header on the host, and one body. See docs/packed.md.
typedef struct cleave_packed {
  const void* header;
  size_t header_size;
  const void* body;
  size_t body_size;
  bool on_device;  // the body, which is then aligned to 16 bytes
  int32_t device;
  uintptr_t stream;  // 0, or the CUstream on which the body is still being written
  // A call that moves the struct calls this on a copy of it, from any thread, when nothing uses the body any longer.
  // NULL means that the bytes are only lent, which will not do for a body that is to stay on a GPU.
  void (*release)(struct cleave_packed*);
  void* private_data;
} cleave_packed;
void cleave_packed_release(cleave_packed* packed);

// These copy rows, and only the bytes that those use, into a body that lives where they do. It outlives them.
cleave_code cleave_pack(const cleave_input* input, cleave_packed* out, cleave_error* error);
cleave_code cleave_export_packed(const cleave_result* result, int64_t partition, cleave_packed* out,
                                 cleave_error* error);
// Gives a copy whose body has gone from the host to a GPU, or from anywhere to CLEAVE_HOST. It only reads its input.
#define CLEAVE_HOST (-1)
cleave_code cleave_copy_packed(const cleave_packed* packed, int32_t device, cleave_packed* out, cleave_error* error);

// Checks packed batches of one schema, and gives their rows as a result with one partition. It moves them, even if it
// fails. A single body is not copied, if it has a release callback and is aligned to 16 bytes.
cleave_code cleave_unpack(cleave_packed* packed, size_t count, cleave_result* out, cleave_error* error);

// ---- Shuffles: see docs/c-shuffle.md

// Zero is the default for each. All the processes of a shuffle must agree on the last five.
typedef struct {
  int64_t budget;         // the bytes that one writer holds: 256 MiB
  int64_t target;         // the bytes of a piece: 1 MiB
  int64_t rank;           // of this process
  int64_t ranks;          // the least that fits the rank and the owners
  int64_t senders;        // as many as the ranks
  const int64_t* owners;  // the rank of each partition: its id modulo the ranks
  size_t owner_count;
  const char* name;  // which tells a shuffle from others of the same job
} cleave_stage_options;

// One shuffle, as one process sees it. It outlives its partitioner, and its writers and collectors outlive it.
typedef struct {
  uintptr_t private_data;
} cleave_stage;

// Options may be NULL. So may the schema, which is then that of the first input, as is the GPU.
cleave_code cleave_stage_open(const cleave_partitioner* partitioner, const struct ArrowSchema* schema,
                              const cleave_stage_options* options, cleave_stage* out, cleave_error* error);
// Gives the schema of its pieces. While it has none, out's release is NULL.
cleave_code cleave_stage_schema(const cleave_stage* stage, struct ArrowSchema* out, cleave_error* error);
cleave_code cleave_stage_fingerprint(const cleave_stage* stage, cleave_bytes* out, cleave_error* error);
// Tells whether two shuffles can be joined partition by partition: whether equal keys meet, and on one rank.
cleave_code cleave_stages_meet(const cleave_stage* left, const cleave_stage* right, bool* out, cleave_error* error);
void cleave_stage_release(cleave_stage* stage);

// Consecutive rows of one partition. A piece lives where its input did, and outlives its writer.
#define CLEAVE_NO_PARTITION (-1)
typedef struct {
  int64_t rows;
  int64_t label;
  int64_t partition;  // CLEAVE_NO_PARTITION for a slot or a value
  int64_t sender, owner;
  int64_t number;  // among the pieces that this writer has made for that owner
  bool on_device;
  uintptr_t private_data;
} cleave_piece;

// A piece, or the end of a stream, as it travels to a collector. On a byte stream the body simply follows the header.
typedef cleave_packed cleave_frame;

// Gives the rows as a result with one partition, without a copy.
cleave_code cleave_piece_rows(const cleave_piece* piece, cleave_result* out, cleave_error* error);
cleave_code cleave_piece_frame(const cleave_piece* piece, cleave_frame* out, cleave_error* error);
// Gives the one row of cleave_tuples for the piece's partition.
cleave_code cleave_piece_tuple(const cleave_piece* piece, cleave_result* out, cleave_error* error);
void cleave_piece_release(cleave_piece* piece);

// These are cleave_copy_packed and cleave_unpack for a frame.
cleave_code cleave_copy_frame(const cleave_frame* frame, int32_t device, cleave_frame* out, cleave_error* error);
cleave_code cleave_unpack_frame(cleave_frame* frame, cleave_result* out, cleave_error* error);

// One stream of rows through a stage. It works on a thread of its own, and pauses while pieces wait to be taken.
typedef struct {
  uintptr_t private_data;
} cleave_writer;

cleave_code cleave_writer_open(const cleave_stage* stage, cleave_writer* out, cleave_error* error);
// These four only queue a step, and return at once. The writer's thread reads and releases each input, and counts the
// rows itself. A flush makes pieces of all the rows that are held. Finishing does too, and ends the stream.
cleave_code cleave_writer_write(const cleave_writer* writer, const cleave_input* input, cleave_error* error);
cleave_code cleave_writer_write_device_stream(const cleave_writer* writer, struct ArrowDeviceArrayStream* stream,
                                              cleave_error* error);
cleave_code cleave_writer_flush(const cleave_writer* writer, cleave_error* error);
cleave_code cleave_writer_finish(const cleave_writer* writer, cleave_error* error);
// Waits for a piece. It gives one that is zero once every step has been taken and every piece given. If a step has
// failed, so does this, from then on. A call that is stopped loses nothing. One thread at a time may call it.
cleave_code cleave_writer_next(const cleave_writer* writer, cleave_piece* out, const cleave_until* until,
                               cleave_error* error);
// Once a finished writer has given every piece, these give the frame that tells a rank so, which every rank must get,
// and JSON that counts the rows, bytes and pieces of each partition, and the "ranks".
cleave_code cleave_writer_end(const cleave_writer* writer, int64_t rank, cleave_frame* out, cleave_error* error);
cleave_code cleave_writer_stats(const cleave_writer* writer, cleave_bytes* json, cleave_error* error);
// Frees what the writer holds, and makes the calls of other threads fail. Releasing it does that too. Neither waits
// more than 0.2 s for an input stream that is being read, which is then released when its callback returns.
void cleave_writer_abort(const cleave_writer* writer);
void cleave_writer_release(cleave_writer* writer);

// Zero is the default for each.
typedef struct {
  int64_t budget;         // the bytes that stay in host memory, of which the rest go to a file: the stage's budget
  const char* temp_dir;   // for that file
  bool on_device;         // whether partitions are given on the GPU
  int64_t device_budget;  // the bytes of frames that then stay there: as many as the budget
} cleave_collector_options;

// Takes the frames of all senders for the stage's rank, in any order and on any threads. A repeat counts once.
typedef struct {
  uintptr_t private_data;
} cleave_collector;

// Reads at least one byte and at most size, and returns how many. It returns 0 at the end, and -1 if it fails.
typedef ptrdiff_t (*cleave_read)(void* context, void* buffer, size_t size);

// The stage must have its schema. Options may be NULL.
cleave_code cleave_collector_open(const cleave_stage* stage, const cleave_collector_options* options,
                                  cleave_collector* out, cleave_error* error);
// Moves a frame, even if it fails.
cleave_code cleave_collector_add(const cleave_collector* collector, cleave_frame* frame, const cleave_until* until,
                                 cleave_error* error);
// Reads frames, on the calling thread, until their bytes end.
cleave_code cleave_collector_receive(const cleave_collector* collector, cleave_read read, void* context,
                                     cleave_error* error);
// Waits until every sender's frames have come. If it is stopped, the message says what is missing.
cleave_code cleave_collector_wait(const cleave_collector* collector, const cleave_until* until, cleave_error* error);
// Gives an int64_t for each partition that this rank owns. Like the calls that read, it fails until the wait is over.
cleave_code cleave_collector_labels(const cleave_collector* collector, cleave_bytes* out, cleave_error* error);
// Is cleave_tuples, with a row for each of those labels. By value, it reads the first batch of each partition.
cleave_code cleave_collector_tuples(const cleave_collector* collector, cleave_result* out, const cleave_until* until,
                                    cleave_error* error);
// Gives a partition's rows, by sender and then in input order, as a result with one partition. It is outside the
// budget.
cleave_code cleave_collector_read(const cleave_collector* collector, int64_t label, cleave_result* out,
                                  const cleave_until* until, cleave_error* error);
// Gives JSON that counts the rows, pieces and repeats so far, and the bytes that were downloaded and spilled.
cleave_code cleave_collector_stats(const cleave_collector* collector, cleave_bytes* json, cleave_error* error);
// Frees what the collector holds, and makes the calls of other threads fail. Releasing it does that too.
void cleave_collector_abort(const cleave_collector* collector);
void cleave_collector_release(cleave_collector* collector);

// Goes through what cleave_collector_read would give, a batch at a time. After the last, the result is zero.
typedef struct {
  uintptr_t private_data;
} cleave_cursor;

cleave_code cleave_cursor_open(const cleave_collector* collector, int64_t label, cleave_cursor* out,
                               cleave_error* error);
cleave_code cleave_cursor_next(const cleave_cursor* cursor, cleave_result* out, const cleave_until* until,
                               cleave_error* error);
void cleave_cursor_release(cleave_cursor* cursor);

// ---- Range schemes

typedef enum { CLEAVE_NULLS_SMALLEST = 0, CLEAVE_NULLS_FIRST = 1, CLEAVE_NULLS_LAST = 2 } cleave_nulls;

typedef struct {
  const char* column;
  bool descending;
  cleave_nulls nulls;
} cleave_sort_key;

// Gives the JSON of a range scheme. The boundaries have a column for each key, in key order.
cleave_code cleave_range(const cleave_sort_key* keys, size_t key_count, const cleave_input* boundaries,
                         cleave_bytes* scheme_json, cleave_error* error);

// Gives a sample of bounded size, which can be stored or sent. Each worker should have a seed of its own.
cleave_code cleave_sample(const cleave_sort_key* keys, size_t key_count, int64_t partitions, uint64_t seed,
                          const cleave_input* input, cleave_bytes* sample, cleave_error* error);
// Gives the sample of all that the samples have seen. They must agree in their keys and partition count.
cleave_code cleave_merge_samples(const cleave_bytes* samples, size_t count, cleave_bytes* merged, cleave_error* error);
// Gives the JSON of the range scheme that cuts the sampled rows most evenly. Unless heavy_keys is NULL, it gets a line
// for each key that has more rows than an even partition would.
cleave_code cleave_sample_range(const cleave_bytes* sample, cleave_bytes* scheme_json, cleave_bytes* heavy_keys,
                                cleave_error* error);
// Gives the keys of any sample that have more rows than an even partition would, heaviest first, as a result with one
// partition. Its columns are "key", a struct of the key columns' plain values, which is null if the sample kept only
// the start of a long one; "text", which spells it for people; "rows", an estimate; and "share", of all the rows.
cleave_code cleave_sample_heavy_keys(const cleave_bytes* sample, cleave_result* out, cleave_error* error);

// ---- Hot keys: see docs/hot-keys.md

// Gives a sample in which to find the hot keys of a hash scheme. It merges as any other does.
cleave_code cleave_sample_hash(const char* hash_json, uint64_t seed, const cleave_input* input, cleave_bytes* sample,
                               cleave_error* error);

// A skew is the rows of the largest partition over the mean.
typedef struct {
  double plain_skew, spread_skew;
  bool pays;  // if not, use the hash alone
} cleave_forecast;

// Gives the JSON of the scheme that spreads the hot keys of such a sample, and unless forecast is NULL what to expect.
cleave_code cleave_sample_spread(const cleave_bytes* sample, cleave_bytes* spread_json, cleave_forecast* forecast,
                                 cleave_error* error);
// Gives the JSON of the scheme for the right side of a join whose left side is spread. The join is "inner", "left",
// "semi" or "anti": replication would make any other wrong. The keys are the right side's names, or none if they agree.
cleave_code cleave_counterpart(const char* spread_json, const char* join, const char* const* keys, size_t key_count,
                               cleave_bytes* replicate_json, cleave_error* error);
// Neither scheme has a fingerprint. This tells instead whether two results can be joined partition by partition:
// whether one is spread and the other its counterpart, over keys that are hashed alike.
cleave_code cleave_complements(const cleave_result* left, const cleave_result* right, bool* out, cleave_error* error);

// ---- Files

// What `cleave split` takes: see docs/commands.md. Zero is the default for all but the paths and the scheme.
typedef struct {
  const char* const* inputs;
  size_t input_count;
  const char* out;

  // The scheme is exactly one of these three.
  const char* scheme_json;
  const char* scheme_path;  // a scheme file, or an earlier split
  struct {                  // a range, for which the input is sampled
    const cleave_sort_key* keys;
    size_t key_count;
    int64_t partitions;
    uint64_t seed;
  } sampled;

  const char* format;
  const char* compression;
  int64_t memory;  // in bytes
  bool overwrite;
  const char* const* columns;  // none for all
  size_t column_count;
  int64_t max_file_size;  // in bytes
  const char* layout;
  int64_t max_folders;
} cleave_split_job;

// Writes a folder with a file for each partition. If it fails or is stopped, the folder is as it was. The summary is
// the command's JSON, with two more lists of notes: "heavy_keys" and "conversions". Options may be NULL.
cleave_code cleave_split(const cleave_split_job* job, const cleave_options* options, cleave_bytes* summary_json,
                         const cleave_until* until, cleave_error* error);
// Checks such a folder, and gives the JSON of `cleave verify`. The split is sound if that lists no "problems": a code
// means that the call could not tell.
cleave_code cleave_verify(const char* folder, const cleave_options* options, cleave_bytes* verdict_json,
                          const cleave_until* until, cleave_error* error);

#ifdef __cplusplus
}
#endif

#endif  // CLEAVE_H_
