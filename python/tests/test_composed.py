"""Composed schemes, which arrive as JSON. What is expected always comes from each term used alone."""

import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from device import DeviceTable, needs_a_device
from helpers import assert_moved, composed, events, ids_of

import cleave

BY_USER, BY_DAY, IN_TURN = cleave.Hash("user", 5, like="spark"), cleave.Time("day", "day"), cleave.RoundRobin(7)
BY_CITY = cleave.Hash("city", 2, like="kafka")  # which adds a partition for nulls
BY_ROW = cleave.Range("row", boundaries=pa.table({"cut": [100, 70_000]}))
TIME_RANGE = {
    "version": 1,
    "kind": "mongreldb",
    "partitioning": {"TimeRange": {"timestamp_column": 0, "interval": {"micros": 86_400_000_000}}},
    "columns": {"0": "at"},
    "spread": None,  # a null field is a missing one
    "tablets": None,
}
TERMS = [
    [BY_USER],
    [BY_USER, BY_CITY, BY_ROW],
    [IN_TURN, BY_USER],
    [BY_DAY, BY_USER],
    [BY_CITY, BY_DAY, IN_TURN],
    [cleave.Time("day", "month"), BY_DAY],
]


def dated(rows, first_day):
    days = pa.array(first_day + np.arange(rows, dtype="int32") % 3, mask=np.arange(rows) % 11 == first_day % 20)
    return events(rows, seed=rows).append_column("day", days.cast(pa.date32()))


SMALL = dated(900, 30)
# The large chunks are moved one by one, and each has days that the others lack.
CHUNKED = pa.concat_tables([dated(70_000, 30), dated(10, 15), dated(70_001, -2), dated(5, 31), dated(70_002, 31)])


def expected(table, terms, **options):
    """Returns each row's partition and their number. The first term counts most, and time leaves none empty."""
    alone = [cleave.route(table, term, **options) for term in terms]
    counts = [ids.partitions for ids in alone]
    combined = np.ravel_multi_index([np.asarray(ids) for ids in alone], counts)
    if not any(isinstance(term, cleave.Time) for term in terms):
        return combined, int(np.prod(counts))
    used, ids = np.unique(combined, return_inverse=True)
    return ids, len(used)


def labels_of(result, ids):
    return [result.label(i) for i in np.asarray(ids)]


@pytest.mark.parametrize("terms", TERMS, ids=repr)
@pytest.mark.parametrize("table", [SMALL, CHUNKED, SMALL[:0]], ids=["small", "chunked", "empty"])
def test_rows_go_where_each_term_puts_them(table, terms):
    scheme = composed(*terms)
    if len(table) == 0:
        count = np.prod([cleave.route(table, term).partitions for term in terms])
        assert len(cleave.partition(table, scheme)) == cleave.route(table, scheme).partitions == count
        return
    want, count = expected(table, terms, first_row=3)
    ids, parts = cleave.route(table, scheme, first_row=3), cleave.partition(table, scheme, first_row=3)
    assert np.array_equal(ids, want)
    assert_moved(parts, table, want, count)
    assert labels_of(parts, range(count)) == labels_of(ids, range(ids.partitions))
    assert (parts.fingerprint == "") == (IN_TURN in terms)


@pytest.mark.parametrize("terms", TERMS, ids=repr)
def test_a_label_stands_for_the_same_terms_in_every_result(terms):
    pairs = set()
    for table in [SMALL, dated(500, 31), dated(500, -2), CHUNKED]:
        ids, *alone = (cleave.route(table, scheme) for scheme in [composed(*terms), *terms])
        _, rows = np.unique(ids, return_index=True)  # one of each partition
        own, *theirs = (labels_of(result, np.asarray(result)[rows]) for result in [ids, *alone])
        pairs |= set(zip(own, zip(*theirs, strict=True), strict=True))
    assert len(pairs) == len({own for own, _ in pairs}) == len({theirs for _, theirs in pairs})


@pytest.mark.parametrize("terms", TERMS, ids=repr)
def test_frames_give_every_term_its_keys(terms):
    scheme = composed(*terms)
    assert scheme.columns == list(dict.fromkeys(name for term in terms for name in term.columns))
    for frame in [SMALL.to_pandas(), SMALL.to_pandas().set_index("user"), pl.DataFrame(SMALL)]:
        assert np.array_equal(ids_of(frame, scheme), expected(SMALL, terms)[0])


def test_a_composed_scheme_can_be_mapped():
    mapping = {"version": 1, "original_indices": [9, 34], "data": [4, 8]}
    inner = json.loads(composed(IN_TURN, BY_USER).to_json())
    scheme = cleave.Scheme.from_json(json.dumps({"version": 1, "kind": "mapped", "scheme": inner, "mapping": mapping}))
    ids = cleave.route(SMALL.to_pandas(), scheme)
    assert labels_of(ids, ids) == np.where(expected(SMALL, [IN_TURN, BY_USER])[0] <= 9, 4, 8).tolist()
    with pytest.raises(cleave.SchemeError, match="round-robin"):
        cleave.copartition([SMALL, SMALL], scheme)


@needs_a_device
def test_on_a_device():
    table = SMALL.rename_columns(["0", "1", "2", "3"])
    for terms in [[cleave.Time(3, "day"), cleave.Hash(1, 5)], [IN_TURN, cleave.Hash(2, 3)]]:
        want, count = expected(table, terms, first_row=3)
        parts = cleave.partition(DeviceTable(table), composed(*terms), first_row=3)
        assert [pa.table(part)[0].to_pylist() for part in parts] == [
            np.flatnonzero(want == i).tolist() for i in range(count)
        ]

    terms = [cleave.Hash("a", 5), cleave.Hash("b", 3)]
    for parts in cleave.copartition([DeviceTable(table)] * 2, composed(*terms), keys=[[1, 2]] * 2):
        want, _ = expected(table.rename_columns(["row", "a", "b", "day"]), terms)
        assert pa.table(parts)[0].to_pylist() == np.argsort(want, kind="stable").tolist()


@pytest.fixture
def no_cluster():
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "disk"}):
        yield


@pytest.mark.usefixtures("no_cluster")
def test_joins_convert_the_keys_of_every_term():
    terms = [cleave.Hash("a", 4, like="spark"), cleave.Hash("b", 3, like="cudf"), BY_ROW]
    wide = pa.table({"a": np.arange(200), "b": np.arange(200.0) * 3, "row": np.arange(200)})
    narrow = wide.cast(pa.schema({"a": pa.int32(), "b": pa.int16(), "row": pa.uint8()})).rename_columns(["x", "y", "z"])
    want, count = expected(wide, terms)

    left, right = cleave.copartition([narrow, wide], composed(*terms), keys=[["x", "y", "z"], ["a", "b", "row"]])
    assert_moved(left, narrow, want, count)
    assert_moved(right, wide, want, count)
    assert left.fingerprint == right.fingerprint != ""

    frames = dd.from_pandas(narrow.to_pandas(), 3), dd.from_pandas(wide.to_pandas(), 2)
    merged = cleave.dask.merge(*frames, left_on=["x", "y", "z"], right_on=["a", "b", "row"], scheme=composed(*terms))
    assert [sorted(partition["row"]) for partition in dask.compute(*merged.to_delayed())] == [
        np.flatnonzero(want == i).tolist() for i in range(count)
    ]


@pytest.mark.usefixtures("no_cluster")
def test_what_cannot_be_joined_or_shuffled_is_refused():
    table = SMALL.to_pandas(date_as_object=False).assign(at=pd.Timestamp("2020"))
    frame, time_range = dd.from_pandas(table, 2), cleave.Scheme.from_json(json.dumps(TIME_RANGE))
    for term, message in [(IN_TURN, "round-robin"), (BY_DAY, "time slots"), (time_range, "time slots")]:
        scheme = composed(BY_USER, term)
        with pytest.raises(cleave.SchemeError, match=message):
            cleave.copartition([table, table], scheme)
        with pytest.raises(cleave.SchemeError, match=message):
            cleave.dask.merge(frame, frame, on=["user", "day", "at"], scheme=scheme)
        if term is not IN_TURN:
            with pytest.raises(cleave.SchemeError, match=message):
                cleave.dask.shuffle(frame, scheme)
    with pytest.raises(cleave.SchemeError, match="'city' is not a key of the join"):
        cleave.dask.merge(frame, frame, on="user", scheme=composed(BY_USER, BY_CITY))


@pytest.mark.usefixtures("no_cluster")
def test_the_disk_shuffle_counts_rows_across_the_frame():
    want, count = expected(SMALL, [BY_USER, IN_TURN])
    shuffled = cleave.dask.shuffle(dd.from_pandas(SMALL.drop("day").to_pandas(), 4), composed(BY_USER, IN_TURN))
    assert [partition["row"].tolist() for partition in dask.compute(*shuffled[["row"]].to_delayed())] == [
        np.flatnonzero(want == i).tolist() for i in range(count)
    ]
