"""The usual join of two partitions, by columns of equal dtypes, sooner than pandas does it.

pandas numbers the keys of both frames, in arrays that grow as it goes. Here only the shorter frame's keys are put in a
hash table, and a frame whose rows each come out once is not copied.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cleave.dask._frames import frame_of

# Whether each join keeps the unmatched rows of the left and of the right.
KEEPS = {"inner": (False, False), "left": (True, False), "right": (False, True), "outer": (True, True)}
_NONE = -1  # in place of a row or a code
_GLANCE = 2**13  # so many keys show at little cost whether repeats are common
_EXACT_IN_ARROW = [pa.types.is_integer, pa.types.is_temporal, pa.types.is_string, pa.types.is_large_string]


def joined_plainly(left: pd.DataFrame, right: pd.DataFrame, pairs: Sequence[tuple[Any, Any]], how: str) -> Any:
    """Returns the columns that pandas would, under labels of no meaning, or None if this join is left to pandas."""
    keys = [(_hashable(left[a]), _hashable(right[b])) for a, b in pairs if left[a].dtype == right[b].dtype]
    if len(keys) < len(pairs) or any(ours is None for ours, _ in keys) or len(left) == 0 or len(right) == 0:
        return None
    if any(isinstance(dtype, np.dtype) and dtype.kind in "SV" for dtype in [*left.dtypes, *right.dtypes]):
        return None  # NumPy's bytes and records have no missing value
    if len(left) >= len(right):
        left_rows, right_rows = _rows(keys, *KEEPS[how])
    else:
        right_rows, left_rows = _rows([pair[::-1] for pair in keys], *KEEPS[how][::-1])

    shared = [a for a, b in pairs if a == b]
    first = _taken(left, left_rows)
    if left_rows is not None and KEEPS[how][1]:  # where the left has no row, a shared key is the right's
        theirs = np.arange(len(right)) if right_rows is None else right_rows
        either = np.where(left_rows == _NONE, len(left) + theirs, left_rows)
        for label in shared:
            first[label] = pd.concat([left[label], right[label]], ignore_index=True).array.take(either)
    return pd.concat([first, _taken(right.drop(columns=shared), right_rows)], axis="columns")


def _hashable(key: pd.Series) -> Any:
    """Returns an index or an Arrow array whose values are equal where pandas takes them for equal, or None."""
    if isinstance(key.dtype, np.dtype):
        values = key.to_numpy().view(np.int64) if key.dtype.kind in "mM" else key.to_numpy()
        is_number = values.dtype.kind in "iu" or values.dtype in (np.float32, np.float64)
        return pd.Index(values, copy=False) if is_number else None
    if isinstance(key.array, pd.arrays.ArrowExtensionArray | pd.arrays.IntegerArray | pd.arrays.DatetimeArray):
        array = pa.chunked_array(pa.array(key.array))
        return array if any(test(array.type) for test in _EXACT_IN_ARROW) else None
    return None


def _rows(keys: Sequence[tuple[Any, Any]], *keeps: bool) -> tuple[Any, Any]:
    """Takes each key of the long frame and of the short one, and returns each result's row of both.

    None stands for every row, in order.
    """
    (long, short), *others = keys
    are_integers = not others and isinstance(short, pd.Index) and short.dtype.kind in "iu"
    if are_integers and not (short[:_GLANCE].is_unique and short.is_unique):
        return _paired(long, short, *keeps)
    codes = _codes(keys)
    if np.array_equal(codes.short, np.arange(len(codes.short))):
        return _looked_up(codes.long, len(codes.short), *keeps)
    return _paired(codes.long, codes.short, *keeps)


class _Codes(NamedTuple):
    """Numbers below the short frame's length, which are equal for equal keys."""

    long: Any  # _NONE for a key that the short frame lacks
    short: Any


def _codes(keys: Sequence[tuple[Any, Any]]) -> _Codes:
    codes = _codes_of_one(*keys[0])
    for pair in keys[1:]:
        more, count = _codes_of_one(*pair), len(codes.short)
        long = np.where(np.minimum(codes.long, more.long) == _NONE, _NONE, codes.long * count + more.long)
        codes = _codes_of_one(pd.Index(long), pd.Index(codes.short * count + more.short))
    return codes


def _codes_of_one(long: Any, short: Any) -> _Codes:
    if isinstance(short, pa.ChunkedArray):
        found = pc.index_in(pa.chunked_array(long.chunks + short.chunks), short).fill_null(_NONE).cast(pa.int64())
        return _Codes(*np.split(found.to_numpy(), [len(long)]))
    codes, distinct = (np.arange(len(short)), short) if short.is_unique else short.factorize(use_na_sentinel=False)
    return _Codes(distinct.get_indexer(long), codes)


def _looked_up(found: Any, count: int, keeps_long: bool, keeps_short: bool) -> tuple[Any, Any]:
    """Takes the one row, of the short frame's count, that each row of the long frame matches."""
    long, short = None, found
    if not keeps_long and found.min() == _NONE:
        long = np.flatnonzero(found != _NONE)
        short = found.take(long)
    if keeps_short:
        met = np.zeros(count + 1, bool)  # the last is for _NONE
        met[found] = True
        if len(unmatched := np.flatnonzero(~met[:-1])) > 0:
            long = np.concatenate([np.arange(len(short)) if long is None else long, np.full(len(unmatched), _NONE)])
            short = np.concatenate([short, unmatched])
    return long, short


def _paired(long: Any, short: Any, keeps_long: bool, keeps_short: bool) -> tuple[Any, Any]:
    """Takes integers that may repeat on both sides."""
    first = pa.table({"key": np.asarray(long), "long": np.arange(len(long))})
    second = pa.table({"key": np.asarray(short), "short": np.arange(len(short))})
    kind = [["inner", "right outer"], ["left outer", "full outer"]][keeps_long][keeps_short]
    pairs = first.join(second, "key", join_type=kind, coalesce_keys=False, right_suffix="'", use_threads=False)
    return pairs["long"].fill_null(_NONE).to_numpy(), pairs["short"].fill_null(_NONE).to_numpy()


def _taken(frame: pd.DataFrame, rows: Any) -> pd.DataFrame:
    if rows is None:
        return frame.reset_index(drop=True)
    fills = rows.min(initial=0) == _NONE
    return frame_of(
        [column.array.take(rows, allow_fill=fills) for _, column in frame.items()], len(rows), frame.columns
    )
