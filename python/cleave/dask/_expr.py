"""The shuffle as expressions for Dask's optimiser.

None of them claims that its rows are partitioned by the keys. Dask would take that for its own hash, and skip the
shuffle of a later join.
"""

import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from dask._task_spec import List, Task, TaskRef
from dask.dataframe.dask_expr._expr import Expr, Projection, determine_column_projection
from dask.dataframe.dask_expr._shuffle import Shuffle
from dask.utils import get_default_shuffle_method

import cleave
from cleave.dask._frames import Keys

# The one column name whose values Dask takes for partition numbers, and does not hash again.
_IDS = "_partitions"

Layer = dict[Any, Task]


class _OfScheme(Expr):
    _parameters = ["frame", "scheme", "outputs"]  # noqa: RUF012, as Expr declares it

    if TYPE_CHECKING:

        def __init__(self, frame: Expr, scheme: cleave.Scheme, outputs: int) -> None: ...

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.frame._meta

    def _divisions(self) -> Any:
        return (None,) * (self.outputs + 1)

    @functools.cached_property
    def _keys(self) -> Keys:
        return Keys(self.scheme, self.frame._meta)

    def _for_each_input(self, name: str, function: Callable[..., object], *arguments: object) -> Layer:
        """Returns tasks (name, i) of function(partition i, i, keys, first rows, *arguments)."""
        inputs = [TaskRef(key) for key in self.frame.__dask_keys__()]
        layer: Layer = {}
        first_rows = None
        if not self.scheme.columns:  # round-robin goes by a row's place in the whole frame
            layer = {(f"length-{name}", i): Task((f"length-{name}", i), len, ref) for i, ref in enumerate(inputs)}
            sums = Task(f"first-rows-{name}", _first_rows, List(*map(TaskRef, layer)))
            layer[sums.key], first_rows = sums, sums.ref()
        for i, ref in enumerate(inputs):
            layer[name, i] = Task((name, i), function, ref, i, self._keys, first_rows, *arguments)
        return layer


def _first_rows(lengths: list[int]) -> list[int]:
    return [0, *itertools.accumulate(lengths)]


class CleaveShuffle(_OfScheme):
    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if not isinstance(parent, Projection):
            return None
        used = determine_column_projection(self, parent, dependents, additional_columns=self._keys.columns)
        kept = [column for column in self.columns if column in (used if isinstance(used, list) else [used])]
        if len(kept) == len(self.columns):
            return None
        return CleaveShuffle(self.frame[kept], self.scheme, self.outputs)[parent.operand("columns")]

    def _lower(self) -> Any:
        method = get_default_shuffle_method()
        if method == "p2p":
            return CleaveP2P(*self.operands)
        if _IDS in self.columns:
            raise ValueError(f"Dask's {method} shuffle needs the column name {_IDS!r}; rename that column")
        shuffled = Shuffle(CleaveRoute(*self.operands), _IDS, self.outputs, False, method)
        return shuffled[list(self.columns)]


class CleaveRoute(_OfScheme):
    """Adds the ids, for Dask's shuffles that need no cluster."""

    @functools.cached_property
    def _meta(self) -> pd.DataFrame:
        return self.frame._meta.assign(**{_IDS: 0})

    def _divisions(self) -> Any:
        return self.frame.divisions

    def _layer(self) -> Layer:
        return self._for_each_input(self._name, _with_ids)


def _with_ids(partition: pd.DataFrame, i: int, keys: Keys, first_rows: list[int] | None) -> pd.DataFrame:
    ids = cleave.route(keys.table(partition), keys.scheme, first_row=first_rows[i] if first_rows else 0, threads=1)
    return partition.assign(**{_IDS: pa.array(ids).to_numpy().astype("int64")})


class CleaveP2P(_OfScheme):
    """A task for each input, a barrier, and a task for each output."""

    def _layer(self) -> Layer:
        from distributed.shuffle._core import P2PBarrierTask, ShuffleId, barrier_key, p2p_barrier
        from distributed.shuffle._shuffle import shuffle_unpack

        from cleave.dask._p2p import Spec, transfer

        run, count = ShuffleId(self._name.split("-")[-1]), self.outputs
        name = f"cleave-transfer-{run}"
        layer = self._for_each_input(name, transfer, run, self._meta.columns)
        transfers = [TaskRef((name, i)) for i in range(self.frame.npartitions)]
        barrier = P2PBarrierTask(
            barrier_key(run), p2p_barrier, run, *transfers, spec=Spec(run, True, count, self._meta)
        )
        layer[barrier.key] = barrier
        for i in range(count):
            layer[self._name, i] = Task((self._name, i), shuffle_unpack, run, i, barrier.ref())
        return layer
