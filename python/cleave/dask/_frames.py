"""Between pandas and Arrow. Keys are converted for what they mean, and the rest so that it comes back as it was."""

import pickle
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import has_known_categories

import cleave


def _levels_and_columns(frame: pd.DataFrame) -> Iterator[Any]:
    yield from (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    yield from (column for _, column in frame.items())


class Keys:
    """A scheme's key columns in the partitions of one frame. A key may also be a level of the index.

    A partition's dtypes can differ from the frame's: one null turns int64 into float64, which hashes differently. So
    keys are converted to the frame's own types.
    """

    def __init__(self, scheme: cleave.Scheme, meta: pd.DataFrame) -> None:
        self.scheme = scheme
        names = scheme.columns
        self.columns: list[Hashable] = [label for label in meta.columns if str(label) in names]
        self._levels = [n for n in meta.index.names if n in names and n not in map(str, self.columns)]
        self._types = [_key_type(values) for values in self._values(meta)]

    def _values(self, frame: pd.DataFrame) -> list[Any]:
        return [frame[label] for label in self.columns] + [frame.index.get_level_values(n) for n in self._levels]

    def table(self, partition: pd.DataFrame) -> pa.Table:
        """Returns the keys, after a column that only counts the rows."""
        keys = [_key_array(*key) for key in zip(self._values(partition), self._types, strict=True)]
        return pa.table([pa.nulls(len(partition)), *keys], names=["(rows)", *map(str, self.columns + self._levels)])


def _key_type(declared: Any) -> pa.DataType | None:
    """Returns None for categories that the frame does not know. Their type is unknown too, and is taken for strings."""
    if isinstance(declared.dtype, pd.CategoricalDtype):
        return _key_type(declared.dtype.categories) if has_known_categories(declared) else None
    return pa.large_string() if declared.dtype == object else pa.array(declared).type


def _key_array(values: Any, arrow_type: pa.DataType | None) -> pa.Array:
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if arrow_type is None:
        arrow_type = pa.large_string()
        if (
            pd.api.types.infer_dtype(values.dtype.categories if categorical else values) != "string"
            and values.notna().any()
        ):
            raise cleave.UnsupportedTypeError(
                f"key column {values.name!r} has categories that are not strings, and whose type the frame does not "
                "know; call categorize, or give the column its values' type with astype"
            )
    if len(values) == 0 or (pd.isna(values.array[:1]).all() and values.isna().all()):
        return pa.nulls(len(values), arrow_type)  # pandas gives such a partition whatever dtype it likes
    if categorical:
        codes = values.array.codes
        entries = _key_array(values.dtype.categories.rename(values.name), arrow_type)
        return entries.take(pa.array(codes, mask=codes < 0))
    try:
        array = pa.array(values, type=arrow_type if values.dtype == object else None, from_pandas=True)
        return array if arrow_type == array.type else array.cast(arrow_type)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise cleave.UnsupportedTypeError(
            f"key column {values.name!r} must be {arrow_type}, as the frame's dtype says, but a partition has other "
            f"values ({error}); give the column its real type with astype, such as a pandas.ArrowDtype"
        ) from error


def encode(partition: pd.DataFrame) -> tuple[list[pa.Array], bytes]:
    """Returns the index levels and the columns as Arrow arrays, and the dtypes with which `decode` restores them."""
    pairs = [_encode(values) for values in _levels_and_columns(partition)]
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
    names = meta.index.names
    levels = [pd.Index(a, dtype=a.dtype, name=name, copy=False, tupleize_cols=False) for a, name in zip(arrays, names)]  # noqa: B905
    columns = {i: pd.Series(a, dtype=a.dtype, copy=False) for i, a in enumerate(arrays[len(names) :])}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    frame.index = pd.MultiIndex.from_arrays(levels) if isinstance(meta.index, pd.MultiIndex) else levels[0]
    frame.columns = meta.columns
    return frame


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufmM" and dtype.itemsize <= 8


def _has_labels(dtype: pd.CategoricalDtype) -> bool:
    """Such categories commonly differ between partitions, so they travel as a dictionary, which Arrow unites."""
    return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)


def _encode(values: Any) -> tuple[pa.Array, Any]:
    dtype = values.dtype
    if _is_plain(dtype):
        return pa.array(values.to_numpy().view(f"u{dtype.itemsize}")), dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.array.codes
        if not _has_labels(dtype):
            return pa.array(codes), dtype
        labels = pa.chunked_array(pa.array(dtype.categories)).combine_chunks().cast(pa.large_string())
        dictionary = pa.DictionaryArray.from_arrays(pa.array(codes, pa.int32(), mask=codes < 0), labels)
        return dictionary, pd.CategoricalDtype(dtype.categories[:0])
    if hasattr(dtype, "__from_arrow__"):
        return pa.array(values), dtype
    return pa.array([pickle.dumps(value) for value in values], pa.large_binary()), dtype


def _decode(column: pa.ChunkedArray, dtype: Any) -> Any:
    if _is_plain(dtype):
        return np.require(column.to_numpy(), requirements="W").view(dtype)
    array = pa.concat_arrays(column.chunks)
    if isinstance(dtype, pd.CategoricalDtype):
        if not _has_labels(dtype):
            return pd.Categorical.from_codes(array.to_numpy().copy(), dtype=dtype)
        labels = dtype.categories.dtype.__from_arrow__(pa.concat_arrays([array.dictionary]))
        return pd.Categorical.from_codes(array.indices.fill_null(-1).to_numpy(), labels)
    if hasattr(dtype, "__from_arrow__"):
        return dtype.__from_arrow__(array)
    objects = np.fromiter(map(pickle.loads, array.to_pylist()), object, len(array))
    if isinstance(dtype, np.dtype):
        return objects.astype(dtype, copy=False)
    return pd.array(objects, dtype=dtype)
