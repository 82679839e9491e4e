"""Python objects as Arrow values.

pyarrow takes a column's type from its first objects and forces the others into that: a datetime after a date loses its
time. It also drops the nanoseconds of pandas' own times.
"""

import datetime
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

# The objects that each of these types holds unchanged. pyarrow forces none into any other type.
_CLASSES: list[tuple[Any, tuple[type, ...]]] = [
    (types.is_timestamp, (datetime.datetime, np.datetime64)),
    (types.is_duration, (datetime.timedelta, np.timedelta64)),
    (types.is_date, (datetime.date, np.datetime64)),
    (types.is_time, (datetime.time,)),
    (types.is_binary, (bytes, bytearray, memoryview)),
]


def may_be_forced(t: pa.DataType) -> bool:
    """Whether pyarrow may have changed objects to which it gave this type."""
    if types.is_dictionary(t):
        return may_be_forced(t.value_type)
    return any(is_it(t) for is_it, _ in _CLASSES) or any(may_be_forced(t.field(i).type) for i in range(t.num_fields))


def exact(values: Any, array: Any) -> Any:
    """Returns the array that pyarrow made of a pandas column, or one that is true to it, or raises ValueError."""
    holding = array.type
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.categories.dtype == object:
        entries = _type_for(values.dtype.categories.to_numpy(), holding.value_type)
        holding = pa.dictionary(holding.index_type, entries, holding.ordered)
    elif values.dtype == object:
        holding = _type_for(values.to_numpy(), holding)
    return array if holding == array.type else pa.array(values, holding, from_pandas=True)


def _type_for(objects: Iterable[Any], guess: pa.DataType) -> pa.DataType:
    if not may_be_forced(guess):
        return guess
    objects = objects if isinstance(objects, np.ndarray) else np.fromiter(objects, object)
    if set(map(type, objects)) - {type(None)} in ({datetime.date}, {bytes}):  # the usual cases, at less cost
        return guess
    present = objects[pd.notna(objects)].tolist()
    if types.is_struct(guess):
        return pa.struct(
            f.with_type(_type_for((o.get(f.name, o.get(f.name.encode())) for o in present), f.type)) for f in guess
        )
    if types.is_list(guess):
        return pa.list_(_type_for(itertools.chain.from_iterable(present), guess.value_type))

    found = set(map(type, present))
    held = next(classes for is_it, classes in _CLASSES if is_it(guess))
    has_datetimes = any(issubclass(c, datetime.datetime) for c in found)
    if not all(issubclass(c, held) for c in found) or (has_datetimes and types.is_date(guess)):
        raise ValueError(f"it mixes {' and '.join(sorted(c.__name__ for c in found))}")
    zone = getattr(guess, "tz", None)
    if (has_datetimes or types.is_time(guess)) and any((o.tzinfo is None) != (zone is None) for o in present):
        raise ValueError("it mixes times with and without a zone" if has_datetimes else "a time of day has a zone")
    if pd.Timestamp in found and any(getattr(o, "nanosecond", 0) for o in present):
        return pa.timestamp("ns", zone)
    if pd.Timedelta in found and any(getattr(o, "nanoseconds", 0) for o in present):
        return pa.duration("ns")
    return guess
