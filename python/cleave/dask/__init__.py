"""Shuffles a Dask DataFrame by a cleave scheme. Dask schedules, moves, spills and retries."""

import dask.dataframe as dd
import pandas as pd
from dask._collections import new_collection

from cleave import LimitError, Range, Scheme, SchemeError, route
from cleave.dask._expr import CleaveShuffle
from cleave.dask._frames import Keys
from cleave.dask._sample import sample_of

__all__ = ["sample", "shuffle"]

_MOST_PARTITIONS = 2**24


def shuffle(frame: dd.DataFrame, scheme: Scheme) -> dd.DataFrame:
    """Returns a frame whose partition i holds exactly the rows that `scheme` puts in i, with their index.

    It is lazy, except that a `Range` with no boundaries is first given some by `sample`.
    """
    if isinstance(scheme, Range) and not scheme.has_boundaries:
        scheme = sample(frame, scheme)
    # Routing no rows checks the scheme against the frame, and counts a partition for nulls.
    count = route(_keys(frame, scheme).table(frame._meta), scheme).partitions
    if count == 0:
        raise SchemeError("time slots have no fixed number, which the partitions of a Dask DataFrame must have")
    if count > _MOST_PARTITIONS:
        raise LimitError(f"rows can be moved into at most {_MOST_PARTITIONS} partitions, not {count}")
    shuffled: dd.DataFrame = new_collection(CleaveShuffle(frame.expr, scheme, count))
    return shuffled


def sample(frame: dd.DataFrame, scheme: Range, *, seed: int = 0) -> Range:
    """Returns a range with the keys and partition count of `scheme` that cuts `frame` most evenly.

    It computes the key columns, and samples them on the workers. Shuffle both sides of a join by one such range.
    """
    return sample_of(frame, _keys(frame, scheme), scheme, seed).to_range()


def _keys(frame: dd.DataFrame, scheme: Scheme) -> Keys:
    if not isinstance(frame, dd.DataFrame) or not isinstance(frame._meta, pd.DataFrame):
        raise TypeError(f"the frame must be a Dask DataFrame of pandas partitions, not a {type(frame).__name__}")
    return Keys(scheme, frame._meta)
