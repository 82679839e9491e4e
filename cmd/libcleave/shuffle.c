// The functions of cleave.h for a shuffle, nearly all of which only enter Go.

#include "_cgo_export.h"

// Go's prototypes have no const, hence the casts to void*.

cleave_code cleave_stage_open(const cleave_partitioner* partitioner, const struct ArrowSchema* schema,
                              const cleave_stage_options* options, cleave_stage* out, cleave_error* error) {
  return ENTER(cleaveStageOpen, (void*)partitioner, (void*)schema, (void*)options, out);
}

cleave_code cleave_stage_schema(const cleave_stage* stage, struct ArrowSchema* out, cleave_error* error) {
  return ENTER(cleaveStageSchema, (void*)stage, out);
}

cleave_code cleave_stage_fingerprint(const cleave_stage* stage, cleave_bytes* out, cleave_error* error) {
  return ENTER(cleaveStageFingerprint, (void*)stage, out);
}

cleave_code cleave_stages_meet(const cleave_stage* left, const cleave_stage* right, bool* out, cleave_error* error) {
  return ENTER(cleaveStagesMeet, (void*)left, (void*)right, out);
}

DEFINE_RELEASE(cleave_stage_release, cleave_stage)

cleave_code cleave_writer_open(const cleave_stage* stage, cleave_writer* out, cleave_error* error) {
  return ENTER(cleaveWriterOpen, (void*)stage, out);
}

// Takes an input whose stream, if it has one, is from this kind of device.
cleave_code cleave_python_write(const cleave_writer* writer, const cleave_input* input, ArrowDeviceType from,
                                cleave_error* error) {
  return ENTER(cleaveWriterWrite, (void*)writer, (void*)input, from != ARROW_DEVICE_CPU);
}

cleave_code cleave_writer_write(const cleave_writer* writer, const cleave_input* input, cleave_error* error) {
  return cleave_python_write(writer, input, ARROW_DEVICE_CPU, error);
}

cleave_code cleave_writer_write_device_stream(const cleave_writer* writer, struct ArrowDeviceArrayStream* stream,
                                              cleave_error* error) {
  struct ArrowArrayStream adapted;
  if (forked) return refuse(error);
  if (!stream) return fail(error, CLEAVE_ERR_ARGUMENT, "invalid argument: the stream is NULL");
  if (!cleave_python_adapt_stream(stream, &adapted)) return fail(error, CLEAVE_ERR_MEMORY, "out of memory");
  return cleave_python_write(writer, &(cleave_input){.stream = &adapted}, stream->device_type, error);
}

cleave_code cleave_writer_flush(const cleave_writer* writer, cleave_error* error) {
  return ENTER(cleaveWriterFlush, (void*)writer);
}

cleave_code cleave_writer_finish(const cleave_writer* writer, cleave_error* error) {
  return ENTER(cleaveWriterFinish, (void*)writer);
}

cleave_code cleave_python_await_piece(const cleave_writer* writer, const cleave_until* until, cleave_error* error) {
  return ENTER(cleaveWriterAwait, (void*)writer, (void*)until);
}

cleave_code take_piece(const cleave_writer* writer, cleave_piece* out, cleave_error* error) {
  return ENTER(cleaveWriterTake, (void*)writer, out);
}

cleave_code cleave_writer_next(const cleave_writer* writer, cleave_piece* out, const cleave_until* until,
                               cleave_error* error) {
  if (!out) return fail(error, CLEAVE_ERR_ARGUMENT, "invalid argument: out is NULL");
  const cleave_code code = cleave_python_await_piece(writer, until, error);
  return code ? code : take_piece(writer, out, error);
}

cleave_code cleave_writer_end(const cleave_writer* writer, int64_t rank, cleave_frame* out, cleave_error* error) {
  return ENTER(cleaveWriterEnd, (void*)writer, rank, out);
}

cleave_code cleave_writer_stats(const cleave_writer* writer, cleave_bytes* json, cleave_error* error) {
  return ENTER(cleaveWriterStats, (void*)writer, json);
}

void cleave_writer_abort(const cleave_writer* writer) {
  if (writer && !forked) cleaveWriterAbort(writer->private_data);
}

DEFINE_RELEASE(cleave_writer_release, cleave_writer)

cleave_code cleave_piece_rows(const cleave_piece* piece, cleave_result* out, cleave_error* error) {
  return ENTER(cleavePieceRows, (void*)piece, out);
}

cleave_code cleave_piece_frame(const cleave_piece* piece, cleave_frame* out, cleave_error* error) {
  return ENTER(cleavePieceFrame, (void*)piece, out);
}

cleave_code cleave_piece_tuple(const cleave_piece* piece, cleave_result* out, cleave_error* error) {
  return ENTER(cleavePieceTuple, (void*)piece, out);
}

DEFINE_RELEASE(cleave_piece_release, cleave_piece)

cleave_code cleave_copy_frame(const cleave_frame* frame, int32_t device, cleave_frame* out, cleave_error* error) {
  return ENTER(cleaveCopyFrame, (void*)frame, device, out);
}

cleave_code cleave_unpack_frame(cleave_frame* frame, cleave_result* out, cleave_error* error) {
  return ENTER(cleaveUnpackFrame, frame, out);
}

cleave_code cleave_collector_open(const cleave_stage* stage, const cleave_collector_options* options,
                                  cleave_collector* out, cleave_error* error) {
  return ENTER(cleaveCollectorOpen, (void*)stage, (void*)options, out);
}

cleave_code cleave_collector_add(const cleave_collector* collector, cleave_frame* frame, const cleave_until* until,
                                 cleave_error* error) {
  return ENTER(cleaveCollectorAdd, (void*)collector, frame, (void*)until);
}

cleave_code cleave_collector_receive(const cleave_collector* collector, cleave_read read, void* context,
                                     cleave_error* error) {
  return ENTER(cleaveCollectorReceive, (void*)collector, read, (uintptr_t)context);
}

cleave_code cleave_collector_wait(const cleave_collector* collector, const cleave_until* until, cleave_error* error) {
  return ENTER(cleaveCollectorWait, (void*)collector, (void*)until);
}

cleave_code cleave_collector_labels(const cleave_collector* collector, cleave_bytes* out, cleave_error* error) {
  return ENTER(cleaveCollectorLabels, (void*)collector, out);
}

cleave_code cleave_collector_tuples(const cleave_collector* collector, cleave_result* out, const cleave_until* until,
                                    cleave_error* error) {
  return ENTER(cleaveCollectorTuples, (void*)collector, out, (void*)until);
}

cleave_code cleave_collector_read(const cleave_collector* collector, int64_t label, cleave_result* out,
                                  const cleave_until* until, cleave_error* error) {
  return ENTER(cleaveCollectorRead, (void*)collector, label, out, (void*)until);
}

cleave_code cleave_collector_stats(const cleave_collector* collector, cleave_bytes* json, cleave_error* error) {
  return ENTER(cleaveCollectorStats, (void*)collector, json);
}

void cleave_collector_abort(const cleave_collector* collector) {
  if (collector && !forked) cleaveCollectorAbort(collector->private_data);
}

DEFINE_RELEASE(cleave_collector_release, cleave_collector)

cleave_code cleave_cursor_open(const cleave_collector* collector, int64_t label, cleave_cursor* out,
                               cleave_error* error) {
  return ENTER(cleaveCursorOpen, (void*)collector, label, out);
}

cleave_code cleave_cursor_next(const cleave_cursor* cursor, cleave_result* out, const cleave_until* until,
                               cleave_error* error) {
  return ENTER(cleaveCursorNext, (void*)cursor, out, (void*)until);
}

DEFINE_RELEASE(cleave_cursor_release, cleave_cursor)
