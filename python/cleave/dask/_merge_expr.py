"""The merge as expressions for Dask's optimiser. Like those of the shuffle, none claims any partitioning.

None is Blockwise, either. Dask would trace that to two frames, and so pair the result's columns by their row labels,
which repeat.
"""

# ruff: noqa: RUF012 (Expr declares its class variables as a list and a dict)

import functools
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
from dask._task_spec import List, Task, TaskRef
from dask.dataframe.dask_expr._expr import Index, Projection, determine_column_projection
from dask.dataframe.utils import has_known_categories
from dask.utils import get_default_shuffle_method

from cleave.dask import _hot
from cleave.dask._expr import CleaveShuffle, Layer, Step, placed, result_of
from cleave.dask._frames import joined
from cleave.dask._join import Join
from cleave.dask._keys import can_project

Freedom = Literal["none", "hot keys", "any"]
"""Which rows may be elsewhere than the scheme puts them."""


class _Merging(Step):
    """Has the operands `join` and `outputs`."""

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.join.meta

    def _divisions(self) -> Any:
        return (None,) * (self.outputs + 1)


class CleaveMerge(_Merging):
    _parameters = ["left", "right", "join", "keys", "outputs", "freedom"]

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        frames = self.left, self.right
        if not isinstance(parent, Projection | Index) or not all(can_project(e._meta) for e in (self, *frames)):
            return None
        used = determine_column_projection(self, parent, dependents)
        wanted = used if isinstance(used, list) else [used]
        kept = [[label for label in frame.columns if self.join.needs(label, wanted)] for frame in frames]
        if kept == [frame.columns for frame in frames]:
            return None
        left, right = self.left[kept[0]], self.right[kept[1]]
        narrower = CleaveMerge(left, right, self.join.of(left._meta, right._meta), *self.operands[3:])
        return type(parent)(narrower, *parent.operands[1:])

    def _lower(self) -> Any:
        frames = [self.left, self.right]
        divisible = [self.freedom != "none" and self.join.may_divide(side) for side in (0, 1)]
        for side in (0, 1):
            meets_all = frames[1 - side].npartitions == 1 and (divisible[side] or self.outputs == 1)
            if self.freedom == "any" and meets_all and frames[side].npartitions <= self.outputs:
                return CleaveBroadcast(*frames, self.join, self.outputs)

        spreads = tuple(divisible[side] and min(frames[side].npartitions, self.outputs) > 1 for side in (0, 1))
        hot = CleaveHotKeys(*frames, self.keys, self.outputs, spreads) if any(spreads) else None
        empties = CleaveEmpties(*frames) if any(_has_unknown_categories(frame._meta) for frame in frames) else None
        if get_default_shuffle_method() == "p2p":
            return CleaveMergeP2P(*frames, self.join, self.keys, self.outputs, hot, empties)
        moved = (CleaveShuffle(frames[side], self.keys[side], self.outputs, hot, side) for side in (0, 1))
        return CleavePairs(*moved, self.join, self.outputs, empties)


class CleaveBroadcast(_Merging):
    """Merges a frame that has one partition with each partition of the other, which stays where it is."""

    _parameters = ["left", "right", "join", "outputs"]

    def _task(self, name: Any, index: int) -> Task:
        frames = self.left, self.right
        if all(index >= frame.npartitions for frame in frames):  # the optimiser has fused small partitions
            return Task(name, joined, [], self._meta)
        return Task(name, self.join, *(TaskRef((frame._name, min(index, frame.npartitions - 1))) for frame in frames))


class CleavePairs(_Merging):
    """Merges each pair of partitions."""

    _parameters = ["left", "right", "join", "outputs", "empties"]

    def _task(self, name: Any, index: int) -> Task:
        pair = (TaskRef((frame._name, index)) for frame in (self.left, self.right))
        return Task(name, _merged, *pair, self.join, result_of(self.empties))


class CleaveMergeP2P(_Merging):
    """Shuffles both frames at once, and merges each pair of partitions in the task that takes them out."""

    _parameters = ["left", "right", "join", "keys", "outputs", "hot", "empties"]

    def _layer(self) -> Layer:
        from cleave.dask import _p2p  # which needs distributed

        frames = []
        for side, frame in enumerate([self.left, self.right]):
            inputs = placed(frame, self.keys[side], self.outputs, result_of(self.hot), side)
            frames.append(_p2p.Moved(inputs, frame._meta, self.join.reads_index))
        return _p2p.layer(self._name, frames, self.outputs, _merged, self.join, result_of(self.empties))


def _merged(left: pd.DataFrame, right: pd.DataFrame, join: Join, empties: Sequence[Any] | None) -> pd.DataFrame:
    if empties is not None:
        left, right = (rows if len(rows) else empty for rows, empty in zip([left, right], empties, strict=True))
    return join(left, right)


class _OnePair(Step):
    """Has one result, which is no frame, with a part for each side of a join."""

    _meta = None

    def _divisions(self) -> Any:
        return None, None


class CleaveHotKeys(_OnePair):
    _parameters = ["left", "right", "keys", "outputs", "spreads"]

    def _layer(self) -> Layer:
        left, right = self._tallies(self.left, 0), self._tallies(self.right, 1)
        refs = (List(*(task.ref() for task in tasks)) for tasks in (left, right))
        found = Task(
            (self._name, 0), _hot.hot_keys, self.outputs, [self.left.npartitions, self.right.npartitions], *refs
        )
        return {task.key: task for task in [*left, *right, found]}

    def _tallies(self, frame: Any, side: int) -> list[Task]:
        name, keys = f"tally-{self._name}", self.keys[side]
        counted = _hot.counted(frame.npartitions) if self.spreads[side] else []
        return [Task((name, side, i), _hot.tally, TaskRef((frame._name, i)), keys, self.outputs) for i in counted]


class CleaveEmpties(_OnePair):
    """Empty partitions with the real type of unknown categories, which the nulls of an outer join then have."""

    _parameters = ["left", "right"]

    def _task(self, name: Any, index: int) -> Task:
        frames = self.left, self.right
        firsts = (TaskRef((f._name, 0)) if _has_unknown_categories(f._meta) else f._meta for f in frames)
        return Task(name, _emptied, *firsts)


def _emptied(*partitions: pd.DataFrame) -> list[pd.DataFrame]:
    return [partition.take([]) for partition in partitions]


def _has_unknown_categories(meta: pd.DataFrame) -> bool:
    categorical = (i for i, dtype in enumerate(meta.dtypes) if isinstance(dtype, pd.CategoricalDtype))
    return not all(has_known_categories(meta.iloc[:, i]) for i in categorical)
