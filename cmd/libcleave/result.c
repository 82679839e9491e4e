// Results and their exports. On the host a partition is a slice of each segment, which is cut here with no call into
// Go.

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "_cgo_export.h"

// A moved chunk of the input, and where each partition starts in it.
typedef struct {
  shared* rows;
  int32_t* offsets;
} segment;

// One allocation holds this, its segments, its offsets and then each segment's.
struct contents {
  atomic_long references;  // the result's, and each stream's
  uintptr_t result;        // in Go
  shared* schema;
  int64_t partitions;
  int64_t* offsets;  // NULL for ids
  int64_t segment_count;
  segment segments[];
};

contents* new_contents(shared* schema, int64_t partitions, int64_t segments, bool is_ids) {
  const size_t offset_bytes = is_ids ? 0 : (partitions + 1) * (sizeof(int64_t) + segments * sizeof(int32_t));
  contents* c = schema ? calloc(1, sizeof *c + segments * sizeof(segment) + offset_bytes) : NULL;
  if (!c) {
    shared_release(schema);
    return NULL;
  }
  *c = (contents){.references = 1, .schema = schema, .partitions = partitions};
  if (!is_ids) c->offsets = (int64_t*)(c->segments + segments);
  return c;
}

void add_segment(contents* c, shared* rows, const int32_t* offsets) {
  const int64_t k = c->segment_count++, n = c->partitions + 1;
  c->segments[k].rows = rows;
  if (!offsets) return;
  c->segments[k].offsets = memcpy((int32_t*)(c->offsets + n) + k * n, offsets, n * sizeof *offsets);
  for (int64_t i = 0; i < n; i++) c->offsets[i] += offsets[i] - offsets[0];
}

void release_contents(contents* c) {
  if (!c || --c->references > 0) return;
  for (int64_t k = 0; k < c->segment_count; k++) shared_release(c->segments[k].rows);
  shared_release(c->schema);
  free(c);
}

void give_result(cleave_result* out, contents* c, uintptr_t result, int64_t rows, bool on_device) {
  c->result = result;
  *out = (cleave_result){rows, c->partitions, c->offsets, on_device, (uintptr_t)c};
}

static contents* contents_of(const cleave_result* result) { return (contents*)result->private_data; }

void cleave_result_release(cleave_result* result) {
  if (!result) return;
  if (result->private_data && !forked) cleaveRelease(contents_of(result)->result);
  release_contents(contents_of(result));
  *result = (cleave_result){0};
}

static cleave_code no_memory(cleave_error* error) { return fail(error, CLEAVE_ERR_MEMORY, "out of memory"); }

#define INVALID(...) fail(error, CLEAVE_ERR_ARGUMENT, "invalid argument: " __VA_ARGS__)

static cleave_code check_result(const cleave_result* result, const void* out, cleave_error* error) {
  if (forked) return refuse(error);
  if (!result) return INVALID("the result is NULL");
  if (!result->private_data) return INVALID("the result has been released, or was never filled in");
  return out ? CLEAVE_OK : INVALID("out is NULL");
}

static cleave_code check_index(const cleave_result* result, long long partition, cleave_error* error) {
  const long long partitions = contents_of(result)->partitions;
  if (partition >= 0 && partition < partitions) return CLEAVE_OK;
  return INVALID("there is no partition %lld among %lld", partition, partitions);
}

static cleave_code check_export(const cleave_result* result, int64_t partition, const void* out, cleave_error* error) {
  const cleave_code code = check_result(result, out, error);
  if (code || partition == CLEAVE_ALL) return code;
  return result->offsets ? check_index(result, partition, error) : INVALID("ids are exported whole, with CLEAVE_ALL");
}

cleave_code cleave_label(const cleave_result* result, int64_t partition, int64_t* out, cleave_error* error) {
  cleave_code code = check_result(result, out, error);
  if (!code) code = check_index(result, partition, error);
  return code ? code : cleaveLabel(contents_of(result)->result, partition, out, error);
}

cleave_code cleave_tuples(const cleave_result* result, cleave_result* out, cleave_error* error) {
  const cleave_code code = check_result(result, out, error);
  return code ? code : cleaveTuples(contents_of(result)->result, out, error);
}

cleave_code cleave_fingerprint(const cleave_result* result, cleave_bytes* out, cleave_error* error) {
  const cleave_code code = check_result(result, out, error);
  return code ? code : cleaveFingerprint(contents_of(result)->result, out, error);
}

cleave_code cleave_complements(const cleave_result* left, const cleave_result* right, bool* out, cleave_error* error) {
  cleave_code code = check_result(left, out, error);
  if (!code) code = check_result(right, out, error);
  return code ? code : cleaveComplements(contents_of(left)->result, contents_of(right)->result, out, error);
}

cleave_code cleave_export_schema(const cleave_result* result, struct ArrowSchema* out, cleave_error* error) {
  const cleave_code code = check_result(result, out, error);
  if (code) return code;
  return copy_schema(contents_of(result)->schema, out) ? CLEAVE_OK : no_memory(error);
}

// Some rows of a segment.
typedef struct {
  shared* of;
  int64_t from, rows;
} slice;

// Goes through the slices that make up one partition, or all.
typedef struct {
  const contents* of;
  bool whole_segments;
  int64_t next, end;  // each is a partition times the number of segments, plus a segment
} cursor;

static cursor cursor_at(const contents* c, int64_t partition) {
  const int64_t n = c->segment_count;
  if (partition != CLEAVE_ALL) return (cursor){c, false, partition * n, (partition + 1) * n};
  const bool in_order = n == 1 || !c->segments[0].offsets;
  return (cursor){c, in_order, 0, in_order ? n : c->partitions * n};
}

// Finds the next slice that has rows, unless there is none.
static bool advance(cursor* at, slice* found) {
  while (at->next < at->end) {
    const lldiv_t place = lldiv(at->next++, at->of->segment_count);
    const segment* s = &at->of->segments[place.rem];
    const int64_t from = at->whole_segments ? 0 : s->offsets[place.quot];
    const int64_t to = at->whole_segments ? shared_rows(s->rows) : s->offsets[place.quot + 1];
    if (from == to) continue;
    *found = (slice){s->rows, from, to - from};
    return true;
  }
  return false;
}

static cleave_code export_slice(const contents* c, slice s, struct ArrowArray* out, cleave_error* error) {
  return slice_array(s.of, c->schema, s.from, s.rows, out) ? CLEAVE_OK : no_memory(error);
}

// Has Go join, download or pack a partition. The array is then shared as a segment is, so that releasing an export of
// it needs no Go, which a forked child lacks.
static cleave_code gather(const contents* c, int64_t partition, bool to_host, struct ArrowDeviceArray* out,
                          shared** rows, cleave_error* error) {
  const cleave_code code = cleaveGather(c->result, partition, to_host, out, error);
  if (code) return code;
  *rows = share_array(&out->array);
  return *rows ? CLEAVE_OK : no_memory(error);
}

// Exports a partition as one array: a slice if it lies in one segment, and otherwise what Go gathers.
static cleave_code export_joined(const cleave_result* result, int64_t partition, bool to_host,
                                 struct ArrowDeviceArray* out, cleave_error* error) {
  const contents* c = contents_of(result);
  if (!result->on_device) {
    cursor at = cursor_at(c, partition);
    slice only = {c->segments[0].rows, 0, 0}, another;
    if (!advance(&at, &only) || !advance(&at, &another)) {
      *out = (struct ArrowDeviceArray){.device_id = -1, .device_type = ARROW_DEVICE_CPU};
      return export_slice(c, only, &out->array, error);
    }
  }
  shared* rows = NULL;
  cleave_code code = gather(c, partition, to_host, out, &rows, error);
  if (!code) code = export_slice(c, (slice){rows, 0, shared_rows(rows)}, &out->array, error);
  shared_release(rows);
  return code;
}

cleave_code cleave_export_array(const cleave_result* result, int64_t partition, struct ArrowArray* out,
                                cleave_error* error) {
  struct ArrowDeviceArray made;
  cleave_code code = check_export(result, partition, out, error);
  if (!code) code = export_joined(result, partition, true, &made, error);
  if (!code) *out = made.array;
  return code;
}

cleave_code cleave_export_device_array(const cleave_result* result, int64_t partition, struct ArrowDeviceArray* out,
                                       cleave_error* error) {
  struct ArrowDeviceArray made;
  cleave_code code = check_export(result, partition, out, error);
  if (!code) code = export_joined(result, partition, false, &made, error);
  if (!code) *out = made;
  return code;
}

cleave_code cleave_export_packed(const cleave_result* result, int64_t partition, cleave_packed* out,
                                 cleave_error* error) {
  const cleave_code code = check_export(result, partition, out, error);
  return code ? code : cleaveExportPacked(contents_of(result)->result, partition, out, error);
}

// The private data of an exported stream. Its callbacks can fail only for want of memory, or in a forked child.
static cursor* cursor_of(struct ArrowArrayStream* stream) { return stream->private_data; }

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  if (forked) return EIO;
  return copy_schema(cursor_of(stream)->of->schema, out) ? 0 : ENOMEM;
}

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  slice next;
  if (forked) return EIO;
  cursor at = *cursor_of(stream);  // a copy, so that a reader that tries again after a failure loses no rows
  if (!advance(&at, &next)) {
    *out = (struct ArrowArray){0};
  } else if (export_slice(at.of, next, out, NULL)) {
    return ENOMEM;
  }
  *cursor_of(stream) = at;
  return 0;
}

static const char* get_last_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return forked ? fork_message : "out of memory";
}

static void release_stream(struct ArrowArrayStream* stream) {
  release_contents((contents*)cursor_of(stream)->of);
  free(stream->private_data);
  stream->release = NULL;
}

// Makes a stream that holds a reference of its own to the contents.
static cleave_code open_stream(contents* c, int64_t partition, struct ArrowArrayStream* out, cleave_error* error) {
  cursor* at = malloc(sizeof *at);
  if (!at) return no_memory(error);
  c->references++;
  *at = cursor_at(c, partition);
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, at};
  return CLEAVE_OK;
}

cleave_code cleave_export_stream(const cleave_result* result, int64_t partition, struct ArrowArrayStream* out,
                                 cleave_error* error) {
  cleave_code code = check_export(result, partition, out, error);
  if (code) return code;
  contents* c = contents_of(result);
  if (!result->on_device) return open_stream(c, partition, out, error);

  // The download becomes the one segment of contents that only the stream holds.
  contents* downloaded = new_contents(shared_retain(c->schema), 1, 1, true);
  if (!downloaded) return no_memory(error);
  shared* rows = NULL;
  code = gather(c, partition, true, &(struct ArrowDeviceArray){0}, &rows, error);
  add_segment(downloaded, rows, NULL);
  if (!code) code = open_stream(downloaded, CLEAVE_ALL, out, error);
  release_contents(downloaded);
  return code;
}

int64_t cleave_python_segment_count(const cleave_result* result) { return contents_of(result)->segment_count; }

const int32_t* cleave_python_segment(const cleave_result* result, int64_t k, struct ArrowArray* out) {
  const contents* c = contents_of(result);
  const segment* s = &c->segments[k];
  return slice_array(s->rows, c->schema, 0, shared_rows(s->rows), out) ? s->offsets : NULL;
}
