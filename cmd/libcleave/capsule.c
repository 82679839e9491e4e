// PyCapsules that own the library's structs, and exports into them, for the Python package. This is no part of
// cleave.h.
//
// Their destructor is in C because one in Python would swallow a KeyboardInterrupt, and could not run at exit. Python's
// functions are weak symbols, so the library needs no Python to build or to load.

#include <string.h>

#include "bridge.h"

__attribute__((weak)) void* PyCapsule_New(void* pointer, const char* name, void (*destructor)(void*));
__attribute__((weak)) const char* PyCapsule_GetName(void* capsule);
__attribute__((weak)) void* PyCapsule_GetPointer(void* capsule, const char* name);
__attribute__((weak)) void* PyErr_NoMemory(void);
__attribute__((weak)) void* PyErr_Occurred(void);
__attribute__((weak)) long long PyLong_AsLongLong(void* number);
__attribute__((weak)) char* PyBytes_AsString(void* bytes);
__attribute__((weak)) void* PyCFunction_NewEx(const void* definition, void* self, void* module);
__attribute__((weak)) void* PyObject_CallFunction(void* function, const char* format, ...);
__attribute__((weak)) void* Py_BuildValue(const char* format, ...);
__attribute__((weak)) void* PyEval_SaveThread(void);
__attribute__((weak)) void PyEval_RestoreThread(void* thread);
__attribute__((weak)) void Py_DecRef(void* object);

typedef union {
  struct ArrowSchema schema;
  struct ArrowArray array;
  struct ArrowDeviceArray device_array;
  struct ArrowArrayStream stream;
  cleave_partitioner partitioner;
  cleave_result result;
  cleave_bytes bytes;
  cleave_packed packed;
  cleave_stage stage;
  cleave_writer writer;
  cleave_piece piece;
  cleave_collector collector;
  cleave_cursor cursor;
} any_struct;

typedef struct {
  any_struct content;
  char name[];  // a capsule keeps only its address
} owned;

// Releases a struct that has a thread, or shares a lock with one, which may itself be waiting for the GIL.
static void release_busy(const char* name, any_struct* s) {
  void* thread = PyEval_SaveThread();
  if (!strcmp(name, "cleave_writer")) cleave_writer_release(&s->writer);
  if (!strcmp(name, "cleave_collector")) cleave_collector_release(&s->collector);
  if (!strcmp(name, "cleave_cursor")) cleave_cursor_release(&s->cursor);
  PyEval_RestoreThread(thread);
}

static void destroy(void* capsule) {
  const char* name = PyCapsule_GetName(capsule);
  any_struct* s = PyCapsule_GetPointer(capsule, name);
  if (!strcmp(name, "cleave_piece")) {
    cleave_piece_release(&s->piece);
  } else if (!strcmp(name, "arrow_schema")) {
    if (s->schema.release) s->schema.release(&s->schema);
  } else if (!strcmp(name, "arrow_array") || !strcmp(name, "arrow_device_array")) {
    if (s->array.release) s->array.release(&s->array);
  } else if (!strcmp(name, "arrow_array_stream")) {
    stream_release(&s->stream);
  } else if (!strcmp(name, "cleave_partitioner")) {
    cleave_close(&s->partitioner);
  } else if (!strcmp(name, "cleave_result")) {
    cleave_result_release(&s->result);
  } else if (!strcmp(name, "cleave_bytes")) {
    cleave_bytes_release(&s->bytes);
  } else if (!strcmp(name, "cleave_packed")) {
    cleave_packed_release(&s->packed);
  } else if (!strcmp(name, "cleave_stage")) {
    cleave_stage_release(&s->stage);
  } else {
    release_busy(name, s);
  }
  free(s);
}

// Returns a capsule that holds a zeroed struct, and releases it as its name says. The caller must hold the GIL.
void* cleave_python_capsule(const char* name) {
  owned* o = calloc(1, sizeof *o + strlen(name) + 1);
  if (!o) return PyErr_NoMemory();
  void* capsule = PyCapsule_New(o, strcpy(o->name, name), destroy);
  if (!capsule) free(o);
  return capsule;
}

static cleave_code export_as(const char* name, const cleave_result* result, int64_t partition, any_struct* out,
                             cleave_error* error) {
  if (!strcmp(name, "arrow_array_stream")) return cleave_export_stream(result, partition, &out->stream, error);
  if (!strcmp(name, "arrow_schema")) return cleave_export_schema(result, &out->schema, error);
  if (!strcmp(name, "arrow_array")) return cleave_export_array(result, partition, &out->array, error);
  return cleave_export_device_array(result, partition, &out->device_array, error);
}

// In Python this is export(result: capsule, partition: int, name: bytes), which returns a capsule of that name.
static void* export(void* raise, void* const* arguments, ptrdiff_t count) {
  if (count != 3) return PyObject_CallFunction(raise, "is", CLEAVE_ERR_ARGUMENT, "export takes three arguments");
  const cleave_result* result = PyCapsule_GetPointer(arguments[0], "cleave_result");
  const int64_t partition = PyLong_AsLongLong(arguments[1]);
  const char* name = PyBytes_AsString(arguments[2]);
  void* capsule = PyErr_Occurred() ? NULL : cleave_python_capsule(name);
  if (!capsule) return NULL;

  // Letting go of the GIL for a mere slice would cost milliseconds beside a busy thread.
  const bool is_array = !strcmp(name, "arrow_array") || !strcmp(name, "arrow_device_array");
  const bool may_copy = result->on_device || (is_array && cleave_python_segment_count(result) > 1);
  any_struct* out = PyCapsule_GetPointer(capsule, name);
  cleave_error error;
  void* thread = may_copy ? PyEval_SaveThread() : NULL;
  const cleave_code code = export_as(name, result, partition, out, &error);
  if (may_copy) PyEval_RestoreThread(thread);
  if (code == CLEAVE_OK) return capsule;
  Py_DecRef(capsule);
  return PyObject_CallFunction(raise, "is", code, error.message);
}

// In Python this is take(writer: capsule), which does not wait. It returns None, or a piece's capsule and its fields.
static void* take(void* raise, void* const* arguments, ptrdiff_t count) {
  if (count != 1) return PyObject_CallFunction(raise, "is", CLEAVE_ERR_ARGUMENT, "take takes one argument");
  const cleave_writer* writer = PyCapsule_GetPointer(arguments[0], "cleave_writer");
  void* capsule = writer ? cleave_python_capsule("cleave_piece") : NULL;
  if (!capsule) return NULL;
  cleave_piece* p = PyCapsule_GetPointer(capsule, "cleave_piece");
  cleave_error error;
  const cleave_code code = take_piece(writer, p, &error);
  if (code == CLEAVE_OK && p->rows > 0) {
    return Py_BuildValue("Nlllllli", capsule, p->rows, p->label, p->partition, p->sender, p->owner, p->number,
                         p->on_device);
  }
  Py_DecRef(capsule);
  return code ? PyObject_CallFunction(raise, "is", code, error.message) : Py_BuildValue("");
}

// Returns `export` or `take` as a built-in function, which costs a tenth of a call through ctypes. It fails by calling
// raise(code, message).
void* cleave_python_built_in(const char* name, void* raise) {
  enum { METH_FASTCALL = 0x80 };
  static const struct {
    const char* name;
    void* (*function)(void*, void* const*, ptrdiff_t);
    int flags;
    const char* documentation;
  } definitions[] = {{"export", export, METH_FASTCALL, NULL}, {"take", take, METH_FASTCALL, NULL}};
  return PyCFunction_NewEx(&definitions[!strcmp(name, "take")], raise, NULL);
}
