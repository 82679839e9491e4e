"""DuckDB's relations as streams. A relation's own export runs the whole query into memory first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cleave._cudf import is_a

if TYPE_CHECKING:
    import pyarrow

_BATCH_ROWS = 2**15


def is_relation(data: object) -> bool:
    return is_a(data, "duckdb", "DuckDBPyRelation")


def reader_of(relation: Any) -> "pyarrow.RecordBatchReader":
    """Starts the query, and returns a reader that gives all its rows or fails.

    DuckDB's own reader ends early, with no error, when its connection runs another query. So the query gets one more
    row, which is marked in one more column, and that row must come.
    """
    import pyarrow

    nulls = "null, " * len(relation.columns)
    last = relation.limit(0).aggregate("count(*)").project(f"{nulls}true")
    marked = relation.project("*, false").union(last).to_arrow_reader(_BATCH_ROWS)
    schema = pyarrow.schema(field.with_name(name) for field, name in zip(marked.schema, relation.columns, strict=False))

    def batches() -> Iterator["pyarrow.RecordBatch"]:
        is_whole = False
        for batch in marked:
            *columns, marks = batch.columns
            rows = pyarrow.RecordBatch.from_arrays(columns, schema=schema)
            if marks.true_count:
                is_whole, at = True, marks.index(value=True).as_py()
                yield from [rows[:at], rows[at + 1 :]]
            else:
                yield rows
        if not is_whole:
            raise OSError("another query on its DuckDB connection cut the relation short; give that query a cursor()")

    return pyarrow.RecordBatchReader.from_batches(schema, batches())
