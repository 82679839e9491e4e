"""The values of partitions, which are read from Arrow's memory with no other package."""

import ctypes
import operator
import struct
import sys
import uuid
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any, TypeAlias

from cleave._arrow import Exported, OwnedResult
from cleave._errors import DataError
from cleave._library import ArrowArray, ArrowSchema, address_in

Values: TypeAlias = tuple[Any, ...]

# From Arrow's formats to those of the module struct.
_NUMBERS = dict(zip("cCsSiIlLefg", "bBhHiIqQefd", strict=True))
_OFFSETS = {"u": "i", "z": "i", "U": "q", "Z": "q"}

_NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "m": 10**6, "u": 10**3, "n": 1}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_IN_VIEW = 12


class Tuples(Exported):
    """For each partition, its value or None under each term. As Arrow data, it is a table with a row for each."""

    def __init__(self, result: OwnedResult) -> None:
        super().__init__(result)
        schema, rows = self._capsules = self.__arrow_c_array__()
        fields = ArrowSchema.from_address(address_in(schema, b"arrow_schema"))
        columns = ArrowArray.from_address(address_in(rows, b"arrow_array")).children
        self._columns = [_Column(fields.children[k].contents, columns[k].contents) for k in range(fields.n_children)]

    @property
    def fields(self) -> list[str]:
        """The name of each value, such as "created_day"."""
        return [column.name for column in self._columns]

    def __len__(self) -> int:
        return int(self._result.fields.rows)

    def __getitem__(self, partition: int) -> Values:
        row = range(len(self))[operator.index(partition)]
        return tuple(column[row] for column in self._columns)

    def __iter__(self) -> Iterator[Values]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<cleave.Tuples: {len(self)} of {self.fields}>"


class _Column:
    """An exported column that is not sliced. One of a nested type has only nulls."""

    def __init__(self, field: ArrowSchema, array: ArrowArray) -> None:
        self.name: str = field.name.decode()
        self._format: str = field.format.decode()
        self._array = array
        self._is_uuid = _metadata_of(field).get(b"ARROW:extension:name") == b"arrow.uuid"

    def __getitem__(self, row: int) -> Any:
        if self._format == "n" or self._format[0] == "+" or (self._array.null_count and not self._bit(0, row)):
            return None
        try:
            return self._value(row)
        except (ValueError, OverflowError, zoneinfo.ZoneInfoNotFoundError) as error:
            raise DataError(
                f"Python has no value for this {self.name!r} ({error}); read the tuples as Arrow data"
            ) from error

    def _value(self, row: int) -> Any:
        kind, _, detail = self._format.partition(":")
        match kind:
            case "b":
                return self._bit(1, row)
            case "u" | "U" | "vu":
                return self._bytes(row).decode()
            case "z" | "Z" | "vz":
                return self._bytes(row)
            case "w":
                fixed = self._cell(row, int(detail))
                return uuid.UUID(bytes=fixed) if self._is_uuid else fixed
            case "d":
                scale, bits = map(int, f"{detail},128".split(",")[1:3])
                return Decimal(f"{int.from_bytes(self._cell(row, bits // 8), sys.byteorder, signed=True)}e{-scale}")
            case _ if kind in _NUMBERS:
                return self._number(row, _NUMBERS[kind])
            case _:
                return _temporal(kind, detail, self._number(row, "i" if kind in ("tdD", "tts", "ttm") else "q"))

    def _bit(self, buffer: int, row: int) -> bool:
        return bool(self._read(buffer, row // 8, 1)[0] >> row % 8 & 1)

    def _bytes(self, row: int) -> bytes:
        if code := _OFFSETS.get(self._format):
            start = self._number(row, code)
            return self._read(2, start, self._number(row + 1, code) - start)
        size, _, buffer, start = struct.unpack("4i", view := self._cell(row, 16))
        return view[4 : 4 + size] if size <= _LONGEST_IN_VIEW else self._read(2 + buffer, start, size)

    def _number(self, row: int, code: str) -> Any:
        return struct.unpack(code, self._cell(row, struct.calcsize(code)))[0]

    def _cell(self, row: int, width: int) -> bytes:
        return self._read(1, row * width, width)

    def _read(self, buffer: int, start: int, size: int) -> bytes:
        return ctypes.string_at(self._array.buffers[buffer] + start, size) if size else b""


def _metadata_of(field: ArrowSchema) -> dict[bytes, bytes]:
    if not field.metadata:
        return {}
    texts, at = [], field.metadata + 4
    for _ in range(2 * ctypes.c_int32.from_address(field.metadata).value):
        texts.append(ctypes.string_at(at + 4, ctypes.c_int32.from_address(at).value))
        at += 4 + len(texts[-1])
    return dict(zip(texts[::2], texts[1::2], strict=True))


def _temporal(kind: str, zone: str, count: int) -> Any:
    """Returns a date, a time, a timestamp or a duration. It never rounds, which would give two partitions one value."""
    microseconds, rest = divmod(count * _NANOSECONDS[kind[2]], 1000)
    if rest:
        raise ValueError(f"{count} ns is no whole number of microseconds")
    since = timedelta(microseconds=microseconds)
    match kind[1]:
        case "D":
            return since
        case "d":
            return date(1970, 1, 1) + since
        case "t":
            return (_EPOCH + since).time()
        case _:
            return (_EPOCH + since).astimezone(_zone_of(zone)) if zone else (_EPOCH + since).replace(tzinfo=None)


def _zone_of(name: str) -> tzinfo | None:
    if name == "UTC":  # which needs no database of zones
        return UTC
    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else zoneinfo.ZoneInfo(name)
