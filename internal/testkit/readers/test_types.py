"""Each reader sees in a split the types and the values that it sees in the input, whoever wrote that."""

import datetime as dt
import re
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from columns import COLUMNS, decimals
from readers import by_polars, by_pyarrow, in_duckdb, see
from splits import RefusedError, split


def table_without(*patterns):
    return pa.table({name: column for name, column in COLUMNS.items() if not any(re.search(p, name) for p in patterns)})


def write_arrow(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def deal(source, output="parquet"):
    """The third file has a null in every column, and nothing else."""
    return split(source, source.parent / output, "--round-robin", "-n", 4, "--format", output)[0].parent


# Each writer, and the types that it cannot write.
WRITERS = {
    "pyarrow": (pq.write_table, "run_end"),
    "pyarrow-bare": (lambda table, path: pq.write_table(table, path, store_schema=False), "run_end"),
    "pyarrow-int96": (
        lambda table, path: pq.write_table(
            table, path, use_deprecated_int96_timestamps=True, write_time_adjusted_to_utc=True
        ),
        r"^(?!.*time)|timestamp\[m?s",
    ),
    "polars": (lambda table, path: pl.from_arrow(table).write_parquet(path), "run_end|list_view|decimal256"),
    "duckdb": (lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)), "decimal256|halffloat|duration"),
}

# The types that each reader refuses, or misreads, in the files of those writers.
UNREAD = {
    "pyarrow": r"fixed_size_list<item: int8|list_view|dictionary<values=(timestamp|duration)",
    "polars": r"list_view|decimal256|time32\[s|date64",
    "duckdb": r"decimal256\(39",
    "spark": r"halffloat|\[ns|time32|time64|decimal256\((39|57|76)|uuid|fixed_size_list<item: int8",
}

pytestmark = pytest.mark.filterwarnings("ignore:Extension type")


@pytest.mark.parametrize("writer", WRITERS)
def test_parquet_comes_back(writer, reader, tmp_path):
    write, unwritten = WRITERS[writer]
    write(table_without(unwritten, UNREAD[reader]), tmp_path / "source")
    assert see(reader, deal(tmp_path / "source")) == see(reader, tmp_path / "source")


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize("name", ["null", "halffloat", "list<item: extension<arrow.json>>"])
def test_polars_sees_a_type_that_alone_needs_the_arrow_schema(name, store_schema, tmp_path):
    pq.write_table(pa.table({name: COLUMNS[name]}), tmp_path / "source", store_schema=store_schema)
    assert by_polars(deal(tmp_path / "source")) == by_polars(tmp_path / "source")


def test_arrow_becomes_what_pyarrow_makes_of_it(reader, tmp_path):
    table = table_without("run_end", UNREAD[reader], "fixed_size_list<item: int8")
    write_arrow(table, tmp_path / "source")
    pq.write_table(table, tmp_path / "pyarrow")
    assert see(reader, deal(tmp_path / "source")) == see(reader, tmp_path / "pyarrow")


@pytest.mark.parametrize(("read", "unread"), [(by_pyarrow, "^$"), (by_polars, "run_end|list_view|decimal256")])
def test_arrow_comes_back(read, unread, tmp_path):
    write_arrow(table_without(unread), tmp_path / "source")
    assert read(deal(tmp_path / "source", "arrow"), "arrow") == read(tmp_path / "source", "arrow")


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if writer != "pyarrow-int96"])
def test_parquet_becomes_the_arrow_that_pyarrow_reads(writer, tmp_path):
    write, unwritten = WRITERS[writer]
    write(table_without(unwritten, UNREAD["pyarrow"]), tmp_path / "source")
    assert by_pyarrow(deal(tmp_path / "source", "arrow"), "arrow") == by_pyarrow(tmp_path / "source")


def test_what_readers_miss_in_the_files_of_pyarrow_they_find_in_ours(tmp_path):
    names = [name for name in COLUMNS if re.search(r"run_end|list_view|list<item: int8|time32\[s|decimal256\(39", name)]
    write_arrow(pa.table({name: COLUMNS[name] for name in names}), tmp_path / "source")
    out = deal(tmp_path / "source")
    for name in names:
        want = COLUMNS[name].to_pylist()
        want = [*want[0::4], *want[1::4], *want[2::4], *want[3::4]]
        assert pq.read_table(out)[name].to_pylist() == want, name
        got = [row[0] for row in in_duckdb(out).project(f'"{name}"').fetchall()]
        if name.startswith("decimal"):
            assert got == pytest.approx([None if value is None else float(value) for value in want])
        else:
            assert got == want == pl.read_parquet(out / "*.parquet", columns=[name])[name].to_list(), name


def test_pyarrow_reads_vectors_that_a_file_lacks(tmp_path):
    (tmp_path / "source").mkdir()
    pq.write_table(pa.table({"a": [1], "v": pa.array([[1, 2]], pa.list_(pa.int8(), 2))}), tmp_path / "source/1")
    pq.write_table(pa.table({"a": [2]}), tmp_path / "source/2")
    assert pq.read_table(deal(tmp_path / "source")).to_pydict() == {"a": [1, 2], "v": [[1, 2], None]}


def test_the_types_of_pandas(reader, tmp_path):
    columns = {
        "period": pd.period_range("2020", periods=4, freq="M"),
        "interval": pd.interval_range(0, 4),
        "masked": pd.array([1, 2, None, 4], "Int8"),
        "numbers": pd.Categorical([3, 1, None, 3], [3, 2, 1]),
        "words": pd.Categorical(["a", "b", None, "a"], ["c", "b", "a"], ordered=True),
        "none": [None] * 4,
        "delta": pd.to_timedelta([1, 2, None, 4], "s"),
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "source", index=False)
    assert see(reader, deal(tmp_path / "source")) == see(reader, tmp_path / "source")


def test_the_types_of_spark(spark, reader, tmp_path):
    columns = [
        *("id::byte", "(id / 7)::decimal(5, 2)", "(-id / 7)::decimal(30, 2)", "'a' collate utf8_lcase", "time'01:02'"),
        *("timestamp_micros(id)", "timestamp_micros(id)::timestamp_ntz", "make_ym_interval(1)", "make_dt_interval(1)"),
        *("array(id, null)", "map(id, array(id, null))", "named_struct('a', id)"),
    ]
    if reader == "spark":  # some of the others refuse these
        columns += ["null", "map()", "parse_json('[1]')"]
    frame = spark.range(0, 4, 1, 1).selectExpr(*(f"if(id = 2, null, {c}) c{i}" for i, c in enumerate(columns)))
    frame.write.parquet(str(tmp_path / "source"))
    assert see(reader, deal(tmp_path / "source")) == see(reader, tmp_path / "source")


def test_odd_names_and_field_ids(reader, tmp_path):
    names = ["a.b", "a b", " ", "é日", "a,;{}()\n\t=", "`\"'", "_x", "list"]
    fields = [
        pa.field(name, pa.struct([(name, pa.int8())]), metadata={"PARQUET:field_id": str(i)})
        for i, name in enumerate(names)
    ]
    pq.write_table(pa.table([[(1,), None]] * len(names), pa.schema(fields)), tmp_path / "source", store_schema=False)
    assert see(reader, deal(tmp_path / "source")) == see(reader, tmp_path / "source")


def write_by_java(spark, path, fields, fill):
    """Writes one row of any Parquet schema."""
    apache = spark._jvm.org.apache
    schema = apache.parquet.schema.MessageTypeParser.parseMessageType(f"message m {{ {fields} }}")
    row = apache.parquet.example.data.simple.SimpleGroup(schema)
    fill(row)
    writer = apache.parquet.hadoop.example.ExampleParquetWriter.builder(apache.hadoop.fs.Path(str(path)))
    writer = writer.withType(schema).build()
    writer.write(row)
    writer.close()


def test_a_map_with_optional_keys_is_a_map(spark, reader, tmp_path):
    def fill(row):
        row.addGroup("m").addGroup("key_value").append("key", "a").append("value", 1)

    for key in ("optional", "required"):
        pair = f"{key} binary key (STRING); optional int32 value;"
        write_by_java(
            spark, tmp_path / key, f"optional group m (MAP) {{ repeated group key_value {{ {pair} }} }}", fill
        )
    assert see(reader, deal(tmp_path / "optional")) == see(reader, tmp_path / "required")


@pytest.mark.parametrize(("size", "digits"), [(33, 76), (33, 77), (17, 39)])
def test_duckdb_reads_a_wide_decimal(spark, size, digits, tmp_path):
    stored = spark._jvm.org.apache.parquet.io.api.Binary.fromConstantByteArray((-12345).to_bytes(size, signed=True))
    field = f"required fixed_len_byte_array({size}) d (DECIMAL({digits}, 2));"
    write_by_java(spark, tmp_path / "source", field, lambda row: row.append("d", stored))
    assert in_duckdb(deal(tmp_path / "source")).fetchall() == [(-123.45,)]
    assert by_pyarrow(deal(tmp_path / "source", "arrow"), "arrow")["d"][1] == [repr(Decimal("-123.45"))]


@pytest.mark.parametrize(("size", "physical"), [(8, "int64"), (16, "fixed_len_byte_array(16)")])
def test_a_decimal_key_stays_as_wide_as_cudf_read_it(spark, size, physical, reader, tmp_path):
    wide = spark._jvm.org.apache.parquet.io.api.Binary.fromConstantByteArray((-999_999_999).to_bytes(16, signed=True))
    simple = spark._jvm.org.apache.parquet.example.data.simple
    value = simple.LongValue(-999_999_999) if size == 8 else simple.BinaryValue(wide)
    write_by_java(spark, tmp_path / "source", f"optional {physical} d (DECIMAL(9, 2));", lambda row: row.add(0, value))
    (file,) = split(tmp_path / "source", tmp_path / "out", "--hash", "d", "-n", 2, "--like", "cudf")
    stored = pq.ParquetFile(file).schema.column(0)
    assert (stored.physical_type, stored.length) == {8: ("INT64", 0), 16: ("FIXED_LEN_BYTE_ARRAY", 16)}[size]
    pq.write_table(pa.table({"d": pa.array([Decimal("-9999999.99")], pa.decimal128(9, 2))}), tmp_path / "narrow")
    assert see(reader, tmp_path / "out") == see(reader, tmp_path / "narrow")


def test_polars_wide_integers_are_refused(tmp_path):
    pl.DataFrame({"a": pl.Series([1], dtype=pl.Int128), "b": [dt.timedelta(1)]}).write_parquet(tmp_path / "source")
    with pytest.raises(RefusedError, match="128-bit integers"):
        deal(tmp_path / "source")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])  # Spark comes without Brotli
def test_spark_reads_every_codec(spark, codec, tmp_path):
    pq.write_table(pa.table({"d": decimals(pa.decimal128(30, 2)), "s": COLUMNS["string"]}), tmp_path / "source")
    split(tmp_path / "source", tmp_path / "out", "--round-robin", "-n", 4, "--compression", codec)
    assert see("spark", tmp_path / "out") == see("spark", tmp_path / "source")
