"""Spark's files split as Spark buckets them, and Spark reads the result as a bucketed table."""

import pytest
from splits import read, split

BUCKETS = 8
ROWS = """select id, concat('user', id % 97) name, cast(id / 7 as decimal(20, 3)) price, array(id, null) ids,
    map('k', named_struct('at', timestamp_micros(id))) nested, cast(timestamp_micros(id) as timestamp_ntz) local,
    case id % 50 when 0 then timestamp '9999-12-31 23:59:59.999999' when 1 then timestamp '0001-01-01 00:00:00'
        when 2 then null else timestamp_micros(id * 7654321987654 - 100000000000001) end at
    from range(1000)"""


@pytest.fixture(scope="module")
def source(spark, tmp_path_factory):
    path = tmp_path_factory.mktemp("spark") / "source"
    spark.sql(ROWS).repartition(3).write.parquet(str(path))
    return path


def as_text(frame):
    return sorted(frame.selectExpr(*(f"cast({name} as string)" for name in frame.columns)).collect(), key=str)


@pytest.mark.parametrize("keys", ["at", "name,price"])
def test_a_split_is_a_bucketed_table(spark, source, keys, tmp_path):
    out = tmp_path / "out"
    split(source, out, "--hash", keys, "-n", BUCKETS, "--like", "spark")
    want = spark.read.parquet(str(source))
    assert spark.read.parquet(str(out)).schema == want.schema

    buckets = f"clustered by ({keys}) into {BUCKETS} buckets"
    spark.sql("drop table if exists t")
    spark.sql(f"create table t ({want.schema.toDDL()}) using parquet {buckets} location '{out}'")
    assert as_text(spark.table("t")) == as_text(want)
    bucket = r"cast(regexp_extract(input_file_name(), '_([0-9]+)[.]parquet', 1) as int)"
    assert spark.table("t").where(f"{bucket} != pmod(hash({keys}), {BUCKETS})").count() == 0

    # Spark trusts the buckets: it groups without a shuffle, so a misplaced row would make one group too many.
    grouped = spark.table("t").groupBy(*keys.split(",")).count().select("count")
    assert len(grouped.collect()) == want.select(*keys.split(",")).distinct().count()
    plan = grouped._jdf.queryExecution().executedPlan().toString()
    assert "Bucketed: true" in plan
    assert "Exchange" not in plan


def test_int96_reaches_arrow_whole(spark, source, tmp_path):
    (file,) = split(source, tmp_path / "out", "--round-robin", "-n", 1, "--format", "arrow")
    got = read(file).sort_by("id")["at"].cast("int64").to_pylist()
    assert got == [
        row[0] for row in spark.read.parquet(str(source)).orderBy("id").selectExpr("unix_micros(at)").collect()
    ]


def test_spark_sees_the_columns_of_its_folders(spark, tmp_path):
    spark.sql("select id, cast(id % 3 as int) day from range(9)").write.partitionBy("day").parquet(str(tmp_path / "in"))
    split(tmp_path / "in", tmp_path / "out", "--hash", "day", "-n", 2, "--like", "spark")
    assert as_text(spark.read.parquet(str(tmp_path / "out"))) == as_text(spark.read.parquet(str(tmp_path / "in")))
