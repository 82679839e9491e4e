"""The shuffle through Dask's store on the local disk, for when there is no cluster.

Rows are pickled. Dask's own encoding keeps only the first categories that it meets, and reads all codes by those.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.shuffle import ensure_cleanup_on_exception

from cleave.dask._frames import conformed, joined
from cleave.dask._keys import Keys


def write(partition: pd.DataFrame, i: int, keys: Keys, first_row: int, columns: pd.Index, store: Any) -> list[int]:
    """Returns the outputs that have got rows."""
    with ensure_cleanup_on_exception(store):
        ids = pd.Series(keys.ids(partition, first_row))
        partition = conformed(partition, columns)
        pieces = {int(output): [(i, partition.take(rows))] for output, rows in ids.groupby(ids).indices.items()}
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
