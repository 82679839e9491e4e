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
