"""A join: both frames are shuffled by keys of one type, and each pair of partitions is merged."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask._collections import new_collection
from dask.base import compute
from dask.delayed import delayed

from cleave import Hash, Range, Scheme, SchemeError
from cleave._frames import Level, values_of
from cleave._key_types import common_type, naming_types
from cleave._ranges import range_of
from cleave._schemes import check_joins, name_of
from cleave.dask._expr import count_outputs
from cleave.dask._join import Join
from cleave.dask._keys import Key, Keys, actual_type, declared_type, meta_of, narrowed, refuse_hot_keys
from cleave.dask._merge_expr import CleaveMerge, Freedom
from cleave.dask._sample import sample_of

Labels = Hashable | Sequence[Hashable]


class _Side(NamedTuple):
    frame: dd.DataFrame
    sources: list[Hashable]  # of the join's keys

    def values(self) -> list[Any]:
        return [values_of(self.frame._meta, source) for source in self.sources]


def merge(
    left: dd.DataFrame,
    right: dd.DataFrame,
    how: Literal["inner", "left", "right", "outer", "left_anti", "right_anti"] = "inner",
    on: Labels = None,
    *,
    left_on: Labels = None,
    right_on: Labels = None,
    left_index: bool = False,
    right_index: bool = False,
    suffixes: Sequence[str | None] = ("_x", "_y"),
    indicator: bool | str = False,
    validate: str | None = None,
    scheme: Scheme | None = None,
    npartitions: int | None = None,
) -> dd.DataFrame:
    """Returns the rows that `pandas.merge` would, whose arguments it takes, in another order.

    It is lazy, except that it first computes keys whose dtype does not tell their type (objects and unknown
    categories), and samples both frames for a `Range` with no boundaries.

    Hot keys are spread over several partitions where the join allows it, and a frame of one partition is not shuffled.

    Args:
        scheme: places the rows, and spreads none. Its columns are some or all of the keys, by either frame's names.
        npartitions: for the default scheme, which is a hash of all the keys. By default, the most that a frame has.
    """
    if how == "cross":  # type: ignore[comparison-overlap]
        raise ValueError("a cross join has no keys to partition by")
    if scheme is not None and npartitions is not None:
        raise TypeError("a scheme has its own number of partitions: give one or the other")
    options = {"how": how, "on": on, "left_on": left_on, "right_on": right_on, "suffixes": suffixes}
    options |= {"left_index": left_index, "right_index": right_index, "indicator": indicator, "validate": validate}
    if on is None and left_on is None and right_on is None and not left_index and not right_index:
        on = list(meta_of(left).columns.intersection(meta_of(right).columns))
    sides = (
        _side(left, left_on if on is None else on, left_index),
        _side(right, right_on if on is None else on, right_index),
    )
    # pandas gives the unmatched rows of such an index the label of some other row.
    for side, is_index, name in zip(sides, (left_index, right_index), ("left", "right"), strict=True):
        keeps_unmatched = how in (name, f"{name}_anti", "outer")
        if is_index and len(side.sources) > 1 and (keeps_unmatched or left_index == right_index):
            raise ValueError(f"the {name} index has several levels: for this join, name them with on= or {name}_on=")
    # Arguments that do not pair the keys up are left for pandas to refuse, as Join calls it.
    pairs = list(zip(sides[0].sources, sides[1].sources, strict=False))
    own = _types(sides)
    common = [common_type(key.name, types) for key, *types in zip(sides[0].values(), *own, strict=False)]
    join = Join(left._meta, right._meta, pairs, options)

    if scheme is None:
        freedom: Freedom = "any" if npartitions is None else "hot keys"
        places = list(range(len(pairs)))
        scheme = Hash(places, max(left.npartitions, right.npartitions) if npartitions is None else npartitions)
    else:
        refuse_hot_keys(scheme)
        check_joins(scheme)
        freedom = "none"
        places = [_place_of(name, sides) for name in scheme.columns]

    def keys_of(side: _Side, scheme: Scheme) -> Keys:
        named = zip(scheme.columns, places, strict=True)
        return Keys(scheme, tuple(Key(name, side.sources[i], common[i]) for name, i in named), for_join=True)

    if isinstance(scheme, Range) and not scheme.has_boundaries:
        scheme = range_of([sample_of(side.frame, keys_of(side, scheme), scheme, 0) for side in sides])
    keys = keys_of(sides[0], scheme), keys_of(sides[1], scheme)
    with naming_types(own):
        outputs = count_outputs(left._meta, keys[0])
    joined: dd.DataFrame = new_collection(CleaveMerge(left.expr, right.expr, join, keys, outputs, freedom))
    return joined


def _side(frame: dd.DataFrame, labels: Labels, is_index: bool) -> _Side:
    meta = meta_of(frame)
    if labels is None:
        return _Side(frame, [Level(i) for i in range(meta.index.nlevels) if is_index])
    return _Side(frame, [_source(meta, k) for k in (labels if isinstance(labels, list | tuple) else [labels])])


def _source(meta: pd.DataFrame, label: Hashable) -> Hashable:
    if isinstance(label, Hashable) and label in meta.columns and meta[label].ndim == 1:
        return label
    if isinstance(label, Hashable) and label in meta.index.names:
        return Level(meta.index.names.index(label))
    raise SchemeError(f"the key {label!r} must name one column or index level; the columns are {list(meta.columns)}")


def _place_of(name: str, sides: Sequence[_Side]) -> int:
    for side in sides:
        names = [name_of(key.name) for key in side.values()]
        if name in names:
            return names.index(name)
    raise SchemeError(f"the scheme's column {name!r} is not a key of the join, so it could separate rows that match")


def _types(sides: Sequence[_Side]) -> list[list[pa.DataType]]:
    """Returns the type of each key of each side, from its values where the dtype does not tell."""
    types = [[declared_type(key) for key in side.values()] for side in sides]
    unknown = [(s, k) for s, own in enumerate(types) for k, t in enumerate(own) if t is None]
    for (s, k), found in zip(unknown, compute(*(_found(sides[s], k) for s, k in unknown)), strict=True):
        types[s][k] = common_type(sides[s].values()[k].name, found)
    return types


def _found(side: _Side, k: int) -> list[Any]:
    return [delayed(actual_type)(p, side.sources[k]) for p in narrowed(side.frame, side.sources).to_delayed()]
