"""Schemes by value and the tuples of partitions, beside the group-by of DuckDB."""

import json
import pickle
import subprocess
import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from device import DeviceTable, needs_a_device
from helpers import ids_of

import cleave
from cleave import Composed, Hash, Named, Time, Value

TERMS = Composed.parse("day(created), truncate(10, amount), country")
FIELDS = ["created_day", "amount_trunc", "country"]
COLLIDING = "one-label-value", "0077642b9uxRJdR"  # two texts that have one label


def orders(rows, seed=0):
    random = np.random.default_rng(seed)

    def with_nulls(values):
        return pa.array(values, mask=random.random(rows) < 0.1)

    return pa.table(
        {
            "row": np.arange(rows),
            "created": with_nulls(random.integers(-(10**5), 10**5, rows).astype("datetime64[s]")),
            "amount": with_nulls(random.integers(-15, 15, rows)),
            "country": with_nulls(random.choice(["", "DE", "Côte d'Ivoire", "日本"], rows)),
        }
    )


def grouped(table):
    """Returns the rows of each tuple of TERMS."""
    keys = "created::date, (floor(amount / 10) * 10)::bigint, country"
    groups = duckdb.from_arrow(table).query("t", f"select {keys}, list(row order by row) from t group by all")
    return {group[:-1]: group[-1] for group in groups.fetchall()}


def rows_of(part):
    return pa.table(part).column(0).to_pylist()


def assert_grouped(data, want, scheme=TERMS, **options):
    parts, ids = cleave.partition(data, scheme, **options), cleave.route(data, scheme, **options)
    assert len(parts) == len(parts.tuples) == ids.partitions == len(want)
    assert dict(zip(parts.tuples, map(rows_of, parts), strict=True)) == want
    routed = pa.chunked_array(ids).to_numpy()
    assert {values: np.flatnonzero(routed == i).tolist() for i, values in enumerate(ids.tuples)} == want


TABLE = orders(3000)
AS = {
    "pyarrow": lambda t: t,
    "dictionary": lambda t: t.set_column(3, "country", t["country"].dictionary_encode()),
    "pandas": lambda t: t.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).astype({"country": "category"}),
    "polars": pl.DataFrame,
    "polars categorical": lambda t: pl.DataFrame(t).cast({"country": pl.Categorical}),
}


@pytest.mark.parametrize("form", AS)
def test_partitions_are_the_groups(form):
    data = AS[form](TABLE)
    assert_grouped(data, grouped(TABLE))
    assert cleave.route(data, TERMS).tuples.fields == FIELDS


def test_a_value_in_several_chunks_is_one_partition():
    table = orders(140_000).sort_by("country").set_column(0, "row", pa.array(np.arange(140_000)))
    chunks = [AS["dictionary"](table[at : at + 66_000]) for at in range(0, len(table), 66_000)]
    assert_grouped(pa.concat_tables(chunks), grouped(table))


def test_chunks_that_share_few_values_cost_no_offsets_for_each_value():
    keys = np.arange(3 * 2**16) % 150_000
    table = pa.Table.from_batches(pa.table({"row": np.arange(len(keys)), "key": keys}).to_batches(2**16))
    parts = cleave.partition(table, Value("key"))
    values = pa.table(parts.tuples)["key"].to_numpy()
    assert np.array_equal(np.sort(values), np.arange(150_000))
    ids = np.argsort(values)[keys]
    assert np.array_equal(ids_of(table, Value("key")), ids)
    assert parts.offsets == [0, *np.cumsum(np.bincount(ids))]
    whole = pa.table(parts)
    assert whole.equals(table.take(np.argsort(ids, kind="stable")))
    assert whole["row"].num_chunks == 1


@pytest.mark.parametrize("call", [cleave.partition, cleave.route, lambda *given: list(cleave.stream(*given))])
def test_two_values_with_one_label_are_an_error_across_chunks(call):
    table = pa.concat_tables(pa.table({"key": pa.repeat(text, 2**16)}) for text in COLLIDING)
    with pytest.raises(cleave.DataError, match="one label"):
        call(table, Value("key"))


def test_nans_are_one_value_beside_null_and_both_zeros():
    other_nan = np.uint64(0xFFF8000000000001).view(np.float64)
    table = pa.table({"row": range(6), "x": [np.nan, None, 0.0, other_nan, -0.0, 0.0]})
    parts = cleave.partition(table, Value("x"))
    got = {str(x): rows_of(part) for (x,), part in zip(parts.tuples, parts, strict=True)}
    assert got == {"nan": [0, 3], "None": [1], "0.0": [2, 5], "-0.0": [4]}


TEXTS, MOMENT = ["", "é" * 6, "more than a view holds"], datetime(1969, 7, 20, 20, 17, 40, tzinfo=UTC)
EVERY_TYPE = {
    pa.null(): [],
    pa.bool_(): [True, False],
    **{t(): [-128, 127] for t in [pa.int8, pa.int16, pa.int32, pa.int64]},
    **{t: [2**t.bit_width - 1] for t in [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]},
    **{t(): [-1.5, float("inf")] for t in [pa.float16, pa.float32, pa.float64]},
    **{t(): TEXTS for t in [pa.string, pa.large_string, pa.string_view]},
    **{t(): [text.encode() for text in TEXTS] for t in [pa.binary, pa.large_binary, pa.binary_view]},
    pa.binary(16): [bytes(range(16))],
    pa.uuid(): [uuid.UUID(int=7).bytes],
    **{t(9, 2): [Decimal("-1234567.80")] for t in [pa.decimal32, pa.decimal64, pa.decimal256]},
    pa.decimal128(38, 1): [Decimal("-" + "9" * 37 + ".9")],
    **{t(): [MOMENT.date(), date(2024, 5, 1)] for t in [pa.date32, pa.date64]},
    **{t: [time(23, 59, 1)] for t in [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]},
    **{pa.timestamp(*t): [MOMENT] for t in [["s"], ["ms", "UTC"], ["us", "-03:30"], ["ns", "Asia/Tokyo"]]},
    **{pa.duration(unit): [timedelta(seconds=-90)] for unit in ["s", "ms", "us", "ns"]},
}


@pytest.mark.parametrize("kind", EVERY_TYPE, ids=str)
def test_a_tuple_has_the_value_that_pyarrow_reads(kind):
    table = pa.table({"key": pa.array([*EVERY_TYPE[kind], None], kind)})
    ids = cleave.route(table, Value("key"))
    assert pa.schema(ids.tuples) == table.schema
    for got, want in zip((ids.tuples[i][0] for i in ids), table["key"].to_pylist(), strict=True):
        assert got == want
        assert isinstance(want, type(got))  # which for nanoseconds is pandas' subclass
        assert not isinstance(got, datetime) or got.utcoffset() == want.utcoffset()


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("s")], ids=str)
def test_a_value_that_python_cannot_hold_is_not_rounded(kind):
    table = pa.table({"key": pa.array([10**15 + 1], kind)})
    tuples = cleave.route(table, Value("key")).tuples
    with pytest.raises(cleave.DataError, match=r"'key'.*Arrow data"):
        tuples[0]
    assert pa.table(tuples).equals(table)


def test_tuples_need_no_other_package():
    code = """if True:
        import pickle, sys, cleave
        print(list(cleave.route(pickle.load(sys.stdin.buffer), cleave.Time("day", "day")).tuples))
        assert not {"numpy", "pyarrow"} & sys.modules.keys()"""
    part = pickle.dumps(cleave.unpack(cleave.pack(pa.table({"day": [date(2024, 5, 1)]}))))
    assert subprocess.check_output([sys.executable, "-c", code], input=part) == b"[(datetime.date(2024, 5, 1),)]\n"


def test_terms_are_declared_as_they_are_typed():
    declared = Composed([Time("a", "day"), Hash("b", 16, like="iceberg"), Value("c"), Value("d", truncate=2)])
    typed = Composed.parse("DAYS(a), bucket(16, b), c, truncate(2, d)")
    assert {declared, pickle.loads(pickle.dumps(declared)), cleave.Scheme.from_json(declared.to_json())} == {typed}
    assert typed.columns == ["a", "b", "c", "d"]
    assert typed != Composed.parse("day(a), bucket(16, b), c, d")
    for mistake, message in [
        (lambda: Composed.parse("week(a)"), "week"),
        (lambda: Composed.parse("a\0, b"), "null character"),
        (lambda: Value("a", truncate=0), "None"),
    ]:
        with pytest.raises(cleave.SchemeError, match=message):
            mistake()


ADDRESS = {"type": "struct", "fields": [{"id": 3, "name": "country", "type": "string"}]}
SCHEMA = {"fields": [{"id": 1, "name": "id", "type": "long"}, {"id": 2, "name": "address", "type": ADDRESS}]}


@pytest.mark.parametrize("form", [lambda t: t, pa.Table.to_pandas, pl.DataFrame], ids=["pyarrow", "pandas", "polars"])
def test_an_iceberg_spec_is_a_scheme(form):
    transforms = [("shard", "bucket[100]", 1), ("land", "truncate[1]", 3), ("dropped", "void", 9)]
    spec = {"fields": [{"name": n, "transform": t, "source-id": i} for n, t, i in transforms]}
    scheme = Composed.from_iceberg(spec, SCHEMA)
    assert scheme == Composed.from_iceberg(json.dumps(spec["fields"]), json.dumps(SCHEMA))
    data = form(pa.table({"id": [34], "address": [{"country": "DE"}]}))
    for call in [cleave.route, cleave.partition]:
        tuples = call(data, scheme).tuples
        assert (tuples.fields, list(tuples)) == (["shard", "land", "dropped"], [(2017239379 % 100, "D", None)])
        assert list(call(data, Composed.from_iceberg([], SCHEMA)).tuples) == [()]
    with pytest.raises(cleave.SchemeError, match="zorder"):
        Composed.from_iceberg([{"name": "z", "transform": "zorder", "source-id": 1}], SCHEMA)


def test_any_scheme_has_tuples_and_ids_of_your_own_have_none():
    tuples = cleave.partition(TABLE, Hash("amount", 2, like="iceberg")).tuples
    assert (tuples.fields, list(tuples), tuples[-1]) == (["amount_bucket"], [(0,), (1,), (None,)], (None,))
    empty = cleave.partition(TABLE[:0], TERMS).tuples
    assert (empty.fields, list(empty)) == (FIELDS, [])
    with pytest.raises(ValueError, match="by a scheme"):
        _ = cleave.move(TABLE[:1], [0], 1).tuples


def assert_shuffled(source, schema, scheme, **options):
    stages = [cleave.Stage(scheme, schema, rank=rank, ranks=2, senders=1, **options) for rank in range(2)]
    collectors, streamed, collected = [stage.collector() for stage in stages], {}, {}
    with stages[0].stream(source) as pieces:
        for piece in pieces:
            copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(piece))))
            assert (copy.tuple, copy.tuples.fields) == (piece.tuple, piece.tuples.fields)
            streamed.setdefault(piece.tuple, []).extend(rows_of(piece))
            collectors[piece.owner].add(copy)
        with pytest.raises(cleave.ShuffleError):
            collectors[0].tuples()
        for end in pieces.ends():
            collectors[end.owner].add(end)
    for collector in collectors:
        for label, values in zip(collector.wait(), collector.tuples(), strict=True):
            collected[values] = rows_of(collector.read(label))
    assert streamed == collected == grouped(TABLE)


def test_pieces_and_collected_partitions_have_their_tuples():
    assert_shuffled(TABLE.to_batches(700), TABLE.schema, TERMS)


@needs_a_device
def test_values_on_the_device():
    by_position = Composed([Time(1, "day"), Value(2, truncate=10), Value(3)])
    assert_grouped(DeviceTable(TABLE), grouped(TABLE), by_position)
    assert_grouped(TABLE, grouped(TABLE), backend="gpu")
    assert_shuffled(DeviceTable(TABLE), DeviceTable(TABLE), by_position)


@pytest.mark.parametrize("scheme", [Value("country"), Named("land", Value("country")), TERMS])
def test_what_needs_a_fixed_count_refuses_values(scheme):
    frame = dd.from_pandas(AS["pandas"](TABLE), 2)
    for call in [
        lambda: cleave.copartition([TABLE, TABLE], scheme),
        lambda: cleave.dask.shuffle(frame, scheme),
        lambda: cleave.dask.merge(frame, frame, on=scheme.columns, scheme=scheme),
    ]:
        with pytest.raises(cleave.SchemeError, match="values"):
            call()


def test_a_named_hash_joins_as_the_hash_does():
    other = TABLE.rename_columns({"amount": "sum"})
    for parts in cleave.copartition([TABLE, other], Named("shard", Hash("amount", 3)), keys=["amount", "sum"]):
        assert parts.offsets == cleave.partition(TABLE, Hash("amount", 3)).offsets
        assert parts.tuples.fields == ["shard"]
