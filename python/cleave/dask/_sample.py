"""Samples a frame's keys on the workers.

A sampler that saw a whole partition would keep enough rows for the whole frame. So each partition first gives its
length and a few random rows. Only one that turns out to be far longer than the mean is computed again, for more.
"""

import math
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.base import compute, persist
from dask.delayed import delayed

from cleave import Range, Sample
from cleave.dask._keys import Keys, narrowed

_ROWS_EACH = 2000  # a little under what a sampler keeps for each output
_LEAST_ROWS = 2**16  # what it always keeps
_SPARE = 2  # a partition of up to this many times the mean length is computed only once
_MERGED_AT_ONCE = 16


class _Drawn(NamedTuple):
    length: int
    rows: pa.Table  # in random order, so any first rows are a sample too


def sample_of(frame: dd.DataFrame, keys: Keys, scheme: Range, seed: int) -> Sample:
    empty = Sample.of(keys.table(frame._meta), scheme.keys, scheme.partitions)  # a bad scheme fails before any work
    partitions = narrowed(frame, keys.sources).to_delayed()
    wanted = max(_ROWS_EACH * scheme.partitions, _LEAST_ROWS)
    most = math.ceil(_SPARE * wanted / len(partitions))
    draws = persist(*(delayed(_draw)(keys, p, most, (seed, i)) for i, p in enumerate(partitions)))
    lengths = np.array(compute(*(draw.length for draw in draws)))

    # Rounding the running total, and not each partition's count, keeps many short partitions from all giving no row.
    ends = np.rint(np.cumsum(lengths) * min(1, wanted / max(1, lengths.sum()))).astype(int)
    samples = []
    for i, count in enumerate(np.diff(ends, prepend=0).tolist()):
        draw = draws[i] if count <= most else delayed(_draw)(keys, partitions[i], count, (seed, i))
        if count > 0:
            samples.append(delayed(_sample)(draw, count, scheme, i))
    if not samples:
        return empty
    while len(samples) > 1:
        starts = range(0, len(samples), _MERGED_AT_ONCE)
        samples = [delayed(Sample.merge)(*samples[i : i + _MERGED_AT_ONCE]) for i in starts]
    merged: Sample = samples[0].compute()
    return merged


def _draw(keys: Keys, partition: pd.DataFrame, most: int, seed: tuple[int, int]) -> _Drawn:
    rows = np.random.default_rng(seed).choice(len(partition), min(most, len(partition)), replace=False)
    return _Drawn(len(partition), keys.table(partition.iloc[rows]))


def _sample(drawn: _Drawn, count: int, scheme: Range, seed: int) -> Sample:
    return Sample.of(drawn.rows[:count], scheme.keys, scheme.partitions, seed=seed)
