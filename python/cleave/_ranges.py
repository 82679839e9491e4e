"""Range schemes, and the samples from which their boundaries and a hash's hot keys are chosen."""

import ctypes
import json
import operator
import warnings
from collections.abc import Iterable
from ctypes import c_int64, c_size_t, c_uint64
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from cleave._arrow import ArrowData, input_of, result_of
from cleave._errors import SchemeError, SkewWarning
from cleave._frames import is_frame, keys_of, without_unnamed_index
from cleave._hot import Forecast, Spread
from cleave._library import Bytes, ForecastFields, Key, OwnedBytes, array_of, call, call_for_bytes, unsigned
from cleave._part import Part
from cleave._schemes import Column, Hash, Scheme, listed, name_of

_NULL_ORDERS = (None, "first", "last")  # by cleave_nulls
_HEAVY_KEYS_SHOWN = 3


@dataclass(frozen=True)
class SortKey:
    """A column and its order. `nulls` is their final position; by default null is the smallest value."""

    column: Column
    descending: bool = False
    nulls: Literal["first", "last"] | None = None

    def __post_init__(self) -> None:
        if self.nulls not in _NULL_ORDERS:
            raise SchemeError(f'nulls is {self.nulls!r}; it must be "first" or "last"')


SortKeys: TypeAlias = Column | SortKey | Iterable[Column | SortKey]


def _sort_keys(keys: SortKeys) -> list[SortKey]:
    return [key if isinstance(key, SortKey) else SortKey(key) for key in listed(keys)]


def key_arguments(keys: SortKeys) -> tuple[Any, c_size_t]:
    passed = [Key(name_of(k.column).encode(), k.descending, _NULL_ORDERS.index(k.nulls)) for k in _sort_keys(keys)]
    return array_of(Key, passed)


class Range(Scheme):
    """Places a row by its key columns: partition i has the keys from boundary i - 1 up to, but without, boundary i.

    Args:
        partitions: leaves the boundaries to be sampled, which `split` and `cleave.dask.shuffle` do.
        boundaries: a table with a column for each key, in key order.
        upper_inclusive: Spark's rule, by which a key that equals one of `boundaries` goes to the partition below it.
    """

    _kind = "range"

    def __init__(
        self,
        keys: SortKeys,
        partitions: int | None = None,
        *,
        boundaries: ArrowData | None = None,
        upper_inclusive: bool = False,
    ) -> None:
        if boundaries is not None and partitions is None:
            boundaries = without_unnamed_index(boundaries)
            text = call_for_bytes("cleave_range", *key_arguments(keys), input_of(boundaries))
            self._declare(**json.loads(text), **({"upper_inclusive": True} if upper_inclusive else {}))
        elif partitions is not None and boundaries is None and not upper_inclusive:
            fields = [vars(key) | {"column": name_of(key.column)} for key in _sort_keys(keys)]
            self._declare(keys=fields, partitions=operator.index(partitions))
        else:
            raise TypeError("a Range takes either a number of partitions, or boundaries and upper_inclusive")

    @staticmethod
    def from_sample(data: ArrowData, keys: SortKeys, partitions: int, *, seed: int = 0) -> "Range":
        """Returns the scheme that cuts `data` most evenly, going by a sample. It may give a `SkewWarning`."""
        return Sample.of(data, keys, partitions, seed=seed)._cut()

    @property
    def keys(self) -> list[SortKey]:
        return [
            SortKey(k["column"], k.get("descending", False), k.get("nulls") or None) for k in self._document["keys"]
        ]

    @property
    def partitions(self) -> int:
        if self.has_boundaries:
            return len(self._document["boundaries"]["rows"]) + 1
        return int(self._document["partitions"])

    @property
    def has_boundaries(self) -> bool:
        return "boundaries" in self._document

    def to_json(self) -> str:
        if not self.has_boundaries:
            raise SchemeError("the range has no boundaries yet: use Range.from_sample, or give boundaries=")
        return super().to_json()


@dataclass(frozen=True, repr=False)
class Sample:
    """A uniform sample of keys, of bounded size. It pickles, and `data` is its stored form."""

    data: bytes

    @staticmethod
    def of(data: ArrowData, keys: SortKeys | Hash, partitions: int | None = None, *, seed: int = 0) -> "Sample":
        """Samples `data`, for a range of that many partitions or for a `Hash`. Give each worker a seed of its own."""
        wanted: tuple[object, ...]
        if isinstance(keys, Hash) and partitions is None:
            function, names, wanted = "cleave_sample_hash", keys.columns, (keys.to_json().encode(),)
        elif not isinstance(keys, Scheme) and partitions is not None:
            keys = _sort_keys(keys)
            function, names = "cleave_sample", [name_of(key.column) for key in keys]
            wanted = *key_arguments(keys), c_int64(unsigned("partitions", partitions, 63))
        else:
            raise TypeError("a sample takes either keys and a number of partitions, or a Hash")
        if is_frame(data):
            data = keys_of(data, set(names))
        return Sample(call_for_bytes(function, *wanted, c_uint64(unsigned("seed", seed, 64)), input_of(data)))

    def merge(self, *others: "Sample") -> "Sample":
        """Returns the sample of all that these have seen, each weighted by the rows that it saw."""
        samples = [sample._passed() for sample in (self, *others)]
        return Sample(call_for_bytes("cleave_merge_samples", *array_of(Bytes, samples)))

    def to_range(self) -> Range:
        """Returns the scheme that cuts the sampled rows most evenly. It may give a `SkewWarning`."""
        return self._cut()

    def to_spread(self) -> tuple[Spread, Forecast]:
        """Returns the scheme that spreads the hot keys of a sample for a `Hash`, and what to expect of it."""
        call("cleave_sample_spread", self._passed(), text := OwnedBytes(), found := ForecastFields())
        return Spread._of(text.read().decode()), Forecast(found.plain_skew, found.spread_skew, found.pays)

    def heavy_keys(self) -> Part:
        """Returns a table of the keys that have more rows than an even partition would, heaviest first.

        Its columns are `key`, a struct of the key columns, which is null if the sample kept only the start of a long
        one; `text`, which spells it for people; `rows`, an estimate; and `share`, of all the rows.
        """
        return Part(result_of("cleave_sample_heavy_keys", self._passed()), 0)

    def _cut(self) -> Range:
        """Only public methods call this, so that its warning points at their caller."""
        text = OwnedBytes()
        lines = call_for_bytes("cleave_sample_range", self._passed(), text)
        warn_of_skew(lines.decode(errors="replace").splitlines(), stacklevel=3)
        return Range._of(text.read().decode())

    def _passed(self) -> Bytes:
        return Bytes(ctypes.cast(ctypes.c_char_p(self.data), ctypes.POINTER(ctypes.c_char)), len(self.data))


def warn_of_skew(heavy: list[str], stacklevel: int) -> None:
    if heavy:
        message = f"the partitions cannot be even: {'; '.join(heavy[:_HEAVY_KEYS_SHOWN])}"
        warnings.warn(message, SkewWarning, stacklevel=stacklevel + 1)


def range_of(samples: Iterable[Sample]) -> Range:
    """Returns the range for the sides of a join, whatever their order."""
    return Sample.merge(*sorted(samples, key=lambda sample: sample.data)).to_range()
