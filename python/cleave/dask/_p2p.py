"""The shuffle within Dask's peer-to-peer machinery, which does the sending, the spilling and the restarts.

An input is partitioned once. Each worker gets the outputs that it owns as one piece, and appends that to a file without
looking at it. An output then takes its slice of every piece in the file.
"""

import io
import itertools
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from distributed.shuffle._core import ShuffleId, ShuffleRun, ShuffleSpec
from distributed.shuffle._shuffle import shuffle_transfer
from distributed.shuffle._worker_plugin import ShuffleWorkerPlugin

from cleave.dask._frames import conformed, encode, joined
from cleave.dask._keys import Keys
from cleave.dask._pieces import Piece, PieceFile, split

_FILE = (0,)  # Dask's key for a worker's only file


def transfer(partition: pd.DataFrame, i: int, keys: Keys, first_row: int, token: ShuffleId, columns: pd.Index) -> int:
    arrays, dtypes = encode(conformed(partition, columns))
    offsets, rows = split(keys.table(partition), arrays, keys.scheme, first_row)
    return shuffle_transfer(Piece(i, 0, offsets, rows, dtypes), token, i)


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
        self._file: PieceFile | None = None

    def _get_assigned_worker(self, i: int) -> str:
        return self._worker_for[i]

    def _shard_partition(self, data: Piece, partition_id: int) -> dict[str, tuple[int, Any]]:
        shards = {}
        for worker, spans in self._spans.items():
            message = io.BytesIO()
            for start, stop in spans:
                if data.offsets[start] < data.offsets[stop]:
                    data.span(start, stop).write(message)
            if message.tell():
                shards[worker] = (partition_id, message.getvalue())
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
        return [PieceFile(path).coarsened(path.with_suffix(".merged"))], path.stat().st_size

    def deserialize(self, buffer: Any) -> Any:
        raise NotImplementedError("Dask needs this only for a shuffle that has no disk")

    def _get_output_partition(self, partition_id: int, key: Any, **kwargs: Any) -> pd.DataFrame:
        with self._reading:
            if self._file is None and self.received:
                [self._file] = self._read_from_disk(_FILE)
        return joined(list(self._file.frames(partition_id, self._meta)) if self._file else [], self._meta)
