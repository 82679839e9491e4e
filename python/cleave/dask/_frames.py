"""Takes a partition apart for a shuffle, and puts it together so that it comes back as it was."""

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import strip_unknown_categories


def conformed(partition: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """Returns a partition with the frame's columns, in the frame's order."""
    if partition.columns.equals(columns):
        return partition
    if not columns.is_unique or len(partition.columns) != len(columns) or set(partition.columns) != set(columns):
        raise ValueError(f"a partition has the columns {list(partition.columns)}, and the frame {list(columns)}")
    return partition[columns]


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Labels the columns by position. Dask's own code goes wrong on labels that repeat or have levels."""
    return frame.set_axis(range(len(frame.columns)), axis="columns")


def frame_of(arrays: Sequence[Any], rows: int, columns: pd.Index) -> pd.DataFrame:
    """Returns a frame that copies no array, and infers no dtype."""
    index = pd.RangeIndex(rows)
    series = {i: pd.Series(a, index, a.dtype, copy=False) for i, a in enumerate(arrays)}
    frame = pd.DataFrame(series, index, copy=False)
    frame.columns = columns
    return frame


def joined(frames: Sequence[pd.DataFrame], meta: pd.DataFrame) -> pd.DataFrame:
    """Concatenates frames that have the columns of `meta`, and unites their categories where that keeps an order."""
    if len(frames) == 1:
        return frames[0]
    if not frames:
        return strip_unknown_categories(numbered(meta)).set_axis(meta.columns, axis="columns")
    whole = pd.concat([numbered(frame) for frame in frames])
    for i, dtype in enumerate(whole.dtypes):
        if isinstance(meta.dtypes.iloc[i], pd.CategoricalDtype) and not isinstance(dtype, pd.CategoricalDtype):
            whole[i] = _united([frame.iloc[:, i].array for frame in frames], whole[i].array)
    if isinstance(meta.index, pd.CategoricalIndex) and not isinstance(whole.index, pd.CategoricalIndex):
        whole.index = pd.Index(_united([frame.index.array for frame in frames], whole.index), name=meta.index.name)
    return whole.set_axis(meta.columns, axis="columns")


def _united(arrays: Sequence[Any], values: Any) -> Any:
    try:
        return pd.api.types.union_categoricals(arrays)
    except TypeError:  # their categories differ in type, or have orders of their own
        return values if any(getattr(array, "ordered", False) for array in arrays) else pd.Categorical(values)


def encode(partition: pd.DataFrame, with_index: bool = True) -> tuple[list[pa.Array], bytes]:
    """Returns the index levels and the columns as Arrow arrays, and the dtypes with which `decode` restores them."""
    levels = [partition.index.get_level_values(level) for level in range(partition.index.nlevels) if with_index]
    pairs = [_encode(values) for values in [*levels, *(column for _, column in partition.items())]]
    return [array for array, _ in pairs], pickle.dumps([dtype for _, dtype in pairs])


def same_dtypes(these: bytes, those: bytes) -> bool:
    """Compares what `encode` gave. Equal dtypes may pickle differently, and "equal" categories differ in order."""
    return these == those or all(
        type(a) is type(b) and a == b and (not isinstance(a, pd.CategoricalDtype) or a.categories.equals(b.categories))
        for a, b in zip(pickle.loads(these), pickle.loads(those), strict=True)
    )


def decode(table: pa.Table, dtypes: bytes, meta: pd.DataFrame) -> pd.DataFrame:
    """Returns a frame with the names of `meta`, in memory of its own."""
    arrays = [_decode(c, dtype) for c, dtype in zip(table.columns, pickle.loads(dtypes), strict=True)]
    count = len(arrays) - len(meta.columns)
    frame = frame_of(arrays[count:], len(table), meta.columns)
    if count > 0:
        named = zip(arrays, meta.index.names, strict=False)
        levels = [pd.Index(a, dtype=a.dtype, name=name, copy=False, tupleize_cols=False) for a, name in named]
        frame.index = pd.MultiIndex.from_arrays(levels) if isinstance(meta.index, pd.MultiIndex) else levels[0]
    return frame


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufmM" and dtype.itemsize <= 8


def _has_text(dtype: pd.CategoricalDtype) -> bool:
    """Unordered strings commonly differ between partitions, so they travel as a dictionary, which Arrow unites."""
    return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)


def _encode(values: Any) -> tuple[pa.Array, Any]:
    dtype = values.dtype
    if _is_plain(dtype):
        return pa.array(values.to_numpy().view(f"u{dtype.itemsize}")), dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.array.codes
        if not _has_text(dtype):
            return pa.array(codes), dtype
        entries = pa.chunked_array(pa.array(dtype.categories)).combine_chunks().cast(pa.large_string())
        dictionary = pa.DictionaryArray.from_arrays(pa.array(codes, pa.int32(), mask=codes < 0), entries)
        return dictionary, pd.CategoricalDtype(dtype.categories[:0])
    if hasattr(dtype, "__from_arrow__"):
        return pa.array(values), dtype
    return pa.array([pickle.dumps(value) for value in values], pa.large_binary()), dtype


def _decode(column: pa.ChunkedArray, dtype: Any) -> Any:
    if _is_plain(dtype):
        return np.require(column.to_numpy(), requirements="W").view(dtype)
    array = pa.concat_arrays(column.chunks)
    if isinstance(dtype, pd.CategoricalDtype):
        if not _has_text(dtype):
            return pd.Categorical.from_codes(array.to_numpy().copy(), dtype=dtype)
        entries = dtype.categories.dtype.__from_arrow__(pa.concat_arrays([array.dictionary]))
        return pd.Categorical.from_codes(array.indices.fill_null(-1).to_numpy(), entries)
    if hasattr(dtype, "__from_arrow__"):
        return dtype.__from_arrow__(array)
    objects = np.fromiter(map(pickle.loads, array.to_pylist()), object, len(array))
    if isinstance(dtype, np.dtype):
        return objects.astype(dtype, copy=False)
    return pd.array(objects, dtype=dtype)
