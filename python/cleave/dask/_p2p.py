"""The shuffle within Dask's peer-to-peer machinery, which does the sending, the spilling and the restarts.

An input is partitioned once. Each worker gets the partitions that it owns as one piece, an Arrow IPC stream, and
appends that to a file without looking at it. An output then takes its slice of every piece in the file.
"""

import itertools
import mmap
import pickle
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.dataframe.dispatch import concat
from distributed.shuffle._core import ShuffleId, ShuffleRun, ShuffleSpec
from distributed.shuffle._shuffle import shuffle_transfer
from distributed.shuffle._worker_plugin import ShuffleWorkerPlugin

import cleave
from cleave.dask._frames import Keys, decode, encode

_FILE = (0,)  # the only one


class Partitioned(NamedTuple):
    rows: pa.RecordBatch
    offsets: Any  # a NumPy array: partition i is rows offsets[i] up to offsets[i + 1]
    dtypes: bytes  # pickled


def transfer(
    partition: pd.DataFrame, i: int, keys: Keys, first_rows: list[int] | None, run: ShuffleId, columns: pd.Index
) -> int:
    if not partition.columns.equals(columns):
        if set(partition.columns) != set(columns):
            raise ValueError(f"a partition has the columns {list(partition.columns)}, and the frame {list(columns)}")
        partition = partition[columns]
    table = keys.table(partition)
    arrays, dtypes = encode(partition)
    both = pa.table(table.columns[1:] + arrays, names=table.column_names[1:] + ["(payload)"] * len(arrays))
    # Dask gives each task one core.
    parts = cleave.partition(
        both.combine_chunks(), keys.scheme, first_row=first_rows[i] if first_rows else 0, threads=1
    )
    rows = pa.record_batch(parts).select(range(both.num_columns - len(arrays), both.num_columns))
    return shuffle_transfer(Partitioned(rows, np.array(parts.offsets), pickle.dumps(dtypes)), run, i)


@dataclass(frozen=True)
class Spec(ShuffleSpec[int]):
    count: int
    meta: pd.DataFrame

    @property
    def output_partitions(self) -> Generator[int]:
        yield from range(self.count)

    def pick_worker(self, partition: int, workers: Sequence[str]) -> str:
        return workers[len(workers) * partition // self.count]

    def create_run_on_worker(
        self, run_id: int, span_id: str | None, worker_for: dict[int, str], plugin: ShuffleWorkerPlugin
    ) -> "Run":
        worker = plugin.worker
        return Run(
            self,
            worker_for,
            id=self.id,
            run_id=run_id,
            span_id=span_id,
            local_address=worker.address,
            directory=Path(worker.local_directory, f"shuffle-{self.id}-{run_id}"),
            executor=plugin._executor,
            rpc=worker.rpc,
            digest_metric=worker.digest_metric,
            scheduler=worker.scheduler,
            memory_limiter_disk=plugin.memory_limiter_disk,
            memory_limiter_comms=plugin.memory_limiter_comms,
            disk=self.disk,
            loop=worker.loop,
        )


class Run(ShuffleRun[int, Any]):
    """One attempt at a shuffle, on one worker."""

    def __init__(self, spec: Spec, worker_for: dict[int, str], **machinery: Any) -> None:
        super().__init__(**machinery)
        self._meta, self._worker_for = spec.meta, worker_for
        # Each worker has one span of outputs, unless Dask has aligned them with another shuffle's.
        self._spans: dict[str, list[tuple[int, int]]] = {}
        for worker, span in itertools.groupby(range(spec.count), worker_for.__getitem__):
            outputs = list(span)
            self._spans.setdefault(worker, []).append((outputs[0], outputs[-1] + 1))
        self._reading = threading.Lock()
        self._pieces: _Pieces | None = None

    def _get_assigned_worker(self, i: int) -> str:
        return self._worker_for[i]

    def _shard_partition(self, data: Partitioned, partition_id: int) -> dict[str, tuple[int, Any]]:
        shards = {}
        for worker, spans in self._spans.items():
            if pieces := [_piece(data, partition_id, a, b) for a, b in spans if data.offsets[a] < data.offsets[b]]:
                shards[worker] = (partition_id, b"".join(pieces))
        return shards

    async def send(self, address: str, shards: list[tuple[int, Any]]) -> Any:
        return await (self.receive(shards) if address == self.local_address else super().send(address, shards))

    async def _receive(self, data: list[tuple[int, Any]]) -> None:
        self.raise_if_closed()
        try:
            for source, pieces in data:
                if source not in self.received:  # a message or a task may have been repeated
                    self.received.add(source)
                    self.total_recvd += len(pieces)
                    await self._write_to_disk({_FILE: bytes(pieces)})
        except Exception as error:
            self._exception = error
            raise

    def read(self, path: Path) -> tuple[Any, int]:
        return _Pieces(path), path.stat().st_size

    def deserialize(self, buffer: Any) -> Any:
        raise NotImplementedError("Dask needs this only for a shuffle that has no disk")

    def _get_output_partition(self, partition_id: int, key: Any, **kwargs: Any) -> pd.DataFrame:
        with self._reading:
            if self._pieces is None and self.received:
                self._pieces = self._read_from_disk(_FILE)  # type: ignore[assignment]
        frames = self._pieces.frames(partition_id, self._meta) if self._pieces else []
        if len(frames) > 1:
            return concat(frames, uniform=True)
        return frames[0] if frames else self._meta.copy()


def _piece(data: Partitioned, source: int, start: int, stop: int) -> bytes:
    offsets = data.offsets[start : stop + 1]
    rows = data.rows.slice(offsets[0], offsets[-1] - offsets[0])
    about = {"place": pickle.dumps((source, start)), "offsets": (offsets - offsets[0]).tobytes(), "dtypes": data.dtypes}
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_batch(rows, custom_metadata=about)
    piece: bytes = sink.getvalue().to_pybytes()
    return piece


class _Pieces:
    """A worker's file, mapped, with its pieces in input order."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.BufferReader(pa.py_buffer(self._map))
        pieces = []
        while reader.tell() < len(self._map):
            [(rows, about)] = pa.ipc.open_stream(reader).iter_batches_with_custom_metadata()
            offsets = np.frombuffer(about[b"offsets"], np.int64).tolist()
            pieces.append((*pickle.loads(about[b"place"]), Partitioned(rows, offsets, about[b"dtypes"])))
        pieces.sort(key=lambda piece: piece[0])
        # Inputs can differ in their dtypes. Each run of those that agree is decoded at once.
        self._runs = [
            (pickle.loads(dtypes), [(start, piece.offsets, piece.rows) for _, start, piece in run])
            for (dtypes, _), run in itertools.groupby(pieces, lambda piece: (piece[2].dtypes, piece[2].rows.schema))
        ]

    def frames(self, output: int, meta: pd.DataFrame) -> list[pd.DataFrame]:
        frames = []
        for dtypes, pieces in self._runs:
            slices = [
                rows.slice(offsets[i], offsets[i + 1] - offsets[i])
                for start, offsets, rows in pieces
                if 0 <= (i := output - start) < len(offsets) - 1 and offsets[i] < offsets[i + 1]
            ]
            if slices:
                frames.append(decode(pa.Table.from_batches(slices), dtypes, meta))
        # Pages that stayed mapped would count against the worker's memory limit.
        self._map.madvise(mmap.MADV_DONTNEED)
        return frames
