"""One stream through a stage, and its pieces."""

import atexit
import builtins
import functools
import json
import threading
import weakref
from collections.abc import Iterable, Iterator
from ctypes import c_int64, c_void_p
from types import SimpleNamespace
from typing import Any, Self, SupportsIndex, TypeAlias

from cleave._arrow import ArrowData, OwnedResult, is_table, result_of, streamed_input_of
from cleave._frames import exportable, is_pandas, without_positions
from cleave._library import (
    NO_PARTITION,
    ArrowSchema,
    Owned,
    abort,
    address_in,
    built_in,
    call,
    call_for_bytes,
    call_patiently,
    label_of,
)
from cleave._packed import Frame, Packed
from cleave._part import Part, unpack
from cleave._tuples import Tuples, Values

Source: TypeAlias = ArrowData | Iterable[ArrowData]


class Piece(Part):
    """Consecutive rows of one partition, as Arrow data. It owns its memory, and pickles with all that it knows."""

    _partition = 0

    def __init__(self, fields: tuple[Any, ...]) -> None:
        """Takes a capsule or a frame, and then the numbers of a cleave_piece. Streams make many, so it does no work."""
        self._fields = fields

    def __len__(self) -> int:
        return int(self._fields[1])

    @property
    def label(self) -> int | None:
        """Its partition as the scheme's system numbers it, or None for that of null keys."""
        return label_of(self._fields[2])

    @property
    def partition(self) -> int | None:
        """Its partition's index, or None for a time slot or a value."""
        return None if self._fields[3] == NO_PARTITION else int(self._fields[3])

    @property
    def tuple(self) -> Values:
        """Its partition's value under each term of the scheme."""
        return self.tuples[0]

    @functools.cached_property
    def tuples(self) -> Tuples:
        """Has only that one, with the names of its fields, and as Arrow data."""
        return Tuples(unpack(Packed(*self._packed_tuple))._result)

    @property
    def sender(self) -> int:
        """The rank whose stage made it."""
        return int(self._fields[4])

    @property
    def owner(self) -> int:
        """The rank to which its partition belongs."""
        return int(self._fields[5])

    @property
    def number(self) -> int:
        """Counts, from 0, the pieces that its stream has made for that owner."""
        return int(self._fields[6])

    @property
    def on_device(self) -> bool:
        return bool(self._fields[7])

    def frame(self) -> Frame:
        """Returns the piece as a collector takes it, where it lives."""
        source = self._fields[0]
        return (
            source if isinstance(source, Frame) else Frame._from("cleave_piece_frame", self._address)._for(self.owner)
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> builtins.tuple[Any, ...]:
        return Piece, ((self.frame().to_host(), *self._fields[1:-1], False),), {"_packed_tuple": self._packed_tuple}

    def __repr__(self) -> str:
        return f"<cleave.Piece {self.number} from {self.sender} to {self.owner}: {len(self)} rows of {self.label}>"

    @property
    def _address(self) -> c_void_p:
        return c_void_p(address_in(self._fields[0], b"cleave_piece"))

    @functools.cached_property
    def _packed_tuple(self) -> builtins.tuple[bytes, bytes]:
        """A header and a body, which a pickle keeps, since a frame has no tuple."""
        packed = Part(result_of("cleave_piece_tuple", self._address), 0)._packed()
        return packed.header, packed.body.tobytes()

    @functools.cached_property
    def _result(self) -> OwnedResult:  # type: ignore[override]
        if isinstance(source := self._fields[0], Frame):
            return result_of("cleave_unpack_frame", source._given())
        return result_of("cleave_piece_rows", self._address)


class Stream(Iterator[Piece]):
    """An iterator over pieces, each partition's in input order. An exception, or dropping it, closes it.

    Threads may share it, and then take turns.
    """

    def __init__(self, stage: Owned, source: Source) -> None:
        self._stage, self._turn = stage, threading.RLock()
        self._writer, self._take = Owned(b"cleave_writer"), built_in("take")
        call("cleave_writer_open", stage, self._writer)
        _open_streams.add(self)
        self._tables: Iterator[Any] | None = iter(())  # None after the last
        if is_table(source):
            self._write(source)
        else:
            self._tables = iter(source)  # type: ignore[arg-type]

    def __next__(self) -> Piece:
        try:
            with self._turn:
                fields = self._take(self._writer.capsule) or self._await()
        except BaseException:
            self.close()
            raise
        if fields is None:
            raise StopIteration
        return Piece(fields)

    def _await(self) -> Any:
        """Feeds the writer until it has a piece. Returns None at the end."""
        while True:
            call_patiently("cleave_python_await_piece", self._writer)
            if (fields := self._take(self._writer.capsule)) or self._tables is None:
                return fields
            self._feed(self._tables)

    def _feed(self, tables: Iterator[Any]) -> None:
        """Writes the next table, or finishes the stream if there is none."""
        try:
            table = next(tables)
        except StopIteration:
            self._tables = None
            call("cleave_writer_finish", self._writer)
        else:
            self._write(table)

    def _write(self, table: object) -> None:
        if is_pandas(table):
            table = self._fitted(exportable(without_positions(table)))
        given = streamed_input_of(table)
        call("cleave_python_write", self._writer, given, given.device_type)

    def _fitted(self, table: Any) -> Any:
        """Gives what was a pandas frame the stage's types, if that has any yet."""
        import pyarrow

        from cleave._fit import fitted

        call("cleave_stage_schema", self._stage, schema := Owned(b"arrow_schema"))
        if not ArrowSchema.from_address(schema.address).release:
            return table
        return fitted(table, pyarrow.schema(SimpleNamespace(__arrow_c_schema__=lambda: schema.capsule)))

    def flush(self) -> None:
        """Has the rows that are held come as pieces before the next table of an iterable, which bounds their delay."""
        call("cleave_writer_flush", self._writer)

    def ends(self) -> list[Frame]:
        """Returns, after the last piece, the frame that tells each rank so. Every rank must get its own."""
        ranks = max(self._ending()["ranks"], 1)
        return [Frame._from("cleave_writer_end", self._writer, c_int64(rank))._for(rank) for rank in range(ranks)]

    def stats(self) -> dict[str, Any]:
        """Returns, after the last piece, the `rows`, `bytes`, `pieces`, `skew` and `peak_held`, and `partitions`."""
        ending = self._ending()
        each = [counts | {"label": label_of(counts["label"])} for counts in ending["partitions"] or []]
        return {name: ending[name] for name in ["rows", "bytes", "pieces", "skew", "peak_held"]} | {"partitions": each}

    def _ending(self) -> Any:
        return json.loads(call_for_bytes("cleave_writer_stats", self._writer))

    def close(self) -> None:
        """Frees the rows that are held and lets go of the source. Any thread may call it. Pieces stay valid."""
        abort("cleave_writer_abort", self._writer)
        self._tables = iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_open_streams: "weakref.WeakSet[Stream]" = weakref.WeakSet()


@atexit.register
def _close_streams() -> None:
    """Stops their threads while those can still take the GIL."""
    for stream in list(_open_streams):
        stream.close()
