// Callbacks by which a call that has let go of the GIL runs Python. This is no part of cleave.h.
//
// They are in C because a callback of ctypes would swallow a KeyboardInterrupt. Each adds any exception to a list, for
// the caller to raise.

#include "bridge.h"

__attribute__((weak)) int PyGILState_Ensure(void);
__attribute__((weak)) void PyGILState_Release(int state);
__attribute__((weak)) int PyErr_CheckSignals(void);
__attribute__((weak)) void PyErr_Fetch(void** type, void** value, void** traceback);
__attribute__((weak)) void PyErr_NormalizeException(void** type, void** value, void** traceback);
__attribute__((weak)) int PyException_SetTraceback(void* exception, void* traceback);
__attribute__((weak)) void PyErr_Clear(void);
__attribute__((weak)) int PyList_Append(void* list, void* item);
__attribute__((weak)) void* PyTuple_GetItem(void* tuple, ptrdiff_t index);
__attribute__((weak)) void* PyMemoryView_FromMemory(char* memory, ptrdiff_t size, int flags);
__attribute__((weak)) void* PyObject_CallFunctionObjArgs(void* function, ...);
__attribute__((weak)) ptrdiff_t PyLong_AsSsize_t(void* number);
__attribute__((weak)) void* PyErr_Occurred(void);
__attribute__((weak)) void Py_DecRef(void* object);

static void catch_into(void* list) {
  void *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  if (PyList_Append(list, value)) PyErr_Clear();
  Py_DecRef(type);
  Py_DecRef(value);
  Py_DecRef(traceback);
}

// The stop of a cleave_until, whose context is the list. It runs Python's signal handlers.
bool cleave_python_check_signals(void* raised) {
  const int state = PyGILState_Ensure();
  const bool failed = PyErr_CheckSignals();
  if (failed) catch_into(raised);
  PyGILState_Release(state);
  return failed;
}

// A cleave_read, whose context is a tuple of the list and a function. That fills a memoryview, and must release it.
ptrdiff_t cleave_python_read(void* context, void* buffer, size_t size) {
  enum { PYBUF_WRITE = 0x200 };
  const int state = PyGILState_Ensure();
  void* view = PyMemoryView_FromMemory(buffer, size, PYBUF_WRITE);
  void* answer = view ? PyObject_CallFunctionObjArgs(PyTuple_GetItem(context, 1), view, NULL) : NULL;
  const ptrdiff_t count = answer ? PyLong_AsSsize_t(answer) : -1;
  if (PyErr_Occurred()) catch_into(PyTuple_GetItem(context, 0));
  Py_DecRef(answer);
  Py_DecRef(view);
  PyGILState_Release(state);
  return count;
}
