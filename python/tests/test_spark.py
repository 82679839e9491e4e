"""A real Spark, on loopback, places fresh random rows as like="spark" does."""

import decimal
import os
import secrets
import sys

import numpy as np
import pyarrow as pa
from helpers import snippets
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import cleave

ROWS, PARTITIONS = 2000, 13
NESTED = ["struct", "list", "lists", "structs"]


def random_table(random):
    def nulls(size):
        return random.random(size) < 0.1

    def integers(dtype, size=ROWS):
        limits = np.iinfo(dtype)
        return pa.array(random.integers(limits.min, limits.max, size, dtype, endpoint=True), mask=nulls(size))

    def floats(dtype):
        odd = random.choice([0.0, -0.0, np.nan, -np.nan, np.inf], ROWS)
        return pa.array(np.where(nulls(ROWS), odd, random.normal(size=ROWS)).astype(dtype), mask=nulls(ROWS))

    def texts(size=ROWS):
        return pa.array(
            ["".join(random.choice(list("abé€😀"), n)) for n in random.integers(0, 12, size)], mask=nulls(size)
        )

    def decimals(digits):
        numbers = (
            f"{random.choice(['', '-'])}{''.join(map(str, random.integers(0, 10, n)))}e-2"
            for n in random.integers(1, digits + 1, ROWS)
        )
        return pa.array(list(map(decimal.Decimal, numbers)), pa.decimal128(digits, 2), mask=nulls(ROWS))

    def structs(size=ROWS):
        return pa.StructArray.from_arrays(
            [integers("int32", size), texts(size)], ["n", "s"], mask=pa.array(nulls(size))
        )

    def lists(items, size=ROWS):
        missing = nulls(size)
        offsets = np.cumsum([0, *(random.integers(0, 4, size) * ~missing)], dtype="int32")
        return pa.ListArray.from_arrays(offsets, items(offsets[-1]), mask=pa.array(missing))

    return pa.table(
        {
            **{dtype: integers(dtype) for dtype in ["int8", "int16", "int32", "int64"]},
            **{dtype: floats(dtype) for dtype in ["float32", "float64"]},
            "flag": pa.array(random.random(ROWS) < 0.5, mask=nulls(ROWS)),
            "text": texts(),
            "bytes": pa.array([random.bytes(n) for n in random.integers(0, 20, ROWS)], mask=nulls(ROWS)),
            "day": integers("int16").cast(pa.int32()).cast(pa.date32()),
            "instant": pa.array(random.integers(-(2**52), 2**52, ROWS), pa.timestamp("us", "UTC"), mask=nulls(ROWS)),
            "narrow": decimals(18),
            "wide": decimals(38),
            "struct": structs(),
            "list": lists(texts),
            "lists": lists(lambda size: lists(lambda items: integers("int64", items), size)),
            "structs": lists(structs),
        }
    )


def test_spark_agrees(tmp_path, monkeypatch):
    seed = int(os.environ.get("CLEAVE_TEST_SEED", secrets.randbits(32)))
    print(f"CLEAVE_TEST_SEED={seed}")
    table = random_table(np.random.default_rng(seed))
    key_lists = [[name] for name in table.column_names] + [table.column_names]
    table = table.append_column("row", pa.array(range(ROWS)))

    def ids_of(keys):
        return pa.array(cleave.route(table, cleave.Hash(keys, PARTITIONS, like="spark"))).to_pylist()

    def placed(frame):
        return frame.select("row", sql.spark_partition_id().alias("id")).toArrow().sort_by("row")["id"].to_pylist()

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # which start sooner
        "spark.ui.enabled": "false",
        "spark.local.dir": str(tmp_path),
        "spark.sql.warehouse.dir": str(tmp_path),
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        frame = spark.createDataFrame(table)
        hashed = frame.select(
            *(sql.pmod(sql.hash(*keys), PARTITIONS).alias(f"h{i}") for i, keys in enumerate(key_lists))
        )
        for keys, want in zip(key_lists, hashed.toArrow().columns, strict=True):
            assert ids_of(keys) == want.to_pylist(), keys

        keys = ["text", *NESTED]
        assert placed(frame.repartition(PARTITIONS, *keys)) == ids_of(keys)

        names = {"cleave": cleave, "frame": frame, "scheme": cleave.Hash(keys, PARTITIONS, like="spark")}
        exec(snippets("python.md", "python")["Spark"], names)
        assert placed(names["placed"]) == ids_of(keys)
