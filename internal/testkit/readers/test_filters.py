"""A filter finds in a split the rows that it finds in a file with no statistics, where nothing can be skipped."""

import functools
import math
import operator

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from columns import BYTES, COLUMNS, ROWS
from pyspark.sql import DataFrame, functions
from readers import files_of, in_duckdb, in_spark
from splits import split

# The files have rows 0 and 3, 1 and 4, and 2 and 5.
KINDS = ["int8", "uint8", "uint32", "uint64", "decimal128(9, 1)", "decimal128(38, 1)", "date32[day]", "string"]
TABLE = pa.table(
    {f"c{i}": COLUMNS[kind] for i, kind in enumerate(KINDS)}
    | {
        "zeros": [0.0, -0.0, -1.0, 1.0, -0.0, -0.0],
        "nans": pa.array([1, math.nan, None, math.nan, 2, math.nan], pa.float32()),
        "words": ["z", "", "a" * 1024, "é", "\U0010ffff", "a" * 1023],
        "bytes": BYTES,
        "row": range(ROWS),
    }
)
FILTERS = [
    (name, compare, TABLE[name][row])
    for name in TABLE.column_names[:-1]
    for compare, row in [(operator.eq, 1), (operator.le, 0), (operator.ge, 4), (operator.gt, 0)]
]


def by_pyarrow(path):
    for name, compare, value in FILTERS:
        yield pq.read_table(path, filters=compare(pc.field(name), value))["row"].to_pylist()


def by_polars(path):
    frame = pl.scan_parquet(files_of(path))
    types = frame.collect_schema()
    for name, compare, value in FILTERS:
        yield frame.filter(compare(pl.col(name), pl.lit(value.as_py(), types[name]))).collect()["row"].to_list()


def by_duckdb(path):
    table = in_duckdb(path)
    types = dict(zip(table.columns, table.types, strict=True))
    for name, compare, value in FILTERS:
        test = compare(duckdb.ColumnExpression(name), duckdb.ConstantExpression(value.as_py()).cast(types[name]))
        yield [row[-1] for row in table.filter(test).fetchall()]


def by_spark(path):
    frame = in_spark(path)

    def matching(i, name, compare, value):
        literal = value.as_py() if name == "bytes" else str(value.as_py())
        test = compare(frame[name], functions.lit(literal).cast(frame.schema[name].dataType))
        return frame.where(test).selectExpr(str(i), "row")

    found = functools.reduce(DataFrame.union, (matching(i, *f) for i, f in enumerate(FILTERS))).coalesce(1).collect()
    return ([row for at, row in found if at == i] for i in range(len(FILTERS)))


def test_statistics_hide_no_row(reader, tmp_path):
    pq.write_table(TABLE, tmp_path / "source", write_statistics=False, use_dictionary=False)
    split(tmp_path / "source", tmp_path / "out", "--round-robin", "-n", 3)
    find = {"pyarrow": by_pyarrow, "polars": by_polars, "duckdb": by_duckdb, "spark": by_spark}[reader]
    for case, got, want in zip(FILTERS, find(tmp_path / "out"), find(tmp_path / "source"), strict=True):
        assert sorted(got) == sorted(want), case
