"""What workers send each other, and the file in which each keeps it.

A piece is the rows that one input has for a span of outputs, as an Arrow IPC stream. A file is pieces end to end.
"""

import itertools
import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import cleave
from cleave._partition import partition_by
from cleave.dask._frames import decode, same_dtypes

# An output pays for each piece that it takes a slice of. Where the mean slice is smaller than this, it is cheaper to
# write the file again, with its pieces merged into ones of about _MERGED_BYTES.
_SMALL_SLICE_BYTES = 32 * 2**10
_MERGED_BYTES = 32 * 2**20


class Piece(NamedTuple):
    source: int  # the input partition
    first: int  # the first output
    offsets: Any  # a NumPy array: output first + i has rows offsets[i] up to offsets[i + 1]
    rows: pa.RecordBatch
    dtypes: bytes  # from encode

    def span(self, start: int, stop: int) -> "Piece":
        """Returns the piece for some outputs, counted from the first."""
        offsets = self.offsets[start : stop + 1]
        rows = self.rows.slice(offsets[0], offsets[-1] - offsets[0])
        return self._replace(first=self.first + start, offsets=offsets - offsets[0], rows=rows)

    def rows_of(self, output: int) -> pa.RecordBatch | None:
        """Returns None if the piece has no rows for that output."""
        i = output - self.first
        if not 0 <= i < len(self.offsets) - 1 or self.offsets[i] == self.offsets[i + 1]:
            return None
        return self.rows.slice(self.offsets[i], self.offsets[i + 1] - self.offsets[i])

    def joins(self, other: "Piece") -> bool:
        return self.rows.schema == other.rows.schema and same_dtypes(self.dtypes, other.dtypes)

    def write(self, file: BinaryIO) -> None:
        numbers = np.concatenate([[self.source, self.first], self.offsets], dtype=np.int64)
        with pa.ipc.new_stream(file, self.rows.schema) as writer:
            writer.write_batch(self.rows, custom_metadata={"numbers": numbers.tobytes(), "dtypes": self.dtypes})

    @staticmethod
    def read(reader: pa.BufferReader) -> "Piece":
        [(rows, about)] = pa.ipc.open_stream(reader).iter_batches_with_custom_metadata()
        numbers = np.frombuffer(about[b"numbers"], np.int64)
        return Piece(int(numbers[0]), int(numbers[1]), numbers[2:], rows, about[b"dtypes"])


def split(
    keys: pa.Table, arrays: Sequence[pa.Array], scheme: cleave.Scheme, first_row: int = 0
) -> tuple[Any, pa.RecordBatch]:
    """Partitions arrays by their keys, and returns the offsets and the rows."""
    rows = pa.table(arrays, names=["(payload)"] * len(arrays))
    # In one chunk, a dictionary keeps its unused entries. Dask gives each task one core.
    parts = partition_by(keys.combine_chunks(), rows.combine_chunks(), scheme, first_row=first_row, threads=1)
    return np.array(parts.offsets), pa.record_batch(parts)


def _merged(pieces: Sequence[Piece]) -> Piece:
    outputs = np.concatenate([np.repeat(p.first + np.arange(len(p.offsets) - 1), np.diff(p.offsets)) for p in pieces])
    first, last = int(outputs.min()), int(outputs.max())
    scheme = cleave.Range("output", boundaries=pa.table({"output": np.arange(first, last) + 1}))
    table = pa.Table.from_batches([piece.rows for piece in pieces])
    offsets, rows = split(pa.table({"output": outputs}), table.columns, scheme)
    return pieces[0]._replace(first=first, offsets=offsets, rows=rows)


class PieceFile:
    """A file of pieces, mapped into memory."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.BufferReader(pa.py_buffer(self._map))
        pieces = []
        while reader.tell() < len(self._map):
            pieces.append(Piece.read(reader))
            self._forget_pages()
        # Inputs can differ in their dtypes, so the pieces are kept in groups that agree.
        self._groups: list[list[Piece]] = []
        for piece in sorted(pieces, key=lambda piece: piece.source):
            if not self._groups or not piece.joins(self._groups[-1][-1]):
                self._groups.append([])
            self._groups[-1].append(piece)

    def _forget_pages(self) -> None:
        """Pages that stayed mapped would count against the worker's memory limit."""
        self._map.madvise(mmap.MADV_DONTNEED)

    def frames(self, output: int, meta: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Yields the rows of an output, in input order."""
        for group in self._groups:
            slices = [rows for piece in group if (rows := piece.rows_of(output)) is not None]
            if slices:
                yield decode(pa.Table.from_batches(slices), group[0].dtypes, meta)
                self._forget_pages()

    def coarsened(self, path: Path) -> "PieceFile":
        """Returns a file at path with the same rows in fewer pieces, or this one if that would not pay."""
        slices = sum(np.count_nonzero(np.diff(piece.offsets)) for group in self._groups for piece in group)
        if len(self._map) >= slices * _SMALL_SLICE_BYTES:
            return self
        with path.open("wb") as file:
            for group in self._groups:
                sizes = itertools.accumulate(piece.rows.get_total_buffer_size() for piece in group)
                for _, sized in itertools.groupby(zip(sizes, group, strict=True), lambda p: p[0] // _MERGED_BYTES):
                    _merged([piece for _, piece in sized]).write(file)
                    self._forget_pages()
        return PieceFile(path)
