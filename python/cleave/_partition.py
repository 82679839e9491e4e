"""Routing and partitioning, and their results."""

import functools
import itertools
import operator
from collections.abc import Iterator
from ctypes import byref, c_bool, c_int64
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from cleave._arrow import ArrowData, Exported, Segment, column_of, input_of, result_of, segment_count, uint32s_of
from cleave._frames import is_frame, keys_of
from cleave._library import Owned, call, call_for_bytes, label_of, options_of, unsigned
from cleave._part import Part
from cleave._schemes import Scheme, check
from cleave._tuples import Tuples

if TYPE_CHECKING:
    import pyarrow

Backend: TypeAlias = Literal["auto", "cpu", "gpu"]


class _Whole(Exported):
    """What `Ids` and `Parts` have in common."""

    _mark = ""  # a suffix of the fingerprint, where copartition has changed the keys

    @functools.cached_property
    def fingerprint(self) -> str:
        """Results that have the same one put equal keys in the same partition. An empty one proves nothing."""
        own = call_for_bytes("cleave_fingerprint", self._result).decode()
        return own and own + self._mark

    def complements(self, other: "_Whole") -> bool:
        """Whether one of the two is by a `Spread` and the other by its counterpart, over keys that are hashed alike."""
        call("cleave_complements", self._result, other._result, byref(answer := c_bool()))
        return answer.value and self._mark == other._mark

    def label(self, partition: int) -> int | None:
        """Returns a partition's label, which means the same in every result, or None for the partition of null keys."""
        label = c_int64()
        call("cleave_label", self._result, c_int64(self._index(partition)), byref(label))
        return label_of(label.value)

    @functools.cached_property
    def tuples(self) -> Tuples:
        """Each partition's value under each term of the scheme."""
        return Tuples(result_of("cleave_tuples", self._result))

    def _index(self, partition: int) -> int:
        count: int = self._result.fields.partitions
        partition = operator.index(partition)
        if not -count <= partition < count:
            raise IndexError(f"there is no partition {partition} among {count}")
        return partition % count


class Ids(_Whole):
    """The partition of each row, as an Arrow array of uint32. NumPy and pandas take it too, as a copy."""

    @property
    def partitions(self) -> int:
        """Every id is below this."""
        return int(self._result.fields.partitions)

    def __len__(self) -> int:
        return int(self._result.fields.rows)

    def __iter__(self) -> Iterator[int]:
        return iter(uint32s_of(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if copy is False:
            raise ValueError("ids reach NumPy only as a copy")
        return numpy.asarray(numpy.frombuffer(uint32s_of(self), numpy.uint32), dtype)

    def __repr__(self) -> str:
        return f"<cleave.Ids: {len(self)} rows in {self.partitions} partitions>"


class Parts(_Whole):
    """A sequence of every partition, empty or not. As Arrow data, it is all the rows, ordered by partition."""

    @functools.cached_property
    def offsets(self) -> list[int]:
        """Partition i is the rows from `offsets[i]` up to `offsets[i + 1]`."""
        return list(self._result.fields.offsets[: len(self) + 1])

    def __len__(self) -> int:
        return int(self._result.fields.partitions)

    def __getitem__(self, partition: int) -> Part:
        return Part(self._result, self._index(partition))

    def __iter__(self) -> Iterator[Part]:
        return map(Part, itertools.repeat(self._result), range(len(self)))

    def to_pyarrow(self) -> list["pyarrow.Table"]:
        """Returns every partition as `pyarrow.table(part)` would, but sooner: pyarrow imports once, and slices."""
        import pyarrow

        count = segment_count(self._result)
        if count <= 1:
            whole = pyarrow.table(self)
            return [whole.slice(start, end - start) for start, end in itertools.pairwise(self.offsets)]
        segments = [Segment(self._result, k) for k in range(count)]
        batches = [(pyarrow.record_batch(s), s.offsets) for s in segments]
        schema = pyarrow.schema(self)
        return [
            pyarrow.Table.from_batches(
                [b.slice(at[i], at[i + 1] - at[i]) for b, at in batches if at[i] < at[i + 1]], schema
            )
            for i in range(len(self))
        ]

    def __repr__(self) -> str:
        return f"<cleave.Parts: {self._result.fields.rows} rows in {len(self)} partitions>"


def partition(
    data: ArrowData, scheme: Scheme, *, first_row: int = 0, backend: Backend = "auto", threads: int = 0, device: int = 0
) -> Parts:
    """Splits the rows of `data` as `scheme` says. The result lives where the data does, and outlives it.

    Args:
        first_row: for round-robin and `Spread`, how many rows came before these.
        backend: "auto" works where the data is. "cpu" and "gpu" mean that or an error.
        threads: the most that the call uses. The default is all cores.
        device: the GPU to which the backend "gpu" sends host data.
    """
    partitioner = partitioner_for(scheme, backend, threads, device)
    return Parts(result_of("cleave_partition", partitioner, input_of(data, first_row)))


def route(
    data: ArrowData, scheme: Scheme, *, first_row: int = 0, backend: Backend = "auto", threads: int = 0, device: int = 0
) -> Ids:
    """Returns the partition of each row, and moves nothing. The arguments are those of `partition`."""
    partitioner = partitioner_for(scheme, backend, threads, device)
    keys = keys_of(data, scheme.columns) if is_frame(data) else data
    return Ids(result_of("cleave_route", partitioner, input_of(keys, first_row)))


def move(
    data: ArrowData, ids: Any, partitions: int, *, backend: Backend = "auto", threads: int = 0, device: int = 0
) -> Parts:
    """Splits the rows of `data` by ids of your own. The other arguments are those of `partition`.

    Args:
        ids: for each row, an integer from 0 to `partitions - 1`. They may be `Ids`, a list, a NumPy array, a series,
            or any Arrow array, chunked or on the GPU.
    """
    count, options = c_int64(unsigned("partitions", partitions, 63)), options_of(backend, threads, device)
    return Parts(result_of("cleave_move", input_of(data), column_of(ids), count, options))


def partition_by(
    keys: "pyarrow.Table", rows: "pyarrow.Table", scheme: Scheme, *, mark: str = "", first_row: int = 0, **options: Any
) -> Parts:
    """Splits `rows` as `partition` would split `keys`, with its options. The mark is added to the fingerprint."""
    import pyarrow

    schema = pyarrow.schema([*keys.schema, *rows.schema], rows.schema.metadata)
    both = pyarrow.Table.from_arrays([*keys.columns, *rows.columns], schema=schema)
    partitioner, count = partitioner_for(scheme, **options), c_int64(keys.num_columns)
    parts = Parts(result_of("cleave_python_partition_by", partitioner, input_of(both, first_row), count))
    parts._mark = mark
    return parts


def trim() -> None:
    """Gives back now the host and GPU memory that is kept for reuse, as otherwise happens within a few seconds."""
    _open.cache_clear()
    call("cleave_trim")


def partitioner_for(scheme: Scheme, backend: str = "auto", threads: int = 0, device: int = 0) -> Owned:
    check(scheme)
    return _open(scheme.to_json(), backend, threads, device)


# Keeping a partitioner keeps its boundaries parsed, and on the GPU.
@functools.lru_cache(maxsize=16, typed=True)
def _open(scheme_json: str, backend: str, threads: int, device: int) -> Owned:
    partitioner = Owned(b"cleave_partitioner")
    call("cleave_open", scheme_json.encode(), options_of(backend, threads, device), partitioner)
    return partitioner
