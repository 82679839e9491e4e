"""Finds the hot keys of a join, spreads their rows on one side, and copies their rows on the other.

`Sample` and `Spread` would not do, since both go by a row's position. When a worker is lost, Dask may compute an input
again, with its rows in another order, and use some outputs of the first shuffle with some of the second. So keys are
counted and not drawn, and all the rows that one input has of a key go to one output.

A key is known by its bucket under a hash that has many for each output. The few other keys in that bucket go with it,
on both sides.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cleave import Hash
from cleave.dask._keys import Keys

_BUCKETS_EACH, _MOST_BUCKETS = 2**10, 2**20
# In mean outputs of a side: the heaviest key that is left alone if there is none heavier, and the share of a hot key
# that one output should get.
_TOLERATED, _SHARE = 1 / 2, 1 / 10
_LEAST_HOT_ROWS = 1000
# Dask holds the inputs that are counted until all of them are, so of a long frame only some are.
_COUNTED, _LONGEST_STEP = 4, 16


class Tally(NamedTuple):
    rows: int
    heavy: dict[int, int]  # the rows of each bucket that may be hot


def counted(inputs: int) -> range:
    """Returns evenly spaced inputs to tally. Every other is enough: a key that only one has cannot be spread."""
    step = min(max(math.ceil(inputs / _COUNTED), 2), _LONGEST_STEP)
    return range((inputs - 1) % step // 2, inputs, step)


def tally(partition: pd.DataFrame, keys: Keys, outputs: int) -> Tally:
    counts = np.bincount(_buckets(partition, keys, outputs))
    heavy = np.flatnonzero(counts > len(partition) / outputs * _SHARE / 2)
    return Tally(len(partition), dict(zip(heavy.tolist(), counts[heavy].tolist(), strict=True)))


@dataclasses.dataclass(frozen=True)
class HotKeys:
    """What one side does with the hot buckets. They take turns at the outputs, so that each gets about as much."""

    outputs: int
    buckets: Any  # ascending. Each of the arrays has an item for each
    ways: Any  # how many outputs it has
    spread: Any  # whether it is spread on this side, and not copied

    def place(self, partition: pd.DataFrame, source: int, keys: Keys) -> tuple[pd.DataFrame, Any]:
        """Returns the rows of an input with their copies, and the output of each."""
        buckets = _buckets(partition, keys, self.outputs)
        output_of = np.tile(np.arange(self.outputs, dtype=np.uint32), _buckets_each(self.outputs))
        own_turns = np.where(self.spread, source % self.ways, 0)  # a row that is copied goes first to turn 0
        output_of[self.buckets] = self._output(np.arange(len(self.buckets)), own_turns)
        ids = _look_up(output_of, buckets)
        if self.spread.all():
            return partition, ids

        copies_of = np.zeros(len(output_of), np.int32)
        copies_of[self.buckets] = np.where(self.spread, 0, self.ways - 1)
        copied = np.flatnonzero(_look_up(copies_of, buckets))
        rows = np.repeat(copied, copies_of[buckets[copied]])
        turns = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows)  # 1, 2, 3... among the copies of each row
        more = self._output(np.searchsorted(self.buckets, buckets[rows]), turns)
        return pd.concat([partition, partition.take(rows)]), np.concatenate([ids, more.astype(ids.dtype)])

    def _output(self, hot: Any, turn: Any) -> Any:
        """Takes positions among the hot buckets. Few turns are kept apart, since neighbours belong to one worker."""
        ends = np.cumsum(self.ways)
        return ((ends - self.ways)[hot] + turn) * max(self.outputs // ends[-1], 1) % self.outputs


def hot_keys(outputs: int, inputs: Sequence[int], *tallies: Sequence[Tally]) -> list[HotKeys | None]:
    """Takes each side's number of inputs and its tallies. A side that has none is not spread."""
    sides = [_hot(outputs, *side) for side in zip(inputs, tallies, strict=True)]
    buckets = sorted({bucket for hot in sides for bucket in hot})
    if not buckets:
        return [None, None]
    # A key that is hot on both sides is spread on the one where it has more rows.
    chosen = [max((hot[bucket], side) for side, hot in enumerate(sides) if bucket in hot) for bucket in buckets]
    ways, spread_on = np.transpose([(hot.ways, side) for hot, side in chosen])
    return [HotKeys(outputs, np.array(buckets), ways, spread_on == side) for side in (0, 1)]


class _Hot(NamedTuple):
    rows: float
    ways: int


def _hot(outputs: int, inputs: int, tallies: Sequence[Tally]) -> dict[int, _Hot]:
    counts: Counter[int] = Counter()
    for each in tallies:
        counts.update(each.heavy)
    mean = sum(each.rows for each in tallies) / outputs
    rows = {bucket: count * inputs / len(tallies) for bucket, count in counts.items()}
    shares = {bucket: count / mean for bucket, count in counts.items() if rows[bucket] >= _LEAST_HOT_ROWS}
    if max(shares.values(), default=0) <= _TOLERATED:
        return {}
    ways = {bucket: min(round(share / _SHARE), inputs, outputs) for bucket, share in shares.items()}
    return {bucket: _Hot(rows[bucket], count) for bucket, count in ways.items() if count > 0}


def _look_up(table: Any, buckets: Any) -> Any:
    """NumPy would first widen the buckets, in fresh memory."""
    return pa.array(table).take(buckets).to_numpy()


def _buckets_each(outputs: int) -> int:
    return min(_BUCKETS_EACH, math.ceil(_MOST_BUCKETS / outputs))


def _buckets(partition: pd.DataFrame, keys: Keys, outputs: int) -> Any:
    fine = Hash(keys.scheme.columns, outputs * _buckets_each(outputs))
    return dataclasses.replace(keys, scheme=fine).ids(partition)
