"""Splits Apache Arrow data into partitions, on a GPU or a CPU, exactly as other engines would.

    parts = cleave.partition(table, cleave.Hash(["user_id"], 256, like="spark"))
    pyarrow.table(parts[7])

Data goes in and out through the Arrow PyCapsule protocol. Calls release the GIL.
"""

import importlib
from typing import TYPE_CHECKING

from cleave._arrow import ArrowData
from cleave._collector import Collector
from cleave._copartition import copartition
from cleave._errors import (
    CleaveError,
    DataError,
    DeviceError,
    FileError,
    ForkError,
    FrameError,
    LimitError,
    OutOfMemoryError,
    SchemeError,
    ShuffleError,
    SkewWarning,
    StreamError,
    UnsupportedTypeError,
)
from cleave._files import Problem, Split, SplitFile, Verdict, split, verify
from cleave._hot import Forecast, Replicate, Spread
from cleave._packed import Frame, Packed
from cleave._part import Part, pack, unpack
from cleave._partition import Ids, Parts, move, partition, route, trim
from cleave._ranges import Range, Sample, SortKey
from cleave._schemes import Hash, RoundRobin, Scheme, Time
from cleave._stage import Stage, stream
from cleave._stream import Piece, Stream
from cleave._terms import Composed, Named, Value
from cleave._tuples import Tuples

__all__ = [
    "ArrowData",
    "CleaveError",
    "Collector",
    "Composed",
    "DataError",
    "DeviceError",
    "FileError",
    "Forecast",
    "ForkError",
    "Frame",
    "FrameError",
    "Hash",
    "Ids",
    "LimitError",
    "Named",
    "OutOfMemoryError",
    "Packed",
    "Part",
    "Parts",
    "Piece",
    "Problem",
    "Range",
    "Replicate",
    "RoundRobin",
    "Sample",
    "Scheme",
    "SchemeError",
    "ShuffleError",
    "SkewWarning",
    "SortKey",
    "Split",
    "SplitFile",
    "Spread",
    "Stage",
    "Stream",
    "StreamError",
    "Time",
    "Tuples",
    "UnsupportedTypeError",
    "Value",
    "Verdict",
    "copartition",
    "move",
    "pack",
    "partition",
    "route",
    "split",
    "stream",
    "trim",
    "unpack",
    "verify",
]

if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

    def __getattr__(name: str) -> object:
        """Imports cleave.dask, and so Dask, only when it is asked for."""
        if name == "dask":
            return importlib.import_module("cleave.dask")
        raise AttributeError(f"module 'cleave' has no attribute {name!r}")
