"""The shuffle through Dask's store on the local disk, for when there is no cluster.

Rows are pickled. Dask's own encoding keeps only the first categories that it meets, and reads all codes by those.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.shuffle import ensure_cleanup_on_exception

from cleave.dask._frames import joined
from cleave.dask._placer import Placer


def write(partition: pd.DataFrame, placer: Placer, store: Any) -> list[int]:
    """Returns the outputs that have got rows."""
    with ensure_cleanup_on_exception(store):
        partition, ids = placer(partition)
        rows_of = pd.Series(ids).groupby(ids).indices
        pieces = {int(output): [(placer.source, partition.take(rows))] for output, rows in rows_of.items()}
        store.append(pieces)
    return list(pieces)


def count_pieces(written: Sequence[list[int]], outputs: int) -> Any:
    return np.bincount([output for each in written for output in each], minlength=outputs)


def read(store: Any, output: int, counts: Any, meta: pd.DataFrame) -> pd.DataFrame:
    with ensure_cleanup_on_exception(store):
        pieces = dict(store.get(output))  # a task may have been repeated
    if len(pieces) != counts[output]:
        raise RuntimeError(
            f"partition {output} has {len(pieces)} of its {counts[output]} pieces: the disk shuffle needs its files "
            "left alone, and all its workers on one machine; on a cluster, use the method 'p2p'"
        )
    return joined([pieces[i] for i in sorted(pieces)], meta)
