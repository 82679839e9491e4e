"""What workers send each other, and how each keeps it.

A piece is the rows that one input has for a span of outputs, as an Arrow IPC stream. A file is pieces end to end.
"""

import itertools
import mmap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import cleave
from cleave.dask._frames import decode, joined, same_dtypes

# An output pays for each piece that it takes a slice of. Where the slices are many, and the mean one is small, it is
# cheaper to merge the pieces first, into ones of about _MERGED_BYTES.
_FEW_SLICES = 1000
_SMALL_SLICE_BYTES = 32 * 2**10
_MERGED_BYTES = 32 * 2**20


class Piece(NamedTuple):
    side: int  # which of the shuffle's frames it is of
    source: int  # the input partition, counted through all of them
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
        alike = self.side == other.side and self.rows.schema == other.rows.schema
        return alike and same_dtypes(self.dtypes, other.dtypes)

    def write(self, file: BinaryIO) -> None:
        numbers = np.concatenate([[self.side, self.source, self.first], self.offsets], dtype=np.int64)
        with pa.ipc.new_stream(file, self.rows.schema) as writer:
            writer.write_batch(self.rows, custom_metadata={"numbers": numbers.tobytes(), "dtypes": self.dtypes})

    @staticmethod
    def read(reader: pa.BufferReader) -> "Piece":
        [(rows, about)] = pa.ipc.open_stream(reader).iter_batches_with_custom_metadata()
        numbers = np.frombuffer(about[b"numbers"], np.int64)
        side, source, first = numbers[:3].tolist()
        return Piece(side, source, first, numbers[3:], rows, about[b"dtypes"])


def split(arrays: Sequence[pa.Array], ids: Any, outputs: int) -> tuple[Any, pa.RecordBatch]:
    """Orders arrays by their rows' ids, and returns the offsets and the rows."""
    rows = pa.table(arrays, names=["(payload)"] * len(arrays))
    # In one chunk, a dictionary keeps its unused entries. Dask gives each task one core.
    parts = cleave.move(rows.combine_chunks(), ids, outputs, threads=1)
    return np.array(parts.offsets), pa.record_batch(parts)


def encoded(pieces: Sequence[Piece]) -> Any:
    """Returns pieces end to end as a NumPy array, which Dask sends with no copy. Its words keep their alignment."""
    counter = pa.MockOutputStream()
    for piece in pieces:
        piece.write(counter)
    buffer = pa.allocate_buffer(counter.size())  # one that grew would be copied as it did
    writer = pa.FixedSizeBufferWriter(buffer)
    for piece in pieces:
        piece.write(writer)
    return np.frombuffer(buffer, np.uint64)


def _merged(pieces: Sequence[Piece]) -> Piece:
    outputs = np.concatenate([np.repeat(p.first + np.arange(len(p.offsets) - 1), np.diff(p.offsets)) for p in pieces])
    first, last = int(outputs.min()), int(outputs.max())
    table = pa.Table.from_batches([piece.rows for piece in pieces])
    offsets, rows = split(table.columns, outputs - first, last - first + 1)
    return pieces[0]._replace(first=first, offsets=offsets, rows=rows)


class Pieces:
    """All that a worker has got: what `encoded` gave, in memory and in a file, which is mapped."""

    def __init__(self, in_memory: Iterable[Any], path: Path | None = None) -> None:
        self._map = None
        if path is not None:
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        buffers = [pa.py_buffer(each) for each in [*in_memory, self._map] if each is not None]
        self._bytes = sum(buffer.size for buffer in buffers)
        pieces = []
        for reader in map(pa.BufferReader, buffers):
            while reader.tell() < reader.size():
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
        if self._map is not None:
            self._map.madvise(mmap.MADV_DONTNEED)

    def frame(self, side: int, output: int, meta: pd.DataFrame) -> pd.DataFrame:
        """Returns the rows that an output has of one frame, in input order."""
        frames = []
        for group in self._groups:
            if group[0].side == side and (slices := [s for piece in group if (s := piece.rows_of(output)) is not None]):
                frames.append(decode(pa.Table.from_batches(slices), group[0].dtypes, meta))
                self._forget_pages()
        return joined(frames, meta)

    def coarsened(self, path: Path | None = None) -> "Pieces":
        """Returns the same rows in fewer pieces, in a file at path or else in memory, unless that would not pay."""
        slices = sum(np.count_nonzero(np.diff(piece.offsets)) for group in self._groups for piece in group)
        if slices < _FEW_SLICES or self._bytes >= slices * _SMALL_SLICE_BYTES:
            return self
        if path is None:
            return Pieces(encoded([piece]) for piece in self._merged())
        with path.open("wb") as file:
            for piece in self._merged():
                piece.write(file)
        return Pieces([], path)

    def _merged(self) -> Iterator[Piece]:
        for group in self._groups:
            sizes = itertools.accumulate(piece.rows.get_total_buffer_size() for piece in group)
            for _, sized in itertools.groupby(zip(sizes, group, strict=True), lambda p: p[0] // _MERGED_BYTES):
                yield _merged([piece for _, piece in sized])
                self._forget_pages()
