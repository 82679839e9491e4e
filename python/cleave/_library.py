"""cleave.h, through ctypes. The library is loaded at first use, so a process can import cleave and then fork."""

import ctypes
import functools
import operator
import os
import threading
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p, py_object
from pathlib import Path
from typing import Any, Literal, NoReturn

from cleave._errors import BY_CODE

ALL = HOST = NO_PARTITION = -1
NULL_LABEL = -(2**63)
_ERROR_SIZE = 1024


class Input(ctypes.Structure):
    _fields_ = (
        ("schema", c_void_p),
        ("array", c_void_p),
        ("device_array", c_void_p),
        ("stream", c_void_p),
        ("first_row", c_uint64),
    )
    owners: tuple[object, ...]  # of what the fields point to
    device_type = 1  # of its stream: by default the CPU


class ArrowSchema(ctypes.Structure):
    pass


ArrowSchema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowSchema))),
    *((name, c_void_p) for name in ["dictionary", "release", "private_data"]),
)


class ArrowArray(ctypes.Structure):
    """Only its first fields."""


ArrowArray._fields_ = (
    *((name, c_int64) for name in ["length", "null_count", "offset", "n_buffers", "n_children"]),
    ("buffers", ctypes.POINTER(c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowArray))),
)


class Options(ctypes.Structure):
    _fields_ = (("backend", c_char_p), ("threads", c_int32), ("device", c_int32))


class Result(ctypes.Structure):
    _fields_ = (("rows", c_int64), ("partitions", c_int64), ("offsets", ctypes.POINTER(c_int64)), ("on_device", c_bool))


class Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.POINTER(ctypes.c_char)), ("size", c_size_t))


class PackedFields(ctypes.Structure):
    _fields_ = (
        ("header", c_void_p),
        ("header_size", c_size_t),
        ("body", c_void_p),
        ("body_size", c_size_t),
        ("on_device", c_bool),
        ("device", c_int32),
        *((name, c_void_p) for name in ["stream", "release", "private_data"]),
    )


class StageOptions(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ["budget", "target", "rank", "ranks", "senders"]),
        ("owners", ctypes.POINTER(c_int64)),
        ("owner_count", c_size_t),
        ("name", c_char_p),
    )


class CollectorOptions(ctypes.Structure):
    _fields_ = (("budget", c_int64), ("temp_dir", c_char_p), ("on_device", c_bool), ("device_budget", c_int64))


class ForecastFields(ctypes.Structure):
    _fields_ = (("plain_skew", c_double), ("spread_skew", c_double), ("pays", c_bool))


class SplitJob(ctypes.Structure):
    _fields_ = (
        ("inputs", ctypes.POINTER(c_char_p)),
        ("input_count", c_size_t),
        *((name, c_char_p) for name in ["out", "scheme_json", "scheme_path"]),
        ("keys", c_void_p),
        ("key_count", c_size_t),
        ("partitions", c_int64),
        ("seed", c_uint64),
        *((name, c_char_p) for name in ["format", "compression"]),
        ("memory", c_int64),
        ("overwrite", c_bool),
        ("columns", ctypes.POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("max_file_size", c_int64),
        ("layout", c_char_p),
        ("max_folders", c_int64),
    )


class _Until(ctypes.Structure):
    _fields_ = (("seconds", c_double), ("stop", c_void_p), ("context", py_object))


class Key(ctypes.Structure):
    _fields_ = (("column", c_char_p), ("descending", c_bool), ("nulls", c_int))


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).with_name("libcleave.so")))


@functools.cache
def with_gil(name: str, result: Any, *parameters: Any) -> Any:
    """Returns one of the functions that the library has for this package alone, which are called with the GIL held."""
    return ctypes.PYFUNCTYPE(result, *parameters)((f"cleave_python_{name}", _library()))


def _fail(code: int, message: str) -> NoReturn:
    raise BY_CODE[code](message)


@functools.cache
def built_in(name: Literal["export", "take"]) -> Callable[..., Any]:
    """Returns one of the functions that are called too often to go through ctypes. capsule.c describes them."""
    function: Callable[..., Any] = with_gil("built_in", py_object, c_char_p, py_object)(name.encode(), _fail)
    return function


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def address_in(capsule: object, name: bytes) -> int:
    return int(_capsule_pointer(capsule, name))


class _Buffer(ctypes.Structure):
    """Python's Py_buffer."""

    _fields_ = (("address", c_void_p), ("rest", c_void_p * 9))


_get_buffer = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p, c_int)(("PyObject_GetBuffer", ctypes.pythonapi))
_release_buffer = ctypes.PYFUNCTYPE(None, c_void_p)(("PyBuffer_Release", ctypes.pythonapi))


def address_of(view: memoryview | bytes) -> int:
    """Returns where contiguous bytes lie for as long as the view lasts. ctypes tells that only of writable ones."""
    buffer = _Buffer()
    _get_buffer(view, ctypes.byref(buffer), 0)
    address = buffer.address or 0
    _release_buffer(ctypes.byref(buffer))
    return address


class Owned:
    """A zeroed C struct for the library to fill, in a capsule that releases it. The name says which struct it is."""

    def __init__(self, name: bytes) -> None:
        self.capsule: object = with_gil("capsule", py_object, c_char_p)(name)
        self.address = address_in(self.capsule, name)
        self._as_parameter_ = c_void_p(self.address)


class OwnedBytes(Owned):
    def __init__(self) -> None:
        super().__init__(b"cleave_bytes")

    def read(self) -> bytes:
        content = Bytes.from_address(self.address)
        return bytes(content.data[: content.size])


def call(function: str, *arguments: object) -> None:
    """Calls a function of the library without the GIL. A struct is passed by its address."""
    error = ctypes.create_string_buffer(_ERROR_SIZE)
    passed = (ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments)
    if code := getattr(_library(), function)(*passed, error):
        _fail(code, error.value.decode())


def call_patiently(function: str, *arguments: object, timeout: float | None = None) -> None:
    """Calls a function that ends in a cleave_until. It stops at the timeout, or when a signal handler raises."""
    raised: list[BaseException] = []
    heeds_signals = threading.current_thread() is threading.main_thread()
    seconds = 0 if timeout is None else max(timeout, 1e-9)
    until = _Until(seconds, callback("check_signals") if heeds_signals else None, raised)
    call_with_callbacks(raised, function, *arguments, until)


def call_with_callbacks(raised: list[BaseException], function: str, *arguments: object) -> None:
    """Raises any exception that a callback has put in the list, in place of the function's own."""
    try:
        call(function, *arguments)
    finally:
        if raised:
            raise raised.pop() from None


@functools.cache
def callback(name: str) -> int | None:
    """Returns the address of a callback that the library has for this package."""
    return ctypes.cast(_library()[f"cleave_python_{name}"], c_void_p).value


def abort(function: str, handle: Owned) -> None:
    """Calls a function that cannot fail, without the GIL."""
    getattr(_library(), function)(handle)


def call_for_bytes(function: str, *arguments: object) -> bytes:
    """Calls a function whose last output is a cleave_bytes, and returns that."""
    out = OwnedBytes()
    call(function, *arguments, out)
    return out.read()


def guard(given: Input, *, bounded: bool = False) -> None:
    """Has the library take the GIL whenever it releases any of an input, and do that soon if memory is bounded."""
    if not with_gil("guard_input", c_bool, ctypes.POINTER(Input), c_bool)(given, bounded):
        raise MemoryError


def array_of(kind: Any, items: Sequence[Any]) -> tuple[Any, c_size_t]:
    """Returns the two arguments by which a function takes several things."""
    return (kind * len(items))(*items), c_size_t(len(items))


def options_of(backend: str, threads: int, device: int) -> Options:
    return Options(backend.encode(), unsigned("threads", threads, 31), unsigned("device", device, 31))


def path_of(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:  # at which C would cut it short
        raise ValueError(f"the path {path!r} has a null character")
    return encoded


def label_of(label: int) -> int | None:
    return None if label == NULL_LABEL else label


def unsigned(name: str, value: int, bits: int) -> int:
    """Refuses a number that ctypes would wrap around."""
    value = operator.index(value)
    if not 0 <= value < 2**bits:
        raise ValueError(f"{name} is {value}; it must be from 0 to 2**{bits} - 1")
    return value
