"""The rows of one partition, and packing any rows."""

from typing import Any, SupportsIndex

from cleave._arrow import ArrowData, Exported, input_of, result_of
from cleave._library import PackedFields, array_of
from cleave._packed import Packed


class Part(Exported):
    """The rows of one partition, in input order, as Arrow data.

    It shares, and keeps alive, the memory of all the parts, but pickles as its own rows alone.
    """

    def __len__(self) -> int:
        offsets = self._result.fields.offsets
        return int(offsets[self._partition + 1] - offsets[self._partition])

    def compact(self) -> "Part":
        """Returns a copy that has only the bytes of these rows, as then has any table that is made of it."""
        return unpack(pack(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return unpack, (pack(self),)

    def __repr__(self) -> str:
        return f"<cleave.Part {self._partition}: {len(self)} rows>"


def pack(data: ArrowData) -> Packed:
    """Copies rows, and only the bytes that those use, into one body. It lives where they do, on the host or a GPU."""
    return data._packed() if isinstance(data, Exported) else Packed._from("cleave_pack", input_of(data))


def unpack(packed: Packed, *more: Packed) -> Part:
    """Checks what was packed, and returns its rows where the body is. One body is not copied; several are joined."""
    every = (packed, *more)
    for one in every:
        if not isinstance(one, Packed):
            raise TypeError(f"only a cleave.Packed can be unpacked, not a {type(one).__name__}")
    given = [one._given() for one in every]
    moved = array_of(PackedFields, [owned.fields for owned in given])
    for owned in given:
        owned.fields.release = None
    return Part(result_of("cleave_unpack", *moved), 0)
