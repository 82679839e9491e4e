"""Where a frame has a scheme's keys, and the types as which they are placed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import has_known_categories

from cleave import Replicate, Scheme, SchemeError, Spread, UnsupportedTypeError, route
from cleave._frames import Level, array_of, find, key_table, values_of
from cleave._key_types import canonical, common_type, converted, nans_as_nulls
from cleave._schemes import check


class Key(NamedTuple):
    name: str  # in the scheme
    source: Hashable  # a column's label, or a Level
    type: pa.DataType


@dataclass(frozen=True)
class Keys:
    """A scheme's keys in the partitions of one frame.

    A partition's dtypes can differ from the frame's: one null turns int64 into float64, which hashes differently. So
    keys are converted to types that are fixed beforehand.
    """

    scheme: Scheme
    keys: tuple[Key, ...]
    for_join: bool = False  # equal floats must meet, even where the scheme's system hashes their bits

    @staticmethod
    def of(scheme: Scheme, meta: pd.DataFrame) -> "Keys":
        """Returns keys of the frame's own types. One whose dtype does not tell is taken for strings."""
        check(scheme)
        refuse_hot_keys(scheme)
        found = find(meta, scheme.columns).items()
        types = (declared_type(values_of(meta, source)) or pa.large_string() for _, source in found)
        return Keys(scheme, tuple(Key(*key, t) for key, t in zip(found, types, strict=True)))

    @property
    def sources(self) -> list[Hashable]:
        return [key.source for key in self.keys]

    def table(self, partition: pd.DataFrame) -> pa.Table:
        arrays = {key.name: _key_array(values_of(partition, key.source), key.type) for key in self.keys}
        if self.for_join:
            arrays = {name: canonical(array) for name, array in arrays.items()}
        return key_table(partition, arrays, self.scheme.columns)

    def ids(self, partition: pd.DataFrame, first_row: int = 0) -> Any:
        """Returns a NumPy array. Dask gives each task one core."""
        return pa.array(route(self.table(partition), self.scheme, first_row=first_row, threads=1)).to_numpy()


def refuse_hot_keys(scheme: Scheme) -> None:
    if isinstance(scheme, Spread | Replicate):
        raise SchemeError(
            "a spread goes by a row's position, which may change when Dask computes a partition again; "
            "cleave.dask.merge spreads hot keys safely by itself, if it is given no scheme"
        )


def meta_of(frame: dd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, dd.DataFrame) or not isinstance(frame._meta, pd.DataFrame):
        library = type(frame).__module__.partition(".")[0]
        raise TypeError(
            f"the frame must be a Dask DataFrame of pandas partitions, not a {library} {type(frame).__name__}"
        )
    return frame._meta


def declared_type(empty: Any) -> pa.DataType | None:
    """Returns None for objects, and for categories that the frame does not know."""
    if isinstance(empty.dtype, pd.CategoricalDtype):
        categories = empty.dtype.categories
        return array_of(categories.rename(empty.name)).type if has_known_categories(empty) else None
    return None if empty.dtype == object else array_of(empty).type


def actual_type(partition: pd.DataFrame, source: Hashable) -> pa.DataType:
    """Returns the null type where there are no values: pandas gives such a partition whatever dtype it likes."""
    array = _plain(values_of(partition, source))
    return array.type if array.null_count < len(array) else pa.null()


def _plain(values: Any) -> Any:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return nans_as_nulls(array_of(values))
    codes = values.array.codes
    return array_of(values.dtype.categories.rename(values.name)).take(pa.array(codes, mask=codes < 0))


def _key_array(values: Any, to: pa.DataType) -> Any:
    array = _plain(values)
    if array.type != to and array.null_count < len(array):
        try:
            common_type(values.name, [array.type, to])
        except UnsupportedTypeError:
            raise UnsupportedTypeError(
                f"the key {values.name!r} must be {to}, going by the frame's dtype, but a partition has {array.type}; "
                "give it its real type with astype, such as a pandas.ArrowDtype, or for categories call categorize"
            ) from None
    return converted(values.name, array, to)


def can_project(meta: pd.DataFrame) -> bool:
    """Whether Dask selects the right columns by their labels."""
    return bool(meta.columns.is_unique and meta.columns.nlevels == 1)


def columns_among(sources: Iterable[Hashable]) -> list[Hashable]:
    return [source for source in dict.fromkeys(sources) if not isinstance(source, Level)]


def narrowed(frame: dd.DataFrame, sources: Iterable[Hashable]) -> dd.DataFrame:
    """Returns a frame that still has these keys, and that Dask may compute sooner."""
    return frame[columns_among(sources)] if can_project(frame._meta) else frame
