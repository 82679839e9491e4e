"""What every way to shuffle first does with an input."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cleave.dask._frames import conformed
from cleave.dask._hot import HotKeys
from cleave.dask._keys import Keys


@dataclass(frozen=True)
class Placer:
    source: int  # the input's number in its frame
    columns: pd.Index  # the frame's
    keys: Keys
    outputs: int
    first_row: int
    hot: HotKeys | None

    def __call__(self, partition: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
        """Returns the rows to send, and the output of each."""
        partition = conformed(partition, self.columns)
        if self.hot is None:
            return partition, self.keys.ids(partition, self.first_row)
        return self.hot.place(partition, self.source, self.keys)
