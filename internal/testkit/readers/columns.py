"""A short column of every Arrow type, with the values at its edges."""

import math
import uuid
from collections.abc import Sequence
from decimal import Decimal

import pyarrow as pa

ROWS = 6
WORDS = ["", "a", None, "é日" * 9, "z" * 2000, "a"]
BYTES = [b"", b"\x00", None, b"\xff" * 20, b"\x80a", b"\x7f"]
LISTS = [[1, None], [], None, [2], [3, 4, 5], [None]]
PAIRS = [[1, 2], [3, None], [5, 6], [7, 8], [0, 0], [-1, 1]]
MAPS = [[("a", 1), ("b", None)], [], None, [("", 0)], [("a", 2)], [("c", 3), ("d", 4)]]


def integers(data_type: pa.DataType) -> pa.Array:
    span = 2**data_type.bit_width
    least = -span // 2 if pa.types.is_signed_integer(data_type) else 0
    return pa.array([least, 0, None, 1, least + span - 1, span // 2 - 1], data_type)


def floats(data_type: pa.DataType) -> pa.Array:
    return pa.array([-0.0, 0.0, None, math.nan, -math.inf, 1.5]).cast(data_type)


def decimals(data_type: pa.DataType) -> pa.Array:
    most = 10**data_type.precision - 1
    unscaled = [most, -most, None, 0, -1, min(128, most)]
    return pa.array([None if n is None else Decimal(f"{n}e{-data_type.scale}") for n in unscaled], data_type)


def counts(data_type: pa.DataType, step: int = 1) -> pa.Array:
    least = 2 if pa.types.is_time(data_type) else -200_000
    return pa.array([least * step, 0, None, step, 86_399 * step, 1000 * step], data_type)


def encoded(values: pa.Array, index: pa.DataType, *, ordered: bool = False) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array([2, 0, None, 2, 1, 0], index), values.drop_null(), ordered=ordered)


def extended(data_type: pa.DataType, values: Sequence[object]) -> pa.Array:
    return pa.ExtensionArray.from_storage(data_type, pa.array(values, data_type.storage_type))


def in_lists(items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays([0, 2, 2, None, 3, 5, 6], items)


def in_struct(child: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays([child], ["a"], mask=pa.array([False] * (ROWS - 1) + [True]))


UNITS = ["s", "ms", "us", "ns"]
INTEGERS = [pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [
    *(pa.decimal32(9, 2), pa.decimal64(9, 2), pa.decimal64(18, 0)),
    *(pa.decimal128(digits, 1) for digits in (1, 9, 10, 18, 19, 38)),
    *(pa.decimal256(digits, 2) for digits in (9, 38, 39, 57, 76)),
]
TIMES = [
    *(pa.date32(), pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")),
    *(pa.duration(unit) for unit in UNITS),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "UTC", "Asia/Kolkata")),
]
TEXTS = ["red", "green", "blue", "unused"]

ARRAYS = [
    pa.nulls(ROWS),
    pa.array([True, False, None, True, True, False]),
    *map(integers, INTEGERS),
    *map(floats, [pa.float16(), pa.float32(), pa.float64()]),
    *map(decimals, DECIMALS),
    *map(counts, TIMES),
    counts(pa.date64(), 86_400_000),
    *(pa.array(WORDS, t) for t in (pa.string(), pa.large_string(), pa.string_view())),
    *(pa.array(BYTES, t) for t in (pa.binary(), pa.large_binary(), pa.binary_view())),
    pa.array([b"\0\0\0", b"abc", None, b"\xff\0\0", b"abc", b"\x7f\xff\xff"], pa.binary(3)),
    *(encoded(pa.array(TEXTS), index) for index in (pa.int8(), pa.uint8(), pa.int32(), pa.uint32(), pa.int64())),
    encoded(pa.array(TEXTS), pa.int16(), ordered=True),
    *(encoded(pa.array(TEXTS, t), pa.int32()) for t in (pa.large_string(), pa.binary())),
    *(encoded(values, pa.int32()) for values in (integers(pa.int64()), counts(pa.timestamp("us", "Asia/Kolkata")))),
    encoded(counts(pa.duration("ms")), pa.int32()),
    pa.RunEndEncodedArray.from_arrays(pa.array([2, 3, 6], pa.int32()), pa.array(["a", None, "b"])),
    *(pa.array(LISTS, t(pa.int32())) for t in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    pa.array(PAIRS, pa.list_(pa.int16(), 2)),
    pa.array([None, *PAIRS[1:]], pa.list_(pa.int8(), 2)),
    pa.array([[1], [], None, [2, 3], [4], [5]], pa.list_(pa.field("item", pa.int64(), nullable=False))),
    pa.array(MAPS, pa.map_(pa.string(), pa.int32())),
    pa.array(MAPS, pa.map_(pa.large_string(), pa.uint8(), keys_sorted=True)),
    pa.MapArray.from_arrays(
        [0, 2, 2, None, 3, 5, 6], pa.array(range(ROWS)), counts(pa.timestamp("ms", "Asia/Kolkata"))
    ),
    extended(pa.uuid(), [None, *(uuid.UUID(int=7**k).bytes for k in range(41, 46))]),
    *(extended(pa.json_(t), ["1", "{}", None, '"é"', "[1, 2]", "null"]) for t in (pa.string(), pa.large_string())),
    extended(pa.bool8(), [0, 1, None, 2, -1, 0]),
    extended(pa.fixed_shape_tensor(pa.int32(), [1, 2]), PAIRS),
    extended(pa.opaque(pa.binary(), "shape", "maker"), BYTES),
]
NESTED = [
    *(pa.nulls(ROWS), integers(pa.uint64()), decimals(pa.decimal128(9, 2)), encoded(pa.array(TEXTS), pa.int8())),
    *(counts(pa.timestamp("us")), counts(pa.duration("ms")), pa.array(LISTS), pa.array(WORDS, pa.large_string())),
    *(array for array in ARRAYS if array.type in (pa.uuid(), pa.json_())),
]
ARRAYS += [wrap(array) for array in NESTED for wrap in (in_lists, in_struct)]

COLUMNS = {str(array.type): array for array in ARRAYS}
