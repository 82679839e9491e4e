// A device stream in the guise of a plain one. Go reads every stream into the array within a device array, so it finds
// the device too. Nothing else may read it.

#include "bridge.h"

static struct ArrowDeviceArrayStream* within(struct ArrowArrayStream* self) { return self->private_data; }

static int get_schema(struct ArrowArrayStream* self, struct ArrowSchema* out) {
  return within(self)->get_schema(within(self), out);
}

static int get_next(struct ArrowArrayStream* self, struct ArrowArray* out) {
  return within(self)->get_next(within(self), (struct ArrowDeviceArray*)out);
}

static const char* get_last_error(struct ArrowArrayStream* self) { return within(self)->get_last_error(within(self)); }

static void release(struct ArrowArrayStream* self) {
  within(self)->release(within(self));
  free(self->private_data);
  self->release = NULL;
}

bool cleave_python_adapt_stream(struct ArrowDeviceArrayStream* stream, struct ArrowArrayStream* out) {
  *out = (struct ArrowArrayStream){0};
  if (!stream->release) return true;
  struct ArrowDeviceArrayStream* moved = malloc(sizeof *moved);
  if (!moved) {
    stream->release(stream);
    return false;
  }
  *moved = *stream;
  stream->release = NULL;
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, moved};
  return true;
}
