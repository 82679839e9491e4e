"""The one type as which the sides of a join are placed, so that keys that pandas takes for equal meet.

This is not the rule by which Go's dataset package unites the schemas of files. That type is written out, so other
programs must read it. This one only places rows, and follows pandas' comparisons.
"""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from cleave._errors import UnsupportedTypeError

_UNITS = ["s", "ms", "us", "ns"]
_TEXT = {pa.string(), pa.large_string(), pa.string_view()}
_BINARY = {pa.binary(), pa.large_binary(), pa.binary_view()}


def common_type(key: object, given: Iterable[pa.DataType]) -> pa.DataType:
    """Returns the type for one key, whatever the order of those given."""
    distinct = _distinct(given)
    common = _common(distinct)
    if common is None:
        raise UnsupportedTypeError(
            f"the key {key!r} is {_listing(distinct)}, whose values cannot be compared; convert it to one type first"
        )
    return common


@contextlib.contextmanager
def naming_types(sides: Iterable[Iterable[pa.DataType]]) -> Iterator[None]:
    """Adds each side's key types to a scheme's refusal of their common ones."""
    try:
        yield
    except UnsupportedTypeError as error:
        found = ", ".join(map(_listing, zip(*sides, strict=True)))
        raise UnsupportedTypeError(f"keys of {found} are placed as one type, but then {error}") from None


def _listing(given: Iterable[pa.DataType]) -> str:
    return " and ".join(sorted(set(map(str, given))))


def _decoded(t: pa.DataType) -> pa.DataType:
    return _decoded(t.value_type) if types.is_dictionary(t) or types.is_run_end_encoded(t) else t


def _distinct(given: Iterable[pa.DataType]) -> set[pa.DataType]:
    return {_decoded(t) for t in given} - {pa.null()}


def _common(given: Collection[pa.DataType]) -> pa.DataType | None:
    distinct = _distinct(given)
    if len(distinct) <= 1:
        return next(iter(distinct), pa.null())
    if any(isinstance(t, pa.BaseExtensionType) for t in distinct):
        return _common([getattr(t, "storage_type", t) for t in distinct])
    for is_member, unite in _FAMILIES:
        if all(map(is_member, distinct)):
            return unite(distinct)
    return None


def _number(given: Collection[pa.DataType]) -> pa.DataType | None:
    if all(map(types.is_floating, given)):
        return max(given, key=lambda t: t.bit_width)
    if any(map(types.is_floating, given)):
        return pa.float64()  # as pandas compares them: what it rounds to one value must meet
    if not any(map(types.is_decimal, given)):
        signed = any(map(types.is_signed_integer, given))
        bits = max(t.bit_width * (2 if signed and types.is_unsigned_integer(t) else 1) for t in given)
        if bits <= 64:
            return pa.type_for_alias(f"{'int' if signed else 'uint'}{bits}")
    scale = max(getattr(t, "scale", 0) for t in given)
    precision = scale + max(map(_whole_digits, given))
    return None if precision > 76 else (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)


def _whole_digits(t: pa.DataType) -> int:
    if types.is_decimal(t):
        return int(t.precision - t.scale)
    return len(str(2 ** (max(t.bit_width, 8) - types.is_signed_integer(t))))


def _finest(given: Collection[pa.DataType]) -> pa.DataType:
    return max(given, key=lambda t: _UNITS.index(t.unit))


def _list(given: Collection[pa.DataType]) -> pa.DataType | None:
    item = _common([t.value_type for t in given])
    return None if item is None else pa.large_list(item)


def _struct(given: Collection[pa.DataType]) -> pa.DataType | None:
    names = {tuple(field.name for field in t) for t in given}
    if len(names) > 1:
        return None
    fields = [(name, _common([t[i].type for t in given])) for i, name in enumerate(names.pop())]
    return None if any(t is None for _, t in fields) else pa.struct(fields)


# What makes a type one of each family, and how several of a family become one.
_FAMILIES: list[tuple[Any, Any]] = [
    (lambda t: types.is_boolean(t) or types.is_integer(t) or types.is_floating(t) or types.is_decimal(t), _number),
    (lambda t: t in _TEXT, lambda _: pa.large_string()),
    (lambda t: t in _TEXT or t in _BINARY or types.is_fixed_size_binary(t), lambda _: pa.large_binary()),
    (lambda t: types.is_timestamp(t) and t.tz is None, _finest),
    (lambda t: types.is_timestamp(t) and t.tz is not None, lambda given: pa.timestamp(_finest(given).unit, "UTC")),
    (types.is_duration, _finest),
    (types.is_time, _finest),
    (types.is_date, lambda _: pa.date32()),
    (lambda t: types.is_list(t) or types.is_large_list(t) or types.is_fixed_size_list(t), _list),
    (types.is_struct, _struct),
]


def converted(key: object, values: Any, to: pa.DataType) -> Any:
    """Returns an array, chunked or not, as another type of its family."""
    if values.null_count == len(values):
        return pa.nulls(len(values), to)
    if values.type == to:
        return values
    try:
        return _cast(values, to)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise UnsupportedTypeError(
            f"the key {key!r} must be {to}, but has {values.type} values that do not fit that ({error}); "
            "convert it to one type first"
        ) from error


def _cast(values: Any, to: pa.DataType) -> Any:
    if types.is_run_end_encoded(values.type):
        values = pc.run_end_decode(values)
    if types.is_dictionary(values.type):
        t = values.type
        entries = to if t.value_type in _TEXT | _BINARY else t.value_type  # Arrow cannot decode views
        values = values.cast(pa.dictionary(t.index_type, entries)).cast(entries)
    if types.is_boolean(values.type) and types.is_decimal(to):
        values = values.cast(pa.int8())
    if types.is_decimal(values.type) and types.is_floating(to):
        values = values.cast(pa.large_string())  # Arrow's own cast may miss the nearest float
    return values.cast(to, safe=not types.is_floating(to))


def nans_as_nulls(values: Any) -> Any:
    """Makes NaN null: to pandas they are one missing value, which it joins to itself."""
    if not types.is_floating(values.type):
        return values
    return pc.if_else(pc.is_nan(values), pa.scalar(None, values.type), values)


def canonical(values: Any) -> Any:
    """Returns floats with one zero and one NaN. Kafka and Picodata hash their bits, which differ among equals."""
    if not types.is_floating(values.type):
        return values
    wide = values.cast(pa.float64())  # Arrow does not add float16
    return pc.if_else(pc.is_nan(wide), math.nan, pc.add(wide, 0.0)).cast(values.type)
