"""The shuffle as expressions for Dask's optimiser.

None of them claims that its rows are partitioned by the keys. Dask would take that for its own hash, and skip the
shuffle of a later join.
"""

# ruff: noqa: RUF012 (Expr declares its class variables as a list and a dict)

import functools
import itertools
import operator
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import dask.dataframe as dd
import pandas as pd
import partd
from dask._collections import new_collection
from dask._task_spec import List, Task, TaskRef
from dask.dataframe.dask_expr._expr import Blockwise, Expr, Projection, determine_column_projection
from dask.dataframe.dask_expr._shuffle import Shuffle
from dask.dataframe.shuffle import maybe_buffered_partd
from dask.utils import get_default_shuffle_method

import cleave
from cleave.dask import _disk
from cleave.dask._frames import numbered
from cleave.dask._internals import IDS
from cleave.dask._keys import Keys, can_project, columns_among
from cleave.dask._placer import Placer

_MOST_PARTITIONS = 2**24

Layer = dict[Any, Task]
Inputs = list[tuple[TaskRef, Task]]  # each partition of a frame, and its Placer


def shuffled(frame: dd.DataFrame, keys: Keys) -> dd.DataFrame:
    result: dd.DataFrame = new_collection(CleaveShuffle(frame.expr, keys, count_outputs(frame._meta, keys)))
    return result


def count_outputs(meta: pd.DataFrame, keys: Keys) -> int:
    """Checks the scheme against the frame, and returns its number of partitions, with any for nulls."""
    count = cleave.route(keys.table(meta), keys.scheme).partitions
    if count == 0:  # only time slots and values give no partitions for no rows
        raise cleave.SchemeError(
            "time slots and values have no fixed number, which a Dask frame's partitions must have"
        )
    if count > _MOST_PARTITIONS:
        raise cleave.LimitError(f"rows can be moved into at most {_MOST_PARTITIONS} partitions, not {count}")
    return count


def placed(
    frame: Expr, keys: Keys, outputs: int, hot: TaskRef | None, side: int, first_rows: TaskRef | None = None
) -> Inputs:
    """Takes the results that have the HotKeys of each side, and the first row of each input."""
    inputs, own = [], None if hot is None else Task(None, operator.getitem, hot, side)
    for i, key in enumerate(frame.__dask_keys__()):
        first_row = 0 if first_rows is None else Task(None, operator.getitem, first_rows, i)
        inputs.append((TaskRef(key), Task(None, Placer, i, frame._meta.columns, keys, outputs, first_row, own)))
    return inputs


def result_of(expr: Expr | None) -> TaskRef | None:
    """Refers to the only result of an expression, if there is one."""
    return None if expr is None else TaskRef((expr._name, 0))


class Step(Expr):
    """An expression of ours. It is made from the operands that `_parameters` names, which become its attributes."""

    if TYPE_CHECKING:

        def __init__(self, *operands: object) -> None: ...


class _OfScheme(Step):
    _parameters = ["frame", "keys", "outputs", "hot", "side"]  # the last two are for a side of a join
    _defaults = {"hot": None, "side": 0}

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.frame._meta

    def _divisions(self) -> Any:
        return (None,) * (self.outputs + 1)

    def _inputs(self) -> tuple[Inputs, Layer]:
        """Also returns the tasks that their placers need."""
        arguments = self.frame, self.keys, self.outputs, result_of(self.hot), self.side
        if not self.keys.scheme._by_position:
            return placed(*arguments), {}
        # Round-robin goes by a row's place in the whole frame.
        keys = self.frame.__dask_keys__()
        lengths = [Task((f"length-{self._name}", i), len, TaskRef(key)) for i, key in enumerate(keys)]
        sums = Task(f"first-rows-{self._name}", _first_rows, List(*(task.ref() for task in lengths)))
        return placed(*arguments, sums.ref()), {task.key: task for task in [*lengths, sums]}

    def _for_each_input(self, name: str, function: Callable[..., object], *arguments: object) -> Layer:
        """Returns tasks (name, i) of function(partition i, its Placer, *arguments)."""
        inputs, layer = self._inputs()
        return layer | {(name, i): Task((name, i), function, *each, *arguments) for i, each in enumerate(inputs)}


def _first_rows(lengths: list[int]) -> list[int]:
    return [0, *itertools.accumulate(lengths)]


class CleaveShuffle(_OfScheme):
    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if not isinstance(parent, Projection) or not can_project(self._meta):
            return None
        keys = columns_among(self.keys.sources)
        used = determine_column_projection(self, parent, dependents, additional_columns=keys)
        kept = [column for column in self.columns if column in (used if isinstance(used, list) else [used])]
        if len(kept) == len(self.columns):
            return None
        return CleaveShuffle(self.frame[kept], *self.operands[1:])[parent.operand("columns")]

    def _lower(self) -> Any:
        method = get_default_shuffle_method()
        if method == "p2p":
            return CleaveP2P(*self.operands)
        if method == "disk":
            return CleaveDisk(*self.operands)
        return CleaveDropIds(Shuffle(CleaveRoute(*self.operands), IDS, self.outputs, False, method), self._meta)


class CleaveRoute(_OfScheme):
    """Adds the ids, for Dask's shuffle by tasks."""

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return numbered(self.frame._meta).assign(**{IDS: 0})

    def _divisions(self) -> Any:
        return self.frame.divisions

    def _layer(self) -> Layer:
        return self._for_each_input(self._name, _with_ids)


def _with_ids(partition: pd.DataFrame, placer: Placer) -> pd.DataFrame:
    partition, ids = placer(partition)
    return numbered(partition).assign(**{IDS: ids.astype("int64")})


class CleaveDropIds(Step, Blockwise):
    """Undoes CleaveRoute."""

    _parameters = ["frame", "like"]

    @staticmethod
    def operation(partition: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
        return partition.drop(columns=IDS).set_axis(like.columns, axis="columns")


class CleaveDisk(_OfScheme):
    """A task for each input, one that waits for them all, and a task for each output."""

    def _layer(self) -> Layer:
        token = uuid.uuid4().hex  # each computation has a store of its own
        store = Task(f"cleave-store-{token}", maybe_buffered_partd(partd.Pickle))
        name = f"cleave-write-{token}"
        layer = self._for_each_input(name, _disk.write, store.ref())
        writes = List(*(TaskRef((name, i)) for i in range(self.frame.npartitions)))
        counts = Task(f"cleave-count-{token}", _disk.count_pieces, writes, self.outputs)
        for i in range(self.outputs):
            layer[self._name, i] = Task((self._name, i), _disk.read, store.ref(), i, counts.ref(), self._meta)
        return layer | {store.key: store, counts.key: counts}


class CleaveP2P(_OfScheme):
    def _layer(self) -> Layer:
        from cleave.dask import _p2p  # which needs distributed

        inputs, layer = self._inputs()
        return layer | _p2p.layer(self._name, [_p2p.Moved(inputs, self._meta)], self.outputs, _itself)


def _itself(partition: pd.DataFrame) -> pd.DataFrame:
    return partition
