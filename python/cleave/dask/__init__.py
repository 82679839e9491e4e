"""Shuffles and joins Dask DataFrames by a cleave scheme. Dask schedules, moves, spills and retries."""

import dask.dataframe as dd

from cleave import Range, Scheme
from cleave.dask import _internals

_internals.check()

# ruff: noqa: E402 (these import the internals)
from cleave.dask._expr import shuffled
from cleave.dask._keys import Keys, meta_of
from cleave.dask._merge import merge
from cleave.dask._sample import sample_of

__all__ = ["merge", "sample", "shuffle"]


def shuffle(frame: dd.DataFrame, scheme: Scheme) -> dd.DataFrame:
    """Returns a frame whose partition i holds exactly the rows that `scheme` puts in i, with their index.

    It is lazy, except that a `Range` with no boundaries is first given some by `sample`.
    """
    if isinstance(scheme, Range) and not scheme.has_boundaries:
        scheme = sample(frame, scheme)
    return shuffled(frame, Keys.of(scheme, meta_of(frame)))


def sample(frame: dd.DataFrame, scheme: Range, *, seed: int = 0) -> Range:
    """Returns a range with the keys and partition count of `scheme` that cuts `frame` most evenly.

    It computes the key columns, and samples them on the workers.
    """
    return sample_of(frame, Keys.of(scheme, meta_of(frame)), scheme, seed).to_range()
