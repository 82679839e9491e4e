"""Keys go where their reader looks for them."""

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from splits import split

BUCKETS = 16
LIKE_SPARK = ["--hash", "k", "-n", BUCKETS, "--like", "spark"]


def misplaced(spark, out, key="k"):
    bucket = r"cast(regexp_extract(input_file_name(), '_([0-9]+)[.]parquet', 1) as int)"
    rows = spark.read.parquet(str(out)).selectExpr(f"{bucket} != pmod(hash({key}), {BUCKETS})").collect()
    assert len(rows) == 200
    return sum(row[0] for row in rows)


@pytest.mark.parametrize(
    "key",
    [
        "date_from_unix_date(cast(id * 3001 - 719000 as int))",
        "struct(timestamp_seconds(id * 299999999 - 62000000000), array(date '1500-03-01'))",
    ],
)
def test_sparks_old_calendar(spark, key, tmp_path):
    legacy = {"datetimeRebaseModeInWrite": "LEGACY", "int96RebaseModeInWrite": "LEGACY"}
    for name, mode in legacy.items():
        spark.conf.set(f"spark.sql.parquet.{name}", mode)
    try:
        spark.sql(f"select {key} k from range(200)").write.parquet(str(tmp_path / "in"))
    finally:
        for name in legacy:
            spark.conf.unset(f"spark.sql.parquet.{name}")
    split(tmp_path / "in", tmp_path / "out", *LIKE_SPARK)
    assert misplaced(spark, tmp_path / "out") == 0


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_is_a_long_to_spark(spark, unit, tmp_path):
    pq.write_table(pa.table({"k": pa.array(range(200), pa.duration(unit))}), tmp_path / "in")
    split(tmp_path / "in", tmp_path / "out", *LIKE_SPARK)
    assert misplaced(spark, tmp_path / "out") == 0


def test_a_second_table_is_bucketed_by_the_type_of_the_first(spark, tmp_path):
    for name, dtype in {"longs": pa.int64(), "ints": pa.int32()}.items():
        pq.write_table(pa.table({"k": pa.array(range(200), dtype)}), tmp_path / name)
    split(tmp_path / "longs", tmp_path / "first", *LIKE_SPARK)
    split(tmp_path / "ints", tmp_path / "second", "--scheme", tmp_path / "first")
    assert misplaced(spark, tmp_path / "second", "cast(k as bigint)") == 0


def test_splits_in_folders_named_for_a_column_are_one_table(spark, tmp_path):
    want = [(k, k % 2) for k in range(6)]
    table = pa.table({"k": [k for k, _ in want], "day": [day for _, day in want]})
    pq.write_to_dataset(table, tmp_path / "in", partition_cols=["day"])
    out = tmp_path / "out"
    for folder in ["day=0", "day=1"]:
        split(tmp_path / "in" / folder, out / folder, "--hash", "day,k", "-n", 2)
    pattern = f"{out}/**/*.parquet"
    assert sorted((row["k"], row["day"]) for row in pq.read_table(out).to_pylist()) == want
    assert sorted(pl.read_parquet(pattern, hive_partitioning=True).rows()) == want
    assert sorted(duckdb.sql(f"from '{pattern}'").fetchall()) == want
    assert sorted(map(tuple, spark.read.parquet(str(out)).collect())) == want


def test_a_split_with_no_rows_has_its_columns(spark, tmp_path):
    pq.write_table(pa.table({"k": pa.array([], pa.int64()), "v": pa.array([], pa.string())}), tmp_path / "in")
    out = tmp_path / "out"
    split(tmp_path / "in", out, *LIKE_SPARK)
    assert pq.read_table(out).column_names == ["k", "v"]
    assert pl.read_parquet(f"{out}/**/*.parquet").columns == ["k", "v"]
    assert duckdb.read_parquet(f"{out}/*.parquet").columns == ["k", "v"]
    assert spark.read.parquet(str(out)).columns == ["k", "v"]
