"""Heavy keys, and the joins that spread them."""

import datetime
import decimal
import pickle

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from device import DeviceTable, needs_a_device

import cleave

KEYS = np.random.default_rng(0).zipf(1.2, 100_000) % 5000
ORDERS = pa.table({"user": KEYS.astype("int32"), "row": np.arange(len(KEYS))})
USERS = pa.table({"id": np.arange(0, 5000, dtype="float64").repeat(2)[:-2000], "line": np.arange(8000)})
BY_USER = cleave.Hash("user", 32, like="spark")


def joined(how, lefts, rights):
    with duckdb.connect() as connection:
        found = [
            connection.from_arrow(left)
            .set_alias("l")
            .join(connection.from_arrow(right), "user = id", how)
            .to_arrow_table()
            for left, right in zip(lefts, rights, strict=True)
        ]
    return pa.concat_tables(found).sort_by([(name, "ascending") for name in found[0].column_names])


def skew(parts):
    return max(map(len, parts)) * len(parts) / parts.offsets[-1]


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_a_join_of_converted_keys_is_even_and_equals_duckdbs(how):
    lefts, rights = cleave.copartition([ORDERS, USERS], cleave.Spread(BY_USER), keys=["user", "id"], how=how)
    assert skew(lefts) < 1.3 < 5 < skew(cleave.partition(ORDERS, BY_USER))
    assert lefts.complements(rights)
    assert len(pa.table(rights)) == rights.offsets[-1] > len(USERS)
    assert joined(how, lefts.to_pyarrow(), rights.to_pyarrow()).equals(joined(how, [ORDERS], [USERS]))


def test_missing_keys_meet_as_in_pandas_and_give_no_fingerprint():
    left = pa.table({"k": [None] * 300 + [np.nan] * 300 + [-0.0] * 300})
    right = pa.table({"k": [np.nan, 0.0], "name": ["missing", "zero"]})
    lefts, rights = cleave.copartition([left, right], cleave.Spread(cleave.Hash("k", 8)), how="inner")
    found = pd.concat(
        a.to_pandas().merge(b.to_pandas()) for a, b in zip(lefts.to_pyarrow(), rights.to_pyarrow(), strict=True)
    )
    assert found["name"].value_counts().to_dict() == {"missing": 600, "zero": 300}
    assert (lefts.fingerprint, rights.fingerprint, skew(lefts) < 1.5) == ("", "", True)


def test_even_keys_take_the_plain_hash():
    plain = cleave.Hash("row", 4)
    lefts, rights = cleave.copartition([ORDERS, ORDERS], cleave.Spread(plain), how="inner")
    assert lefts.fingerprint == rights.fingerprint == cleave.route(ORDERS, plain).fingerprint


def test_workers_merge_their_samples():
    samples = [pickle.loads(pickle.dumps(cleave.Sample.of(ORDERS[i::2], BY_USER, seed=i))) for i in range(2)]
    spread, forecast = cleave.Sample.merge(*samples).to_spread()
    lefts = cleave.partition(ORDERS, spread)
    assert forecast.pays
    assert forecast.plain_skew == pytest.approx(skew(cleave.partition(ORDERS, BY_USER)), rel=0.05)
    assert forecast.spread_skew == pytest.approx(skew(lefts), rel=0.15)
    assert (spread.hash, spread.columns, spread.hot[0][0]) == (BY_USER, ["user"], "user=1")

    replicate = spread.counterpart("left", "id")
    for scheme in [spread, replicate]:
        assert (
            type(cleave.Scheme.from_json(scheme.to_json())) is type(pickle.loads(pickle.dumps(scheme))) is type(scheme)
        )
    assert not lefts.complements(cleave.partition(USERS, replicate))
    assert lefts.complements(cleave.partition(pa.table({"id": USERS["id"].cast(pa.int32())}), replicate))


VALUES = [
    (None, pa.int8()),
    (True, pa.bool_()),
    (2**64 - 1, pa.uint64()),
    (1.5, pa.float16()),
    *((decimal.Decimal("-1.25"), kind(7, 2)) for kind in [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256]),
    (datetime.date(2020, 2, 29), pa.date32()),
    (datetime.time(1, 2, 3), pa.time32("s")),
    (datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC), pa.timestamp("ms", "UTC")),
    (datetime.timedelta(1), pa.duration("us")),
    *(("Oslo", kind) for kind in [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]),
    *((b"\xff\0", kind) for kind in [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)]),
]


def test_heavy_keys_have_their_types():
    for first in range(0, len(VALUES), 4):
        some = {str(i): value for i, value in enumerate(VALUES[first : first + 4])}
        table = pa.table({name: pa.array([value] * 10, kind) for name, (value, kind) in some.items()})
        for sample in [cleave.Sample.of(table, list(some), 4), cleave.Sample.of(table, cleave.Hash(list(some), 4))]:
            [heavy] = pa.table(sample.heavy_keys()).to_pylist()
            assert (heavy["key"], heavy["rows"], heavy["share"]) == ({k: v for k, (v, _) in some.items()}, 10, 1)


def test_a_heavy_key_may_be_nested_or_too_long():
    key = {"tags": ["a", None], "n": 1}
    table = pa.table({"k": [key] * 60 + [{"tags": ["x" * 2000], "n": 2}] * 40})
    heavy = pa.table(cleave.Sample.of(table, cleave.Hash("k", 4, like="spark")).heavy_keys())
    assert heavy.select(["key", "rows"]).to_pydict() == {"key": [{"k": key}, None], "rows": [60, 40]}


@pytest.mark.parametrize(
    ("message", "act"),
    [
        ("full", lambda s: s.counterpart("full")),
        ("right", lambda s: cleave.copartition([ORDERS] * 2, s, how="right")),
        ("outer", lambda _: cleave.copartition([ORDERS] * 2, cleave.Spread(cleave.Hash("row", 2)), how="outer")),
        ("how=", lambda s: cleave.copartition([ORDERS] * 2, s)),
        ("two tables", lambda s: cleave.copartition([ORDERS] * 3, s, how="inner")),
        ("one side", lambda s: cleave.copartition([ORDERS] * 2, s.counterpart("inner"))),
        ("only with a Spread", lambda s: cleave.copartition([ORDERS] * 2, s.hash, how="inner")),
        ("no one id", lambda s: cleave.route(ORDERS, s.counterpart("inner"))),
        ("no hot keys yet", lambda s: cleave.partition(ORDERS, cleave.Spread(s.hash))),
        ("for a hash", lambda s: cleave.Sample.of(ORDERS, s.hash).to_range()),
        ("for a range", lambda _: cleave.Sample.of(ORDERS, "user", 2).to_spread()),
    ],
)
def test_what_would_be_wrong_is_refused(message, act):
    spread, _ = cleave.Sample.of(ORDERS, BY_USER).to_spread()
    with pytest.raises(cleave.SchemeError, match=message):
        act(spread)


@needs_a_device
def test_on_a_device():
    orders, users = ORDERS[:3000], pa.table({"id": pa.array(range(4000), pa.int32())})
    spread, _ = cleave.Sample.of(DeviceTable(orders), cleave.Hash(0, 8)).to_spread()
    lefts, rights = cleave.copartition([DeviceTable(orders), DeviceTable(users)], spread, how="left")
    assert (lefts.on_device, skew(lefts) < 1.3) == (True, True)
    sides = [
        [part.rename_columns(t.column_names) for part in p.to_pyarrow()] for p, t in [(lefts, orders), (rights, users)]
    ]
    assert joined("left", *sides).equals(joined("left", [orders], [users]))
    with pytest.raises(cleave.UnsupportedTypeError, match="int32 and double"):
        cleave.copartition([DeviceTable(orders), DeviceTable(USERS)], spread, how="left")
