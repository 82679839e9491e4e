"""The shuffle within Dask's peer-to-peer machinery, which does the sending, the spilling and the restarts.

An input is partitioned once. Each worker gets the outputs that it owns as one piece, and keeps that without looking at
it: in memory while it has plenty, and otherwise in a file. An output then takes its slice of every piece.

One shuffle moves both frames of a join, so that each pair of outputs belongs to one worker.
"""

import itertools
import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dask._task_spec import Task
from distributed.shuffle._core import P2PBarrierTask, ShuffleId, ShuffleRun, ShuffleSpec, barrier_key, p2p_barrier
from distributed.shuffle._shuffle import shuffle_transfer, shuffle_unpack
from distributed.shuffle._worker_plugin import ShuffleWorkerPlugin
from distributed.system import MEMORY_LIMIT

from cleave.dask._expr import Inputs, Layer
from cleave.dask._frames import encode
from cleave.dask._pieces import Piece, Pieces, encoded, split
from cleave.dask._placer import Placer

_FILE = (0,)  # Dask's key for a worker's only file
# Dask cannot spill a piece, so a worker keeps one in memory only while it uses less than this part of its limit.
_PLENTY = 1 / 4


@dataclass(frozen=True)
class Moved:
    """One frame of a shuffle."""

    inputs: Inputs
    meta: pd.DataFrame
    with_index: bool = True


def layer(name: str, frames: Sequence[Moved], outputs: int, finish: Callable[..., Any], *arguments: Any) -> Layer:
    """Returns a task for each input, a barrier, and tasks (name, i) of finish(output i of each frame, *arguments)."""
    token = ShuffleId(name.split("-")[-1])
    inputs = [(*pair, side, frame.with_index) for side, frame in enumerate(frames) for pair in frame.inputs]
    transfers = [Task((f"cleave-transfer-{token}", i), _transfer, token, i, *each) for i, each in enumerate(inputs)]
    metas = tuple(frame.meta if frame.with_index else frame.meta.reset_index(drop=True) for frame in frames)
    spec = Spec(token, True, outputs, metas)
    barrier = P2PBarrierTask(barrier_key(token), p2p_barrier, token, *(task.ref() for task in transfers), spec=spec)
    results = [Task((name, i), _receive, token, i, barrier.ref(), finish, *arguments) for i in range(outputs)]
    return {task.key: task for task in [*transfers, barrier, *results]}


def _transfer(token: ShuffleId, i: int, partition: pd.DataFrame, placer: Placer, side: int, with_index: bool) -> int:
    partition, ids = placer(partition)
    arrays, dtypes = encode(partition, with_index)
    return shuffle_transfer(Piece(side, i, 0, *split(arrays, ids, placer.outputs), dtypes), token, i)


def _receive(token: ShuffleId, i: int, run_id: int, finish: Callable[..., Any], *arguments: Any) -> Any:
    return finish(*shuffle_unpack(token, i, run_id), *arguments)


@dataclass(frozen=True)
class Spec(ShuffleSpec[int]):
    count: int
    metas: tuple[pd.DataFrame, ...]

    @property
    def output_partitions(self) -> Generator[int]:
        yield from range(self.count)

    def pick_worker(self, partition: int, workers: Sequence[str]) -> str:
        return workers[len(workers) * partition // self.count]

    def create_run_on_worker(
        self, run_id: int, span_id: str | None, worker_for: dict[int, str], plugin: ShuffleWorkerPlugin
    ) -> "Run":
        worker = plugin.worker
        limit = worker.memory_manager.memory_limit or MEMORY_LIMIT / len(set(worker_for.values()))
        return Run(
            self,
            worker_for,
            lambda: limit * _PLENTY - worker.monitor.get_process_memory(),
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

    def __init__(self, spec: Spec, worker_for: dict[int, str], room: Callable[[], float], **machinery: Any) -> None:
        super().__init__(**machinery)
        self._metas, self._worker_for, self._room = spec.metas, worker_for, room
        # Each worker has one span of outputs, unless Dask has aligned them with another shuffle's.
        self._spans: dict[str, list[tuple[int, int]]] = {}
        for worker, span in itertools.groupby(range(spec.count), worker_for.__getitem__):
            outputs = list(span)
            self._spans.setdefault(worker, []).append((outputs[0], outputs[-1] + 1))
        self._in_memory: list[Any] = []
        self._has_file = False
        self._reading = threading.Lock()
        self._pieces: Pieces | None = None

    def _get_assigned_worker(self, i: int) -> str:
        return self._worker_for[i]

    def _shard_partition(self, data: Piece, partition_id: int) -> dict[str, tuple[int, Any]]:
        shards = {}
        for worker, spans in self._spans.items():
            if pieces := [data.span(start, stop) for start, stop in spans if data.offsets[start] < data.offsets[stop]]:
                shards[worker] = (partition_id, encoded(pieces))
        return shards

    async def send(self, address: str, shards: list[tuple[int, Any]]) -> Any:
        return await (self.receive(shards) if address == self.local_address else super().send(address, shards))

    async def _receive(self, data: list[tuple[int, Any]]) -> None:
        self.raise_if_closed()
        try:
            for source, words in data:
                if source not in self.received:  # a message or a task may have been repeated
                    self.received.add(source)
                    self.total_recvd += words.nbytes
                    await self._keep(words)
        except Exception as error:
            self._exception = error
            raise

    async def _keep(self, words: Any) -> None:
        if words.nbytes <= self._room():
            self._in_memory.append(np.require(words, requirements="A"))
        else:
            self._has_file = True
            await self._write_to_disk({_FILE: words.tobytes()})

    def read(self, path: Path) -> tuple[Any, int]:
        return [Pieces(self._in_memory, path).coarsened(path.with_suffix(".merged"))], path.stat().st_size

    def deserialize(self, buffer: Any) -> Any:
        raise NotImplementedError("Dask needs this only for a shuffle that has no disk")

    def _get_output_partition(self, partition_id: int, key: Any, **kwargs: Any) -> list[pd.DataFrame]:
        with self._reading:
            if self._pieces is None:
                self._pieces = self._read_from_disk(_FILE)[0] if self._has_file else Pieces(self._in_memory).coarsened()
                self._in_memory = []
            pieces = self._pieces
        self.raise_if_closed()  # closing drops the pieces
        return [pieces.frame(side, partition_id, meta) for side, meta in enumerate(self._metas)]

    async def close(self) -> None:
        await super().close()
        self._in_memory, self._pieces = [], None  # a run is part of a cycle, and would keep them until a collection
