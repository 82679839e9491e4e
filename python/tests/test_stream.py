"""Streams of pieces."""

import collections
import itertools
import pickle
import sqlite3
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from abi import NeedsTheGil
from device import DeviceStream, DeviceTable, needs_a_device
from helpers import events, ids_of

import cleave

TABLE, BY_USER, SMALL = events(30_000), cleave.Hash("user", 5), 2**18
IDS = ids_of(TABLE, BY_USER)


def reader_of(batches, schema=TABLE.schema):
    return pa.RecordBatchReader.from_batches(schema, batches)


def by_label(pieces):
    found = collections.defaultdict(list)
    for piece in pieces:
        found[piece.label].append(pa.table(piece))
    return {label: pa.concat_tables(tables) for label, tables in found.items()}


def assert_split(pieces):
    found = {label: t.rename_columns(TABLE.column_names).cast(TABLE.schema) for label, t in by_label(pieces).items()}
    assert found == {i: TABLE.filter(i == IDS) for i in range(5)}


SOURCES = {
    "table": lambda: TABLE,
    "batch": lambda: TABLE.to_batches()[0],
    "reader": lambda: reader_of(batch for batch in TABLE.to_batches(700)),
    "duckdb": lambda: duckdb.connect().from_arrow(TABLE),
    "polars": lambda: pl.DataFrame(TABLE),
    "lazy-polars": lambda: pl.DataFrame(TABLE).lazy().collect_batches(chunk_size=4000),
    "pandas": TABLE.to_pandas,
    "list": lambda: TABLE.to_batches(7000),
    "pandas-chunks": lambda: (TABLE.to_pandas().iloc[i : i + 7000] for i in range(0, len(TABLE), 7000)),
    "readers": lambda: [TABLE[:10].to_reader(), TABLE[10:10], TABLE[10:].to_reader()],
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_partition_has_its_rows_in_order(source):
    stream = cleave.stream(SOURCES[source](), BY_USER, budget=SMALL)
    assert_split(pieces := list(stream))
    stats = stream.stats()
    assert (stats["rows"], stats["pieces"]) == (sum(map(len, pieces)), len(pieces))
    assert [(each["label"], each["rows"]) for each in stats["partitions"]] == list(enumerate(np.bincount(IDS)))
    assert (len(pieces) > 20, stats["peak_held"] <= SMALL, list(stream)) == (True, True, [])


def test_a_piece_says_whose_it_is_and_pickles():
    owners = [2, 0, 0, 1]
    pieces = list(cleave.stream(TABLE, cleave.Hash("user", 4, like="picodata"), budget=SMALL, rank=1, owners=owners))
    assert {(p.label, p.partition, p.sender, p.owner) for p in pieces} == {(i + 1, i, 1, owners[i]) for i in range(4)}
    assert (numbers := [p.number for p in pieces if p.owner == 0]) == list(range(len(numbers)))
    for protocol in [4, 5]:
        pickled = pickle.dumps(pieces[7], protocol)
        again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
        assert (repr(again), again.partition, pa.table(again)) == (
            repr(pieces[7]),
            pieces[7].partition,
            pa.table(pieces[7]),
        )
        assert len(pickled) < pa.table(again).nbytes + 1000
    buffers = []
    assert len(pickle.dumps(pieces[7], 5, buffer_callback=buffers.append)) < 500


def test_time_slots_have_labels_and_no_index():
    days = pa.table({"day": pa.array([3, None, 3], pa.date32())})
    pieces = cleave.stream(days, cleave.Time("day", "day"))
    assert {(piece.label, piece.partition, len(piece)) for piece in pieces} == {(3, None, 2), (None, None, 1)}


def test_a_source_is_read_no_further_than_the_budget_allows():
    def endless():
        while True:
            made.append(1000)
            yield TABLE.to_batches(1000)[0]

    for wrap in [iter, reader_of]:
        made, taken = [], 0
        with cleave.stream(wrap(endless()), BY_USER, budget=SMALL) as stream:
            for _, piece in zip(range(300), stream, strict=False):
                taken += len(piece)
                assert (sum(made) - taken) * 24 < SMALL * 1.25


@pytest.mark.parametrize("wrap", [iter, reader_of])
def test_abandoning_a_stream_releases_its_source(wrap):
    def endless():
        try:
            while True:
                held.add(column := Tracked(1000, "int64"))
                column[:] = 0
                yield pa.record_batch({"user": column})
        finally:
            closed.append(True)

    class Tracked(np.ndarray):
        __hash__ = object.__hash__

    held, closed = weakref.WeakSet(), []
    schema = pa.schema({"user": pa.int64()})
    piece = next(cleave.stream(iter(endless()) if wrap is iter else wrap(endless(), schema), BY_USER, budget=SMALL))
    assert (closed, len(held), len(pa.table(piece))) == ([True], 0, len(piece))


def test_a_source_is_released_with_the_gil():
    producer = NeedsTheGil(pa.Table.from_batches(TABLE.to_batches(6000)), "__arrow_c_stream__")
    assert_split(cleave.stream(producer, BY_USER))
    assert producer.had_the_gil == [True] * 7


def test_an_iterable_is_advanced_on_the_callers_thread_and_can_flush():
    def rows():
        for (n,) in connection.execute("values (1), (2)"):  # which no other thread may do
            stream.flush()
            yield pa.table({"n": [n]})

    connection = sqlite3.connect(":memory:")
    stream = cleave.stream(rows(), cleave.RoundRobin(1))
    assert [len(piece) for piece in stream] == [1, 1]
    connection.close()


def test_another_thread_can_close_a_stream_whose_source_is_stuck():
    def stuck():
        threading.Timer(0.01, stream.close).start()
        freed.wait(20)
        yield from ()

    freed = threading.Event()
    stream = cleave.stream([reader_of(stuck())], BY_USER)
    with pytest.raises(ValueError, match="closed"):
        next(stream)
    freed.set()


def test_a_failure_is_never_a_short_result():
    def failing():
        yield TABLE.to_batches()[0]
        raise OSError("the disk is on fire")

    for source, error, message in [
        (reader_of(failing()), cleave.StreamError, "on fire"),
        (failing(), OSError, "on fire"),
        ([TABLE, TABLE.drop_columns("row")], cleave.DataError, "the stage has"),
        ([TABLE, 7], TypeError, "int is not Arrow data"),
        (TABLE.drop_columns("user"), cleave.SchemeError, "user"),
    ]:
        stream = cleave.stream(source, BY_USER, budget=SMALL)
        with pytest.raises(error, match=message):
            list(stream)
        for act in [stream.__next__, stream.ends]:
            with pytest.raises((ValueError, error)):
                act()


@pytest.mark.parametrize(
    ("error", "message", "act"),
    [
        (ValueError, "least", lambda: list(cleave.stream(TABLE, BY_USER, budget=1000))),
        (ValueError, "budget is 0", lambda: cleave.stream(TABLE, BY_USER, budget=0)),
        (ValueError, "rank 3 of 2", lambda: cleave.Stage(BY_USER, TABLE, rank=3, ranks=2)),
        (ValueError, "2 partitions", lambda: cleave.Stage(BY_USER, TABLE, owners=[0, 1])),
        (ValueError, "no schema", lambda: list(cleave.Stage(BY_USER).frames([]))),
        (TypeError, "dict is not Arrow data", lambda: cleave.stream({"user": [1]}, BY_USER)),
        (TypeError, "collect", lambda: cleave.stream(pl.LazyFrame(), BY_USER)),
    ],
)
def test_mistakes(error, message, act):
    with pytest.raises(error, match=message):
        act()


def test_a_long_stream_keeps_its_pandas_index_and_is_not_held():
    frame = pd.DataFrame({"user": np.arange(300_000)}, index=pd.RangeIndex(5, 600_005, 2, name="line"))
    table = pa.table(frame)
    batches = iter(table.to_batches(10_000))
    stream = cleave.stream(reader_of(batches, table.schema), cleave.RoundRobin(1), budget=SMALL)
    first = next(stream)
    assert batches.__length_hint__() > 15
    pd.testing.assert_frame_equal(by_label([first, *stream])[0].to_pandas(), frame)
    with pytest.raises(cleave.DataError, match="300000 rows, but it has 200000"):
        list(cleave.stream(table[:200_000].to_reader(10_000), cleave.RoundRobin(1)))


def rows_of(source, schema=None):
    return by_label(cleave.stream(source, cleave.RoundRobin(1), schema=schema))[0]


PLAIN = pd.DataFrame({"k": range(8)})
NAMED = PLAIN.set_axis(pd.RangeIndex(100, 116, 2, name="id"))


@pytest.mark.parametrize("has_schema", [False, True])
@pytest.mark.parametrize("frame", [PLAIN, PLAIN.set_axis(pd.RangeIndex(8, 16)), NAMED], ids=["0", "8", "named"])
def test_a_range_is_kept_if_it_has_a_name_however_its_rows_come(tmp_path, frame, has_schema):
    frame.to_parquet(tmp_path / "rows")
    table, file = pa.table(frame), pq.ParquetFile(tmp_path / "rows")
    for source in [
        frame,
        [frame[:3], frame[3:3], frame[3:]],
        [frame.iloc[[0, 1, 2]].set_axis(pd.Index([*frame.index[:3]], name=frame.index.name)), frame[3:]],
        table,
        table.to_reader(3),
        table.to_batches(3),
        [table[:0], table[:5], table[5:], table[:0]],
        file.iter_batches(3),
    ]:
        got = rows_of(source, file.schema_arrow if has_schema else None).to_pandas()
        pd.testing.assert_frame_equal(got, NAMED if frame is NAMED else PLAIN)


def test_each_table_has_its_own_named_range():
    frames = [NAMED, NAMED, NAMED[2:5]]
    pd.testing.assert_frame_equal(rows_of(map(pa.table, frames)).to_pandas(), pd.concat(frames))


def test_a_named_range_that_is_not_its_rows_own_is_an_error():
    table = pa.table(NAMED)
    for source, rows in [(table[2:], 6), ([table[:5], table[:5]], 10), ([table[:5], NAMED[5:]], 5)]:
        with pytest.raises(cleave.DataError, match=f'"id" 8 rows, but it has {rows};'):
            rows_of(source)


def test_only_integers_are_positions():
    assert rows_of(part[part.k != 5] for part in [PLAIN[:4], PLAIN[4:]]).to_pydict() == {"k": [0, 1, 2, 3, 4, 6, 7]}
    dated = PLAIN.set_axis(pd.date_range("2020", periods=8))
    pd.testing.assert_frame_equal(rows_of([dated[:4], dated[4:]]).to_pandas(), dated, check_freq=False)


@pytest.mark.parametrize(
    "values",
    [
        ["a", None],
        [Decimal("123.45"), Decimal("1.5")],
        [1.5, 2],
        [["a"], []],
        [[Decimal("10.25")], [Decimal(1)]],
        [{"a": 1, "b": "x"}, {"b": None}],
        [pd.Timestamp(1), pd.Timestamp(0)],
    ],
    ids=str,
)
def test_slices_of_objects_take_the_stages_types(values):
    frame = pd.DataFrame({"v": pd.Series(values, dtype=object)})
    want = pa.table(cleave.partition(frame, cleave.RoundRobin(1)))
    assert rows_of([frame[:1], frame[1:]]).equals(want)
    assert rows_of([frame[1:], frame[:1]], frame).equals(want.take([1, 0]))


def test_chunks_of_a_csv_file_take_the_types_of_the_first(tmp_path):
    (tmp_path / "rows").write_text("n,s\n1,a\n2,b\n,\n4,\n")
    with pd.read_csv(tmp_path / "rows", chunksize=2) as chunks:
        assert rows_of(chunks).to_pydict() == {"n": [1, 2, None, 4], "s": ["a", "b", None, None]}


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (1, 1.5),
        (1, "007"),
        (0.5, 2**53 + 1),
        (np.float32(1), 0.1),
        (Decimal("1.5"), Decimal("1.25")),
        (Decimal("1.5"), Decimal("11.5")),
        ({"a": 1}, {"a": 1, "b": 2}),
        (pd.Timestamp(0, tz="UTC"), pd.Timestamp(0)),
        (None, "a"),
    ],
    ids=str,
)
def test_a_frame_whose_values_would_change_is_refused(first, later):
    with pytest.raises(cleave.DataError, match="the stage has"):
        rows_of(pd.DataFrame({"v": [value]}) for value in [first, later])


@pytest.mark.parametrize("rows", [0, 100_000])
def test_a_relation_streams_as_it_exports(rows):
    query = f"select n as a, [n] as a, 'x'::enum('x') as e, 1.5 as d from range({rows}) t(n) order by n desc"
    relation = duckdb.connect().sql(query)
    stage = cleave.Stage(cleave.RoundRobin(1), relation)
    with stage.collector() as collector:
        for frame in stage.frames(relation):
            collector.add(frame)
        assert pa.table(collector.read(0)).equals(pa.table(relation))


def test_a_relation_that_another_query_cuts_short_is_an_error():
    connection = duckdb.connect()
    stream = cleave.stream(connection.sql("select range as user from range(10_000_000)"), BY_USER, budget=SMALL)
    next(stream)
    connection.sql("select 1").fetchall()
    with pytest.raises(cleave.StreamError):
        list(stream)


@pytest.mark.parametrize("wrap", [iter, reader_of])
def test_threads_may_share_a_stream(wrap):
    def batches():
        for batch in TABLE.to_batches(500):
            time.sleep(0.0001)  # so that another thread runs
            yield batch

    stream = cleave.stream(wrap(batches()), BY_USER, budget=SMALL)
    with ThreadPoolExecutor(3) as pool:
        assert_split(sorted(itertools.chain(*pool.map(list, [stream] * 3)), key=lambda piece: piece.number))


@needs_a_device
def test_pieces_of_device_data_stay_there():
    tables = [TABLE[i : i + 10_000].take(np.arange(10_000)) for i in range(0, 30_000, 10_000)]
    for source in [[*map(DeviceTable, tables)], device_stream := DeviceStream(tables)]:
        pieces = list(cleave.stream(source, cleave.Hash(1, 5), budget=2**21, target=2**16))
        assert all(piece.on_device and piece.frame().on_device for piece in pieces)
        assert_split(pieces)
    assert device_stream.released
    assert_split(pickle.loads(pickle.dumps(pieces)))
    assert_split(cleave.stream(TABLE, BY_USER, backend="gpu"))
