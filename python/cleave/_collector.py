"""The receiving half of a shuffle."""

import json
import operator
from collections.abc import Iterator
from ctypes import c_int64, c_void_p, py_object
from typing import Any, Self

from cleave._arrow import OwnedResult
from cleave._library import (
    NULL_LABEL,
    CollectorOptions,
    Owned,
    abort,
    call,
    call_for_bytes,
    call_patiently,
    call_with_callbacks,
    callback,
    label_of,
)
from cleave._packed import Frame
from cleave._part import Part
from cleave._stream import Piece
from cleave._tuples import Tuples

# Those that return once some bytes have come are first. Otherwise a sender's last frame could wait for more to follow.
_READS = ["recv_into", "readinto1", "readinto"]


class Collector:
    """Takes the frames of all senders, in any order and on any threads, and gives the partitions of one rank.

    A frame that comes again counts once, and of a sender's attempts only the first that comes whole counts.
    `Stage.collector` makes one.
    """

    def __init__(self, stage: Owned, options: CollectorOptions) -> None:
        self._collector = Owned(b"cleave_collector")
        call("cleave_collector_open", stage, options, self._collector)

    def add(self, frame: Frame | Piece) -> None:
        """Takes one frame, which may be on the GPU."""
        if isinstance(frame, Piece):
            frame = frame.frame()
        if not isinstance(frame, Frame):
            raise TypeError(f"a collector takes a cleave.Frame or a cleave.Piece, not a {type(frame).__name__}")
        call_patiently("cleave_collector_add", self._collector, frame._given())

    def receive(self, file: Any) -> None:
        """Reads frames from a binary file or a socket until it ends. After an error, the frames before it count."""
        read = next((getattr(file, name) for name in _READS if hasattr(file, name)), None)
        if read is None:
            raise TypeError(f"frames come from a binary file or a socket, not from a {type(file).__name__}")

        def fill(view: memoryview) -> Any:
            with view:  # which a traceback would otherwise keep
                return read(view)

        raised: list[BaseException] = []
        reader = c_void_p(callback("read")), py_object((raised, fill))
        call_with_callbacks(raised, "cleave_collector_receive", self._collector, *reader)

    def wait(self, timeout: float | None = None) -> list[int | None]:
        """Waits until every sender's frames have come, and returns `labels()`.

        A sender that has died may yet be restarted, so give a timeout. The `TimeoutError` says what is missing.
        """
        call_patiently("cleave_collector_wait", self._collector, timeout=timeout)
        return self.labels()

    def labels(self) -> list[int | None]:
        """Returns those of the partitions that this rank owns, empty ones too, unless they are slots or values."""
        return list(map(label_of, memoryview(call_for_bytes("cleave_collector_labels", self._collector)).cast("q")))

    def tuples(self) -> Tuples:
        """Returns the tuple of each of `labels()`. By value, it reads the first batch of each partition."""
        call_patiently("cleave_collector_tuples", self._collector, result := OwnedResult())
        return Tuples(result)

    def read(self, label: int | None) -> Part:
        """Returns a partition's rows, by sender and then in input order. They lie outside the budget."""
        call_patiently("cleave_collector_read", self._collector, _passed(label), result := OwnedResult())
        return Part(result, 0)

    def batches(self, label: int | None) -> Iterator[Part]:
        """Yields the same rows a few at a time, for a partition that may not fit in memory."""
        call("cleave_cursor_open", self._collector, _passed(label), cursor := Owned(b"cleave_cursor"))
        while True:
            call_patiently("cleave_cursor_next", cursor, result := OwnedResult())
            if not result.fields.partitions:
                return
            yield Part(result, 0)

    def stats(self) -> dict[str, int]:
        """Counts the `rows`, `pieces` and `repeats` so far, and the bytes that were `downloaded` and `spilled`."""
        return dict(json.loads(call_for_bytes("cleave_collector_stats", self._collector)))

    def close(self) -> None:
        """Frees its memory and its file, and ends the waits of other threads. Parts that were read stay valid."""
        abort("cleave_collector_abort", self._collector)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _passed(label: int | None) -> c_int64:
    if label is not None and not NULL_LABEL < operator.index(label) < -NULL_LABEL:
        raise ValueError(f"no partition has the label {label}")
    return c_int64(NULL_LABEL if label is None else label)
