"""A table of the common types. As a program, writes the Parquet reader's test files into a given folder."""

import random
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

Value = Callable[[], object]


def sample_table(rows: int) -> pa.Table:
    rng = random.Random(1)

    def column(data_type: pa.DataType, value: Value) -> pa.Array:
        return pa.array([None if rng.random() < 0.2 else value() for _ in range(rows)], data_type)

    def text() -> str:
        return "".join(rng.choices("aé日z", k=rng.randrange(20)))

    def number(limit: int) -> Value:
        return lambda: rng.randrange(-limit, limit)

    def some(value: Value) -> Value:
        return lambda: [rng.choice([None, value()]) for _ in range(rng.randrange(4))]

    def decimal(digits: int) -> Value:
        return lambda: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-2")

    colours = ["red", "green", "blue", ""]
    return pa.table(
        {
            "id": range(rows),
            "bool": column(pa.bool_(), lambda: rng.random() < 0.5),
            "int8": column(pa.int8(), number(128)),
            "uint32": column(pa.uint32(), lambda: rng.getrandbits(32)),
            "uint64": column(pa.uint64(), lambda: rng.getrandbits(64)),
            "float": column(pa.float32(), lambda: rng.randrange(-9, 9) / 4),
            "double": column(pa.float64(), rng.random),
            "string": column(pa.string(), text),
            "few": column(pa.string(), lambda: rng.choice(colours)),
            "large": column(pa.large_string(), text),
            "view": column(pa.string_view(), text),
            "binary": column(pa.binary(), lambda: rng.randbytes(rng.randrange(5))),
            "date": column(pa.date32(), number(30000)),
            "time": column(pa.time64("us"), lambda: rng.randrange(86400 * 10**6)),
            "naive": column(pa.timestamp("ns"), number(10**18)),
            "zoned": column(pa.timestamp("us", "Europe/Oslo"), lambda: rng.randrange(10**15)),
            "duration": column(pa.duration("ms"), number(10**9)),
            "decimal32": column(pa.decimal32(7, 2), decimal(7)),
            "decimal64": column(pa.decimal64(15, 2), decimal(15)),
            "decimal": column(pa.decimal128(30, 2), decimal(30)),
            "category": column(pa.dictionary(pa.int8(), pa.string()), lambda: rng.choice(colours)),
            "list": column(pa.list_(pa.list_(pa.string())), some(some(text))),
            "vector": column(pa.list_(pa.float32(), 2), lambda: [rng.randrange(9), None]).fill_null([0, 0]),
            "struct": column(
                pa.struct({"a": pa.int32(), "b": pa.list_(pa.int8())}), lambda: {"a": 1, "b": some(int)()}
            ),
            "map": column(pa.map_(pa.string(), pa.int64()), lambda: {text(): rng.choice([None, 1]) for _ in range(2)}),
            "null": pa.nulls(rows),
        }
    )


def main(folder: Path) -> None:
    table = sample_table(120)
    encodings = {
        "id": "DELTA_BINARY_PACKED",
        "date": "DELTA_BINARY_PACKED",
        "bool": "RLE",
        "double": "BYTE_STREAM_SPLIT",
        "string": "DELTA_BYTE_ARRAY",
        "decimal": "DELTA_BYTE_ARRAY",
        "large": "DELTA_LENGTH_BYTE_ARRAY",
    }
    pq.write_table(table, folder / "default.parquet")
    pq.write_table(
        table,
        folder / "encodings.parquet",
        use_dictionary=False,
        column_encoding=encodings,
        data_page_version="2.0",
        compression="zstd",
        max_rows_per_page=50,
        write_statistics=False,
        write_page_checksum=True,
    )
    with pa.ipc.new_stream(folder / "expected.arrows", table.schema) as writer:
        writer.write_table(table)
    duckdb.execute(
        "COPY (SELECT unnest([4294967295, 0, 2147483648, 1, 4294967294])::UINTEGER AS c) TO ?"
        " (PARQUET_VERSION V2, DICTIONARY_SIZE_LIMIT 0)",
        [str(folder / "unsigned.parquet")],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
