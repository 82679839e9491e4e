// PyCapsules that own the library's structs, for the Python package. This is no part of cleave.h.
//
// Their destructor is in C because one in Python would swallow a KeyboardInterrupt, and could not run at exit. Python's
// functions are weak symbols, so the library needs no Python to build or to load.

#include <string.h>

#include "bridge.h"

__attribute__((weak)) void* PyCapsule_New(void* pointer, const char* name, void (*destructor)(void*));
__attribute__((weak)) const char* PyCapsule_GetName(void* capsule);
__attribute__((weak)) void* PyCapsule_GetPointer(void* capsule, const char* name);
__attribute__((weak)) void* PyErr_NoMemory(void);

typedef union {
  struct ArrowSchema schema;
  struct ArrowArray array;
  struct ArrowDeviceArray device_array;
  struct ArrowArrayStream stream;
  cleave_partitioner partitioner;
  cleave_result result;
  cleave_bytes bytes;
} any_struct;

typedef struct {
  any_struct content;
  char name[];  // a capsule keeps only its address
} owned;

static void destroy(void* capsule) {
  const char* name = PyCapsule_GetName(capsule);
  any_struct* s = PyCapsule_GetPointer(capsule, name);
  if (!strcmp(name, "arrow_schema")) {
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
