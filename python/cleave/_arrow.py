"""The Arrow PyCapsule protocol, in both directions."""

import array
import ctypes
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_void_p
from typing import Any, NoReturn, Protocol, TypeAlias

from cleave import _cudf, _duckdb
from cleave._errors import DataError, UnsupportedTypeError
from cleave._frames import exportable, without_positions
from cleave._library import (
    ALL,
    ArrowArray,
    ArrowSchema,
    Input,
    Owned,
    Result,
    address_in,
    address_of,
    built_in,
    call,
    guard,
    unsigned,
    with_gil,
)
from cleave._packed import Packed

_SCHEMA, _ARRAY, _DEVICE_ARRAY, _STREAM = b"arrow_schema", b"arrow_array", b"arrow_device_array", b"arrow_array_stream"
_DEVICE_STREAM = b"arrow_device_array_stream"


class _Array(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class _DeviceArray(Protocol):
    def __arrow_c_device_array__(self) -> tuple[object, object]: ...


class _Stream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


ArrowData: TypeAlias = _Array | _DeviceArray | _Stream
"""A table or a record batch of pyarrow, Polars, DuckDB, pandas, pylibcudf or any other that speaks the protocol."""


def input_of(data: ArrowData, first_row: int = 0, *, bounded: bool = False) -> Input:
    given = Input(first_row=unsigned("first_row", first_row, 63))
    columns = None
    if _cudf.is_a(data, "cudf", "DataFrame"):  # whose own export is a copy on the host
        data, columns = _cudf.table_of(data)
    if _cudf.is_a(data, "pylibcudf", "Table"):
        data = _cudf.without_slices(data)
    _fill(given, exportable(data))
    if columns is not None:
        schema = _cudf.described(ArrowSchema.from_address(given.schema), columns)
        given.schema = ctypes.addressof(schema)
        given.owners += (schema,)
    guard(given, bounded=bounded)
    return given


def is_table(data: object) -> bool:
    """Whether this is one table or stream, or a mistake for one, and not an iterable of them."""
    exports = any(hasattr(data, f"__arrow_c_{kind}__") for kind in ["array", "device_array", "stream", "device_stream"])
    return exports or is_on_device(data) or isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable)


def streamed_input_of(data: Any) -> Input:
    """Is `input_of` for a writer, which also takes a stream on a GPU."""
    if _duckdb.is_relation(data):
        data = _duckdb.reader_of(data)
    if not hasattr(data, "__arrow_c_device_stream__"):
        return input_of(without_positions(data), bounded=True)
    capsule, adapted = data.__arrow_c_device_stream__(), Owned(_STREAM)
    given, address = Input(stream=adapted.address), address_in(capsule, _DEVICE_STREAM)
    given.owners, given.device_type = (adapted,), c_int32.from_address(address).value
    if not with_gil("adapt_stream", c_bool, c_void_p, c_void_p)(address, adapted):
        raise MemoryError
    guard(given, bounded=True)
    return given


def schema_of(data: Any) -> Input:
    """Returns an input of which only the schema counts. It takes a schema, or data of which it reads no rows."""
    if _duckdb.is_relation(data):
        data = _duckdb.reader_of(data.limit(0))
    if _cudf.is_a(data, "pyarrow", "RecordBatchReader"):
        data = data.schema
    if hasattr(data, "__arrow_c_schema__"):
        given = Input(schema=address_in(capsule := data.__arrow_c_schema__(), _SCHEMA))
        given.owners = (capsule,)
        return given
    given = streamed_input_of(data)
    if given.stream:
        call("cleave_python_stream_schema", c_void_p(given.stream), schema := Owned(_SCHEMA))
        given.schema = schema.address
        given.owners += (schema,)
    return given


def column_of(numbers: Any) -> Input:
    """Takes an Arrow array or stream, a NumPy array, or any other iterable of integers."""
    given = Input()
    if any(hasattr(numbers, f"__arrow_c_{kind}__") for kind in ["device_array", "array", "stream"]):
        _fill(given, numbers)
        guard(given)
        return given
    if _cudf.is_a(numbers, "numpy.ma", "MaskedArray") and numbers.mask.any():
        raise DataError(f"the id of row {numbers.mask.argmax()} is masked")
    try:
        view = memoryview(numbers)
    except TypeError:
        view = memoryview(array.array("q", numbers))
    if view.ndim != 1 or view.format not in [*"bhilqBHILQ"]:
        raise UnsupportedTypeError(f"ids must be native integers in one dimension, not {view.format!r} in {view.ndim}")
    letter = {1: b"c", 2: b"s", 4: b"i", 8: b"l"}[view.itemsize]
    kind = letter.upper() if view.format.isupper() else letter
    values = view if view.contiguous else view.tobytes()
    schema, column = Owned(_SCHEMA), Owned(_ARRAY)
    describe = with_gil("column", c_bool, c_char_p, c_void_p, c_int64, c_void_p, c_void_p)
    if not describe(kind, address_of(values), len(view), schema, column):
        raise MemoryError
    given.schema, given.array, given.owners = schema.address, column.address, (schema, column, kind, values)
    return given


def _fill(given: Input, data: Any) -> None:
    # A result of ours on the host is read as a stream: as one array, its chunks would be copied.
    as_stream = isinstance(data, Exported) and not data.on_device
    if hasattr(data, "__arrow_c_device_array__") and not as_stream:
        schema, rows = given.owners = data.__arrow_c_device_array__()
        given.schema, given.device_array = address_in(schema, _SCHEMA), address_in(rows, _DEVICE_ARRAY)
    elif hasattr(data, "__arrow_c_array__") and not as_stream:
        schema, rows = given.owners = data.__arrow_c_array__()
        given.schema, given.array = address_in(schema, _SCHEMA), address_in(rows, _ARRAY)
    else:
        given.owners = (data.__arrow_c_stream__(),)
        given.stream = address_in(given.owners[0], _STREAM)


def is_on_device(data: object) -> bool:
    """Tells without exporting the data, which may be possible only once."""
    if isinstance(data, Exported):
        return data.on_device
    if _cudf.is_a(data, "cudf", "DataFrame") or _cudf.is_a(data, "pylibcudf", "Table"):
        return True
    if not hasattr(data, "__arrow_c_device_array__"):
        return False
    return not hasattr(data, "__arrow_c_array__") or not getattr(data, "is_cpu", True)


class OwnedResult(Owned):
    def __init__(self) -> None:
        super().__init__(b"cleave_result")
        self.fields = Result.from_address(self.address)
        self.export = built_in("export")


def result_of(function: str, *arguments: object) -> OwnedResult:
    """Calls a function whose last output is a cleave_result, and returns that."""
    result = OwnedResult()
    call(function, *arguments, result)
    return result


class Exported:
    """Some or all of a result. It can be read any number of times, and a requested schema is left to the reader."""

    def __init__(self, result: OwnedResult, partition: int = ALL) -> None:
        self._result, self._partition = result, partition

    @property
    def on_device(self) -> bool:
        """Whether the data is on a GPU. Only `__arrow_c_device_array__` leaves it there."""
        return bool(self._result.fields.on_device)

    def __arrow_c_schema__(self) -> object:
        return self._export(_SCHEMA)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._export(_SCHEMA), self._export(_ARRAY)

    def __arrow_c_device_array__(self, requested_schema: object = None, **options: object) -> tuple[object, object]:
        unknown = options and [name for name, value in options.items() if value is not None]
        if unknown:
            raise NotImplementedError(f"unsupported options: {unknown}")
        return self._export(_SCHEMA), self._export(_DEVICE_ARRAY)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._export(_STREAM)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"cleave.{type(self).__name__} cannot be pickled; pickle each Part, or give it to pyarrow first"
        )

    def _packed(self) -> Packed:
        return Packed._from("cleave_export_packed", self._result, c_int64(self._partition))

    def _export(self, name: bytes) -> object:
        return self._result.export(self._result.capsule, self._partition, name)


def uint32s_of(column: Exported) -> "ctypes.Array[ctypes.c_uint32]":
    """Returns a copy on the host of a column that has no nulls."""
    _, capsule = column.__arrow_c_array__()
    ids = ArrowArray.from_address(address_in(capsule, _ARRAY))
    values = (ctypes.c_uint32 * int(ids.length))()
    if ids.length:
        ctypes.memmove(values, ids.buffers[1] + 4 * ids.offset, ctypes.sizeof(values))
    return values


class Segment:
    """One moved chunk of the input, which can be read once. Partition i is its rows from `offsets[i]` on."""

    def __init__(self, result: OwnedResult, k: int) -> None:
        self._schema, self._array = Exported(result).__arrow_c_schema__(), Owned(_ARRAY)
        offsets = with_gil("segment", POINTER(c_int32), c_void_p, c_int64, c_void_p)(result, k, self._array)
        if not offsets:
            raise MemoryError
        self.offsets: list[int] = offsets[: result.fields.partitions + 1]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema, self._array.capsule


def segment_count(result: OwnedResult) -> int:
    """A result on a device has one, which `Segment` cannot read."""
    return int(with_gil("segment_count", c_int64, c_void_p)(result))
