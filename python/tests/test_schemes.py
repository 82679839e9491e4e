import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from helpers import events, ids_of

import cleave

CUTS = pa.table({"city": ["7", "3"], "user": [5, 6]})
SCHEMES = [
    cleave.Hash(["user", "city"], 9, seed=3),
    cleave.Hash("city", 9, like="kafka"),
    cleave.Hash("user", 9, like="risingwave", serial=True),
    cleave.Hash("user", 9, like="picodata", picodata={"legacy_doubles": True}),
    cleave.RoundRobin(9),
    cleave.Range(
        [cleave.SortKey("city", descending=True, nulls="first"), "user"], boundaries=CUTS, upper_inclusive=True
    ),
]


@pytest.mark.parametrize("scheme", SCHEMES, ids=repr)
def test_schemes_pickle_and_go_through_json(scheme):
    table = events(200)
    for copy in [pickle.loads(pickle.dumps(scheme)), cleave.Scheme.from_json("\ufeff" + scheme.to_json())]:
        assert (type(copy), copy, hash(copy)) == (type(scheme), scheme, hash(scheme))
        assert [other for other in SCHEMES if other == copy] == [scheme]
        assert np.array_equal(ids_of(table, copy), ids_of(table, scheme))


def test_a_default_left_out_of_json_makes_no_other_scheme():
    written = cleave.Scheme.from_json('{"version": 1, "kind": "hash", "keys": ["k"], "partitions": 4}')
    assert {written} == {cleave.Hash("k", 4)}
    assert written != cleave.Hash("k", 4, seed=1)


def test_a_null_field_is_a_missing_one():
    partitioning = {"TimeRange": {"timestamp_column": 0, "interval": {"micros": 10}}}
    document = {"version": 1, "kind": "mongreldb", "partitioning": partitioning, "columns": {"0": "at"}}
    scheme = cleave.Scheme.from_json(json.dumps(document | {"spread": None, "tablets": None}))
    assert scheme.columns == ["at"]
    with pytest.raises(cleave.SchemeError, match="time slots"):
        cleave.copartition([pa.table({"at": pa.array([at], pa.timestamp("us"))}) for at in [0, 50]], scheme)


def test_schemes_describe_themselves():
    assert (SCHEMES[0].keys, SCHEMES[0].partitions) == (["user", "city"], 9)
    assert SCHEMES[-1].keys == [cleave.SortKey("city", True, "first"), cleave.SortKey("user")]
    assert (SCHEMES[-1].columns, SCHEMES[-1].partitions) == (["city", "user"], 3)


def test_a_range_follows_its_options():
    table, cuts = pa.table({"k": [None, 1, 5, 9]}), pa.table({"cut": pa.array([5], pa.int8())})
    for key, upper_inclusive, want in [
        ("k", False, [0, 0, 1, 1]),
        ("k", True, [0, 0, 0, 1]),
        (cleave.SortKey("k", nulls="last"), False, [1, 0, 1, 1]),
        (cleave.SortKey("k", descending=True), False, [1, 1, 1, 0]),
        (cleave.SortKey("k", descending=True, nulls="first"), False, [0, 1, 1, 0]),
    ]:
        assert ids_of(table, cleave.Range(key, boundaries=cuts, upper_inclusive=upper_inclusive)).tolist() == want


def test_a_sampled_range_is_even_and_ordered():
    table = pa.Table.from_batches(events(300_000).to_batches(10_000))
    scheme = cleave.Range.from_sample(table, ["city", "user"], 16)
    parts = cleave.partition(table, scheme)
    assert max(map(len, parts)) < 1.15 * len(table) / 16
    ordered = table.sort_by([("city", "ascending", "at_start"), ("user", "ascending")])
    assert np.all(np.diff(ids_of(ordered, scheme).astype(int)) >= 0)
    assert scheme == cleave.Range.from_sample(table.combine_chunks(), ["city", "user"], 16)
    assert scheme != cleave.Range.from_sample(table, ["city", "user"], 16, seed=1)


def test_merged_samples_weigh_their_rows():
    tables = [pa.table({"k": np.arange(start, stop)}) for start, stop in [(0, 700_000), (700_000, 800_000), (0, 0)]]
    samples = [pickle.loads(pickle.dumps(cleave.Sample.of(t, "k", 8, seed=i))) for i, t in enumerate(tables)]
    scheme = samples[0].merge(*samples[1:]).to_range()
    cuts = [int(row[0]) for row in json.loads(scheme.to_json())["boundaries"]["rows"]]
    assert np.allclose(cuts, np.arange(1, 8) * 100_000, atol=10_000)


def test_a_heavy_key_is_named():
    with pytest.warns(cleave.SkewWarning, match="Oslo") as caught:
        cleave.Range.from_sample(pa.table({"city": ["Oslo"] * 90 + list("abcdefghij")}), "city", 4)
    assert caught[0].filename == __file__
