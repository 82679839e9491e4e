"""Arrow's C structs, for tests that stand in for another library."""

import ctypes
import functools
import subprocess
import tempfile
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_void_p, py_object

pointer_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
Release = ctypes.CFUNCTYPE(None, c_void_p)
Get = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class Schema(ctypes.Structure):
    _fields_ = (("description", c_void_p * 7), ("release", c_void_p), ("private_data", c_void_p))


class Array(ctypes.Structure):
    pass


Array._fields_ = [
    *((name, c_int64) for name in ["length", "null_count", "offset", "n_buffers", "n_children"]),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    *((name, c_void_p) for name in ["dictionary", "release", "private_data"]),
]


class DeviceArray(ctypes.Structure):
    _fields_ = (("array", Array), ("device_id", c_int64), ("device_type", c_int32), ("sync_event", POINTER(c_void_p)))


class Stream(ctypes.Structure):
    _fields_ = tuple((name, c_void_p) for name in ["get_schema", "get_next", "error", "release", "private_data"])


def device_array_in(capsule):
    return DeviceArray.from_address(pointer_in(capsule, b"arrow_device_array"))


# A callback of ctypes takes the GIL for itself, so only C can tell whether its caller had it.
_WITNESS = """
int PyGILState_Check(void);
void (*report)(int kind, void* self, int had_the_gil);
void release_0(void* self) { report(0, self, PyGILState_Check()); }
void release_1(void* self) { report(1, self, PyGILState_Check()); }
void release_2(void* self) { report(2, self, PyGILState_Check()); }
"""
_KINDS = [Schema, Array, Stream]
_watched = {}  # by private data: the producer's callback, and the list that is told of it


@ctypes.CFUNCTYPE(None, c_int, c_void_p, c_int)
def _report(kind, address, had_the_gil):
    struct = _KINDS[kind].from_address(address)
    struct.release, releases = _watched.pop(struct.private_data)
    releases.append(bool(had_the_gil))
    Release(struct.release)(address)


@functools.cache
def _witness():
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-shared", "-fPIC", "-o", f"{folder}/witness.so", "-x", "c", "-"]
        subprocess.run(command, input=_WITNESS, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/witness.so")
    c_void_p.in_dll(library, "report").value = ctypes.cast(_report, c_void_p).value
    return library


class NeedsTheGil:
    """Gives data through one method of the protocol, and notes whether each release is called with the GIL held."""

    def __init__(self, data, method):
        self.had_the_gil, self._kept = [], [data]
        capsules = getattr(data, method)()
        setattr(self, method, lambda: capsules)
        if method == "__arrow_c_stream__":
            stream = Stream.from_address(pointer_in(capsules, b"arrow_array_stream"))
            stream.get_schema = self._watching(Get(stream.get_schema), Schema)
            stream.get_next = self._watching(Get(stream.get_next), Array)
            self._watch(stream)
        else:
            name = b"arrow_device_array" if "device" in method else b"arrow_array"
            self._watch(Array.from_address(pointer_in(capsules[1], name)))

    def _watch(self, struct):
        _watched[struct.private_data] = struct.release, self.had_the_gil
        struct.release = ctypes.cast(_witness()[f"release_{_KINDS.index(type(struct))}"], c_void_p)

    def _watching(self, get, kind):
        def get_and_watch(stream, out):
            if (code := get(stream, out)) == 0 and kind.from_address(out).release:
                self._watch(kind.from_address(out))
            return code

        self._kept.append(Get(get_and_watch))
        return ctypes.cast(self._kept[-1], c_void_p)
