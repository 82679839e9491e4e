"""A shuffle, as one process sees it."""

import os
from collections.abc import Iterator, Sequence
from ctypes import byref, c_bool, c_int64, c_void_p
from typing import Any

from cleave._arrow import schema_of
from cleave._collector import Collector
from cleave._library import CollectorOptions, Owned, StageOptions, array_of, call, call_for_bytes, path_of, unsigned
from cleave._packed import Frame, Writable
from cleave._partition import Backend, partitioner_for
from cleave._schemes import Scheme
from cleave._stream import Source, Stream


def _size(name: str, size: int | None) -> int:
    """To the library, 0 is the default."""
    if size == 0:
        raise ValueError(f"{name} is 0; for the default, give None")
    return unsigned(name, size or 0, 62)


class Stage:
    """One shuffle: it cuts streams into pieces, and collects those of its own rank. Threads may share it.

    All the processes must agree on the scheme, the schema, `ranks`, `senders`, `owners` and `name`. The last three
    arguments are those of `partition`.

    Args:
        schema: a schema, or a table or a frame that has it. By default it is that of the first rows.
        budget: the most bytes that one stream holds: 256 MiB by default, and at least 64 KiB.
        target: the bytes of a piece: 1 MiB by default, and at most an eighth of the budget.
        rank: this process's number among the `ranks`.
        senders: how many processes or tasks send, if not all the ranks. Each has a `rank` below it.
        owners: the rank of each partition. By default that is its index modulo `ranks`.
        name: tells this shuffle from others of the same job.
    """

    def __init__(
        self,
        scheme: Scheme,
        schema: Any = None,
        *,
        budget: int | None = None,
        target: int | None = None,
        rank: int = 0,
        ranks: int | None = None,
        senders: int | None = None,
        owners: Sequence[int] | None = None,
        name: str = "",
        backend: Backend = "auto",
        threads: int = 0,
        device: int = 0,
    ) -> None:
        ranked = [] if owners is None else [unsigned("an owner", owner, 62) for owner in owners]
        options = StageOptions(_size("budget", budget), _size("target", target), unsigned("rank", rank, 62))
        options.ranks, options.senders, options.name = _size("ranks", ranks), _size("senders", senders), name.encode()
        options.owners, options.owner_count = array_of(c_int64, ranked)
        self._ranks = ranks or max([rank, *ranked]) + 1
        self._stage = Owned(b"cleave_stage")
        given = None if schema is None else schema_of(schema)
        partitioner = partitioner_for(scheme, backend, threads, device)
        call("cleave_stage_open", partitioner, None if given is None else c_void_p(given.schema), options, self._stage)

    @property
    def fingerprint(self) -> str:
        """Is that of `Parts`."""
        return call_for_bytes("cleave_stage_fingerprint", self._stage).decode()

    def meets(self, other: "Stage") -> bool:
        """Whether two shuffles can be joined partition by partition: whether equal keys meet, and on one rank."""
        call("cleave_stages_meet", self._stage, other._stage, byref(answer := c_bool()))
        return answer.value

    def stream(self, source: Source) -> Stream:
        """Returns an iterator over the pieces of any Arrow data, or of an iterable of tables. See `cleave.stream`."""
        return Stream(self._stage, source)

    def frames(self, source: Source) -> Iterator[Frame]:
        """Yields a frame for each piece, and then an end for each rank. Get each to the collector of its `owner`."""
        with self.stream(source) as pieces:
            yield from (piece.frame() for piece in pieces)
            yield from pieces.ends()

    def send(self, source: Source, to: Sequence[Writable]) -> dict[str, Any]:
        """Writes those frames to a binary file or a socket for each rank, this one too. Returns `Stream.stats`.

        It flushes the files, and leaves them open.
        """
        if len(to) != self._ranks:
            raise ValueError(f"each of the {self._ranks} ranks needs a file or a socket, but there are {len(to)}")
        with self.stream(source) as pieces:
            for piece in pieces:
                piece.frame().write_to(to[piece.owner])
            for end, file in zip(pieces.ends(), to, strict=True):
                end.write_to(file)
                if hasattr(file, "flush"):
                    file.flush()
            return pieces.stats()

    def collector(
        self,
        *,
        budget: int | None = None,
        temp_dir: str | os.PathLike[str] = "",
        on_device: bool = False,
        device_budget: int | None = None,
    ) -> Collector:
        """Returns a collector for the partitions that this rank owns. The stage must have its schema.

        Args:
            budget: the most bytes that stay in host memory; by default the stage's. The rest go to a nameless file.
            temp_dir: the folder for that file.
            on_device: gives partitions on the GPU.
            device_budget: the most bytes of frames that then stay on the GPU; by default as many as `budget`.
        """
        sizes = _size("budget", budget), _size("device_budget", device_budget)
        return Collector(self._stage, CollectorOptions(sizes[0], path_of(temp_dir), on_device, sizes[1]))


def stream(source: Source, scheme: Scheme, *, budget: int | None = None, **options: Any) -> Stream:
    """Returns an iterator over the pieces of `source`, which holds at most `budget` bytes of rows: 256 MiB by default.

    Args:
        source: any Arrow data, on the host or a GPU, which a thread of the stream's own reads. Or an iterable of tables
            with one schema, which is advanced on the thread that asks for a piece.
        options: those of `Stage`.
    """
    return Stage(scheme, budget=budget, **options).stream(source)
