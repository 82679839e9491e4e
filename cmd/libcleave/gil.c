// Wraps the input of a call from Python, so that its release callbacks run with the GIL. This is no part of cleave.h.
//
// A capsule's destructor holds the GIL, so some producers, pylibcudf among them, use the interpreter in a release
// callback without taking it. The library releases its input during a call that has let go of the GIL or, if the result
// shares its buffers, later and on any thread.

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "bridge.h"

__attribute__((weak)) int Py_IsInitialized(void);
__attribute__((weak)) int PyGILState_Ensure(void);
__attribute__((weak)) void PyGILState_Release(int state);
__attribute__((weak)) void Py_IncRef(void* object);
__attribute__((weak)) void Py_DecRef(void* object);

// A struct as its producer gave it, or the Python object that owns a packed body.
typedef struct original {
  enum { SCHEMA, ARRAY, STREAM, OBJECT } kind;
  union {
    struct ArrowSchema schema;
    struct ArrowArray array;
    struct ArrowArrayStream stream;
    void* object;
  };
  bool being_read, bounded;  // a stream
  void* on_exit[8];          // a stream's cleanup record, which must not be on a stack
  struct original* next_due;
} original;

// Beside a busy Python thread, taking the GIL costs milliseconds. So a thread that is reading a stream lets releases
// pile up. It takes the GIL again only after PATIENCE times as long as it last waited for it, or if the stream is to be
// read in bounded memory, for MOST_DUE rows.
enum { PATIENCE = 20, MOST_DUE = 1 << 16 };

static _Thread_local struct {
  int streams;  // that it is reading
  bool bounded;
  original* due;
  int64_t rows_due;
  int64_t not_before;
} thread;

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void release(original* o) {
  o->next_due = thread.due;
  thread.due = o;
  if (o->kind == ARRAY) thread.rows_due += o->array.length;
  const int64_t asked = nanoseconds();
  const bool may_wait = thread.streams && asked < thread.not_before && !(thread.bounded && thread.rows_due >= MOST_DUE);
  // Once Python is shutting down, it would end a thread that asked for the GIL. The memory goes with the process.
  if (may_wait || !Py_IsInitialized()) return;

  const int state = PyGILState_Ensure();
  thread.not_before = asked + PATIENCE * (nanoseconds() - asked);
  thread.rows_due = 0;
  while (thread.due) {
    o = thread.due;
    thread.due = o->next_due;
    if (o->kind == SCHEMA) o->schema.release(&o->schema);
    if (o->kind == ARRAY) o->array.release(&o->array);
    if (o->kind == STREAM) o->stream.release(&o->stream);
    if (o->kind == OBJECT) Py_DecRef(o->object);
    free(o);
  }
  PyGILState_Release(state);
}

// Defines a function that takes over the release of a struct, if it has one. It returns false if it has no memory.
#define DEFINE_INTERCEPT(member, KIND, Type)          \
  static void release_##member(struct Type* self) {   \
    original* o = self->private_data;                 \
    self->release = NULL;                             \
    thread.streams -= o->being_read;                  \
    release(o);                                       \
  }                                                   \
  static bool intercept_##member(struct Type* self) { \
    if (!self || !self->release) return true;         \
    original* o = malloc(sizeof *o);                  \
    if (!o) return false;                             \
    *o = (original){.kind = KIND, .member = *self};   \
    self->release = release_##member;                 \
    self->private_data = o;                           \
    return true;                                      \
  }

DEFINE_INTERCEPT(schema, SCHEMA, ArrowSchema)
DEFINE_INTERCEPT(array, ARRAY, ArrowArray)
DEFINE_INTERCEPT(stream, STREAM, ArrowArrayStream)

// A stream is read without the GIL, as pyarrow reads one: its producer may be waiting for threads that need it.
static struct ArrowArrayStream* read_from(struct ArrowArrayStream* self) {
  original* o = self->private_data;
  thread.streams += !o->being_read;
  thread.bounded = o->bounded;
  o->being_read = true;
  return &o->stream;
}

static int get_schema(struct ArrowArrayStream* self, struct ArrowSchema* out) {
  const int code = stream_schema(read_from(self), out);
  if (code) return code;
  return intercept_schema(out) ? 0 : ENOMEM;
}

// A source may still be waiting when Python shuts down. If it then asks for the GIL, Python before 3.14 ends its
// thread, and the unwinding crashes in pyarrow's destructors. So the thread sleeps instead, as in later Pythons. This
// form of pthread_cleanup_push lets the record lie outside the stack, and its handler then runs before any destructor.
void _pthread_cleanup_push(void* record, void (*handler)(void*), void* argument);
void _pthread_cleanup_pop(void* record, int execute);

static void sleep_through_shutdown(void* unused) {
  (void)unused;
  while (!Py_IsInitialized()) pause();
}

static int get_next(struct ArrowArrayStream* self, struct ArrowArray* out) {
  void* record = ((original*)self->private_data)->on_exit;
  _pthread_cleanup_push(record, sleep_through_shutdown, NULL);
  const int code = stream_next(read_from(self), out);
  _pthread_cleanup_pop(record, false);
  if (code) return code;
  return intercept_array(out) ? 0 : ENOMEM;
}

static const char* get_last_error(struct ArrowArrayStream* self) { return stream_error(read_from(self)); }

// Returns false if there is no memory.
bool cleave_python_guard_input(const cleave_input* input, bool bounded) {
  struct ArrowArrayStream* stream = input->stream;
  if (stream && stream->release) {
    if (!intercept_stream(stream)) return false;
    ((original*)stream->private_data)->bounded = bounded;
    stream->get_schema = get_schema;
    stream->get_next = get_next;
    stream->get_last_error = get_last_error;
  }
  return intercept_array(input->array) && intercept_array((struct ArrowArray*)input->device_array);
}

static void release_object(cleave_packed* self) { release(self->private_data); }

// Has a packed batch keep a Python object alive until it is released. Returns false if there is no memory.
bool cleave_python_keep(cleave_packed* packed, void* object) {
  original* o = malloc(sizeof *o);
  if (!o) return false;
  Py_IncRef(object);
  *o = (original){.kind = OBJECT, .object = object};
  packed->release = release_object;
  packed->private_data = o;
  return true;
}

// Gets the schema of a stream, for a stage to have. Call it without the GIL.
cleave_code cleave_python_stream_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out, cleave_error* error) {
  if (!stream->release) return fail(error, CLEAVE_ERR_ARGUMENT, "the stream has been released or read already");
  if (!stream_schema(stream, out)) return CLEAVE_OK;
  const char* message = stream_error(stream);
  return fail(error, CLEAVE_ERR_STREAM, "the input stream failed: %s", message ? message : "it has no schema");
}
