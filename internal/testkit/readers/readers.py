"""What each of the four readers sees in a file or a folder: the type of each column, and its values in any order."""

import re
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

Seen = dict[str, tuple[str, list[str]]]


def files_of(path: Path, extension: str = "parquet") -> str:
    return str(path / f"*.{extension}" if path.is_dir() else path)


def texts(column: pa.ChunkedArray) -> list[str]:
    try:
        return sorted(map(repr, column.to_pylist()))
    except (OverflowError, ValueError):  # beyond Python's dates
        return sorted(column.slice(row, 1).combine_chunks().to_string() for row in range(len(column)))


def describe(field: pa.Field) -> str:
    """Leaves out the names of the parts of lists and maps, which Parquet chooses."""
    name = re.sub(r"(?<=list<)\w+: | \('[^']*'\)", "", str(field.type))
    return f"{name} nullable={field.nullable} id={(field.metadata or {}).get(b'PARQUET:field_id')!r}"


def by_pyarrow(path: Path, extension: str = "parquet") -> Seen:
    table = pq.read_table(path) if extension == "parquet" else ds.dataset(path, format=extension).to_table()
    return {field.name: (describe(field), texts(table[field.name])) for field in table.schema}


def by_polars(path: Path, extension: str = "parquet") -> Seen:
    frame = (pl.read_parquet if extension == "parquet" else pl.read_ipc)(files_of(path, extension))
    return {column.name: (str(column.dtype), texts(pa.chunked_array([column.to_arrow()]))) for column in frame}


def in_duckdb(path: Path) -> duckdb.DuckDBPyRelation:
    return duckdb.read_parquet(files_of(path))


def by_duckdb(path: Path) -> Seen:
    table = in_duckdb(path)
    rows = table.project("columns(*)::text").fetchall()
    return {name: (str(table.types[i]), sorted(repr(row[i]) for row in rows)) for i, name in enumerate(table.columns)}


def in_spark(path: Path) -> DataFrame:
    return SparkSession.active().read.parquet(str(path))


def by_spark(path: Path) -> Seen:
    frame = in_spark(path)
    names = [f"c{i}" for i in range(len(frame.columns))]
    rows = frame.toDF(*names).selectExpr(*(f"{name}::string::binary" for name in names)).collect()
    return {f.name: (f.dataType.json(), sorted(repr(row[i]) for row in rows)) for i, f in enumerate(frame.schema)}


def see(reader: str, path: Path) -> Seen:
    """Reads Parquet."""
    return {"pyarrow": by_pyarrow, "polars": by_polars, "duckdb": by_duckdb, "spark": by_spark}[reader](path)
