"""The workloads of against_dask.py. Each partition is made from its number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def _words(random: np.random.Generator, rows: int) -> pd.Series:
    offsets = np.cumsum(np.append(0, random.integers(8, 33, rows)))
    letters = random.integers(ord("a"), ord("z") + 1, offsets[-1], np.uint8)
    return pa.LargeStringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(letters)).to_pandas()


def narrow(seed: int, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.integers(-(2**63), 2**63, rows) for name in ["key", "value"]})


def text(seed: int, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    key = _words(random, rows)
    return pd.DataFrame({"key": key, "value": np.where(random.random(rows) < 0.1, np.nan, random.random(rows))})


# What makes a partition, the partitions in and their rows, and the partitions out.
SHUFFLES: dict[str, tuple[Callable[..., pd.DataFrame], int, int, int]] = {
    "narrow": (narrow, 32, 2**20, 32),
    "narrow-256": (narrow, 32, 2**20, 256),
    "text": (text, 16, 2**20, 16),
    "thousand": (narrow, 1000, 2**14, 1000),
}


def even(random: np.random.Generator, rows: int, keys: int) -> Any:
    return random.integers(keys, size=rows)


def zipf(random: np.random.Generator, rows: int, keys: int) -> Any:
    weights = np.cumsum(np.arange(1, keys + 1) ** -1.2)
    return np.searchsorted(weights, random.random(rows) * weights[-1])


def third(random: np.random.Generator, rows: int, keys: int) -> Any:
    return np.where(random.random(rows) < 1 / 3, 0, even(random, rows, keys))


_COLUMNS: list[Callable[[np.random.Generator, int], Any]] = [
    lambda random, rows: random.random(rows),
    lambda random, rows: random.integers(10**6, size=rows),
    lambda random, rows: random.integers(10**15, 2 * 10**15, rows).astype("datetime64[us]"),
    _words,
]


@dataclass(frozen=True)
class Join:
    """A left frame whose rows each name one of the right frame's, as orders name customers.

    The keys are scattered, and in no order. The other columns are floats, integers, timestamps and strings in turn.
    """

    draw: Callable[[np.random.Generator, int, int], Any]  # the right row that each left row names
    rows: int
    keys: int
    left_partitions: int = 16
    right_partitions: int = 16
    left_columns: int = 2
    right_columns: int = 1
    text_keys: bool = False
    repeats: bool = False  # the right frame's keys are drawn too, so that some repeat and some are missing

    def left(self, i: int) -> pd.DataFrame:
        random = np.random.default_rng([0, i])
        return self._frame(
            random, self.draw(random, self.rows // self.left_partitions, self.keys), "l", self.left_columns
        )

    def right(self, i: int) -> pd.DataFrame:
        random, numbers = np.random.default_rng([1, i]), np.arange(i, self.keys, self.right_partitions)
        if self.repeats:
            numbers = even(random, len(numbers), self.keys)
        return self._frame(random, numbers, "r", self.right_columns)

    def _frame(self, random: np.random.Generator, numbers: Any, prefix: str, columns: int) -> pd.DataFrame:
        key = pd.Series(numbers * 0x9E3779B97 % 2**40)  # an odd factor keeps them distinct
        if self.text_keys:
            key = "customer-" + pa.array(key).cast(pa.large_string()).to_pandas()
        others = {f"{prefix}{i}": _COLUMNS[i % len(_COLUMNS)](random, len(key)) for i in range(columns)}
        return pd.DataFrame({"key": key, **others})


JOINS = {
    "even": Join(even, 2**24, 2**22),
    "zipf": Join(zipf, 2**24, 2**22),
    "third": Join(third, 2**24, 2**22),
    "repeats": Join(even, 2**23, 2**23, repeats=True),
    "text": Join(even, 2**23, 2**21, text_keys=True),
    "text-zipf": Join(zipf, 2**23, 2**21, text_keys=True),
    "wide": Join(even, 2**21, 2**19, left_columns=24, right_columns=8),
    "wide-zipf": Join(zipf, 2**21, 2**19, left_columns=24, right_columns=8),
    "many": Join(even, 2**23, 2**21, left_partitions=128, right_partitions=128),
    "small": Join(even, 2**17, 2**15, left_partitions=4, right_partitions=4),
    "small-zipf": Join(zipf, 2**17, 2**15, left_partitions=4, right_partitions=4),
    "lookup": Join(even, 2**24, 2**16, right_partitions=1),  # which Dask joins with no shuffle
}
