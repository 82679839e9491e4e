"""The shuffle and the merge as expressions for Dask's optimiser.

None of them claims that its rows are partitioned by the keys. Dask would take that for its own hash, and skip the
shuffle of a later join.
"""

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
from cleave.dask._frames import conformed, numbered
from cleave.dask._join import Join
from cleave.dask._keys import Keys, can_project, columns_among

# The one column name whose values Dask takes for partition numbers, and does not hash again.
_IDS = "_partitions"
_MOST_PARTITIONS = 2**24

Layer = dict[Any, Task]


def shuffled(frame: dd.DataFrame, keys: Keys) -> dd.DataFrame:
    # Routing no rows checks the scheme against the frame, and counts a partition for nulls.
    count = cleave.route(keys.table(frame._meta), keys.scheme).partitions
    if count == 0:  # only time slots give no partitions for no rows
        raise cleave.SchemeError("time slots have no fixed number, which the partitions of a Dask DataFrame must have")
    if count > _MOST_PARTITIONS:
        raise cleave.LimitError(f"rows can be moved into at most {_MOST_PARTITIONS} partitions, not {count}")
    result: dd.DataFrame = new_collection(CleaveShuffle(frame.expr, keys, count))
    return result


class _OfScheme(Expr):
    _parameters = ["frame", "keys", "outputs"]  # noqa: RUF012, as Expr declares it

    if TYPE_CHECKING:

        def __init__(self, frame: Expr, keys: Keys, outputs: int) -> None: ...

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.frame._meta

    def _divisions(self) -> Any:
        return (None,) * (self.outputs + 1)

    def _for_each_input(self, name: str, function: Callable[..., object], *arguments: object) -> Layer:
        """Returns tasks (name, i) of function(partition i, i, keys, its first row, *arguments)."""
        inputs = [TaskRef(key) for key in self.frame.__dask_keys__()]
        layer: Layer = {}
        first_rows = None
        if self.keys.scheme._by_position:  # round-robin goes by a row's place in the whole frame
            layer = {(f"length-{name}", i): Task((f"length-{name}", i), len, ref) for i, ref in enumerate(inputs)}
            sums = Task(f"first-rows-{name}", _first_rows, List(*map(TaskRef, layer)))
            layer[sums.key] = sums
            first_rows = sums.ref()
        for i, ref in enumerate(inputs):
            first_row = 0 if first_rows is None else Task(None, operator.getitem, first_rows, i)
            layer[name, i] = Task((name, i), function, ref, i, self.keys, first_row, *arguments)
        return layer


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
        return CleaveShuffle(self.frame[kept], self.keys, self.outputs)[parent.operand("columns")]

    def _lower(self) -> Any:
        method = get_default_shuffle_method()
        if method == "p2p":
            return CleaveP2P(*self.operands)
        if method == "disk":
            return CleaveDisk(*self.operands)
        return CleaveDropIds(Shuffle(CleaveRoute(*self.operands), _IDS, self.outputs, False, method), self._meta)


class CleaveRoute(_OfScheme):
    """Adds the ids, for Dask's shuffle by tasks."""

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return numbered(self.frame._meta).assign(**{_IDS: 0})

    def _divisions(self) -> Any:
        return self.frame.divisions

    def _layer(self) -> Layer:
        return self._for_each_input(self._name, _with_ids, self.frame._meta.columns)


def _with_ids(partition: pd.DataFrame, _: int, keys: Keys, first_row: int, columns: pd.Index) -> pd.DataFrame:
    return numbered(conformed(partition, columns)).assign(**{_IDS: keys.ids(partition, first_row)})


class CleaveDropIds(Blockwise):
    """Undoes CleaveRoute."""

    _parameters = ["frame", "like"]  # noqa: RUF012

    if TYPE_CHECKING:

        def __init__(self, frame: Expr, like: pd.DataFrame) -> None: ...

    @staticmethod
    def operation(partition: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
        return partition.drop(columns=_IDS).set_axis(like.columns, axis="columns")


class CleaveDisk(_OfScheme):
    """A task for each input, one that waits for them all, and a task for each output."""

    def _layer(self) -> Layer:
        token = uuid.uuid4().hex  # each computation has a store of its own
        store = Task(f"cleave-store-{token}", maybe_buffered_partd(partd.Pickle))
        name = f"cleave-write-{token}"
        layer = self._for_each_input(name, _disk.write, self._meta.columns, store.ref())
        writes = List(*(TaskRef((name, i)) for i in range(self.frame.npartitions)))
        counts = Task(f"cleave-count-{token}", _disk.count_pieces, writes, self.outputs)
        for i in range(self.outputs):
            layer[self._name, i] = Task((self._name, i), _disk.read, store.ref(), i, counts.ref(), self._meta)
        return layer | {store.key: store, counts.key: counts}


class CleaveP2P(_OfScheme):
    """A task for each input, a barrier, and a task for each output."""

    def _layer(self) -> Layer:
        from distributed.shuffle._core import P2PBarrierTask, ShuffleId, barrier_key, p2p_barrier
        from distributed.shuffle._shuffle import shuffle_unpack

        from cleave.dask._p2p import Spec, transfer

        token = ShuffleId(self._name.split("-")[-1])
        name = f"cleave-transfer-{token}"
        layer = self._for_each_input(name, transfer, token, self._meta.columns)
        transfers = [TaskRef((name, i)) for i in range(self.frame.npartitions)]
        spec = Spec(token, True, self.outputs, self._meta)
        barrier = P2PBarrierTask(barrier_key(token), p2p_barrier, token, *transfers, spec=spec)
        layer[barrier.key] = barrier
        for i in range(self.outputs):
            layer[self._name, i] = Task((self._name, i), shuffle_unpack, token, i, barrier.ref())
        return layer


class CleaveMerge(Expr):
    """Merges each pair of partitions.

    It is not Blockwise. Dask would trace that to two frames, and so pair the result's columns by their row labels,
    which repeat.
    """

    _parameters = ["left", "right", "join", "validate"]  # noqa: RUF012

    if TYPE_CHECKING:

        def __init__(self, left: Expr, right: Expr, join: Join, validate: str | None) -> None: ...

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.join.meta

    def _divisions(self) -> Any:
        return (None,) * (self.left.npartitions + 1)

    def _task(self, name: Any, index: int) -> Task:
        pair = (TaskRef((side._name, index)) for side in (self.left, self.right))
        return Task(name, self.join, *pair, self.validate)
