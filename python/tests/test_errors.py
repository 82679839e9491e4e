import pickle

import numpy as np
import pyarrow as pa
import pytest
from helpers import events

import cleave

TABLE, BY_USER = events(10), cleave.Hash("user", 4)
SAMPLE = cleave.Sample.of(TABLE, "user", 2)


def failing_stream():
    def batches():
        yield from events(10).to_batches()
        raise OSError("the disk is on fire")

    return pa.RecordBatchReader.from_batches(TABLE.schema, batches())


def wild_offsets():
    offsets = np.array([0, 2, 4], np.int32)
    array = pa.Array.from_buffers(pa.string(), 2, [None, pa.py_buffer(offsets), pa.py_buffer(b"abcd")])
    offsets[1] = 10**9
    return pa.record_batch([array], ["s"])


def too_large_for_spark():
    seconds = pa.chunked_array([[0] * 70_000, [0, 0, 2**62]], pa.timestamp("s"))
    return cleave.partition(pa.table({"t": seconds}), cleave.Hash("t", 4, like="spark"))


@pytest.mark.parametrize(
    ("error", "message", "act"),
    [
        (cleave.SchemeError, "usr.*row.*user", lambda: cleave.partition(TABLE, cleave.Hash("usr", 4))),
        (cleave.SchemeError, "é{100}", lambda: cleave.route(TABLE, cleave.Hash("é" * 2000, 4))),
        (cleave.SchemeError, "at least one", lambda: cleave.route(TABLE, cleave.Hash("user", 0))),
        (cleave.SchemeError, "unknown system", lambda: cleave.route(TABLE, cleave.Hash("user", 4, like="oracle"))),
        (cleave.SchemeError, "no key", lambda: cleave.Range.from_sample(TABLE, [], 4)),
        (cleave.SchemeError, "from_sample", lambda: cleave.partition(TABLE, cleave.Range("user", 4))),
        (cleave.SchemeError, "not sorted", lambda: cleave.Range("k", boundaries=pa.table({"k": [2, 1]}))),
        (cleave.SchemeError, "line 2", lambda: cleave.Scheme.from_json("{\n,}")),
        (cleave.SchemeError, "first", lambda: cleave.SortKey("k", nulls="top")),
        (cleave.SchemeError, "cannot merge", lambda: SAMPLE.merge(cleave.Sample.of(TABLE, "row", 2))),
        (cleave.LimitError, "16777216", lambda: cleave.partition(TABLE, cleave.Hash("user", 2**24 + 1))),
        (cleave.LimitError, "4294967295", lambda: cleave.route(TABLE, cleave.Hash("user", 2**32))),
        (cleave.UnsupportedTypeError, "struct", lambda: cleave.route(TABLE["user"], BY_USER)),
        (
            cleave.UnsupportedTypeError,
            "x",
            lambda: cleave.route(pa.table({"x": [0.5]}), cleave.Hash("x", 4, like="iceberg")),
        ),
        (cleave.DataError, '"s", row 0', lambda: cleave.partition(wild_offsets(), cleave.RoundRobin(2))),
        (cleave.DataError, '"t", row 70002', too_large_for_spark),
        (cleave.DataError, "damaged", cleave.Sample(SAMPLE.data[:-1]).to_range),
        (cleave.DataError, "damaged", cleave.Sample(b"").to_range),
        (cleave.StreamError, "on fire", lambda: cleave.partition(failing_stream(), BY_USER)),
        (cleave.DeviceError, "GPU", lambda: cleave.route(TABLE, BY_USER, backend="gpu", device=99)),
        (ValueError, "unknown backend", lambda: cleave.route(TABLE, BY_USER, backend="tpu")),
        (ValueError, "threads", lambda: cleave.route(TABLE, BY_USER, threads=2**32 + 1)),
        (ValueError, "first_row", lambda: cleave.route(TABLE, BY_USER, first_row=-1)),
        (TypeError, "not Arrow data", lambda: cleave.partition({"user": [1]}, BY_USER)),
        (TypeError, "cleave.Scheme", lambda: cleave.partition(TABLE, "user")),
        (TypeError, "not a set", lambda: cleave.Hash({"a", "b"}, 4)),
        (TypeError, "integer", lambda: cleave.Hash("user", 4.5)),
        (TypeError, "each Part", lambda: pickle.dumps(cleave.partition(TABLE, BY_USER))),
    ],
)
def test_errors_are_ordinary_exceptions(error, message, act):
    before = pa.total_allocated_bytes()
    with pytest.raises(error, match=message) as caught:
        act()
    assert type(pickle.loads(pickle.dumps(caught.value))) is error
    del caught
    assert pa.total_allocated_bytes() <= before
    assert len(cleave.route(TABLE, BY_USER)) == 10
