"""Runs the cleave command, and reads what it writes."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FORMATS = ["parquet", "arrow"]


class RefusedError(Exception):
    """The command failed, with this message."""


def cleave(*arguments: object) -> str:
    done = subprocess.run([os.environ["CLEAVE"], *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        assert done.stderr.count("\n") == 1, done.stderr
        raise RefusedError(done.stderr)
    return done.stdout


def split(source: Path, out: Path, *flags: object) -> list[Path]:
    """Splits, verifies, and returns the files in the order of their partitions."""
    cleave("split", source, "--out", out, *flags)
    cleave("verify", out)
    return [out / file["name"] for file in json.loads((out / "_cleave.json").read_text())["files"]]


def read(path: Path) -> pa.Table:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return pq.ParquetFile(path).read()
    return (pa.ipc.open_file if magic == b"ARRO" else pa.ipc.open_stream)(path).read_all()


def assert_same_values(got: pa.Table, want: pa.Table) -> None:
    """Compares two tables whatever their encodings and units, with NaN equal to itself."""
    assert (got.column_names, got.num_rows) == (want.column_names, want.num_rows)
    for name, a, b in zip(want.column_names, got.columns, want.columns, strict=True):
        if not a.equals(b) and not (pa.types.is_temporal(b.type) and a.cast(b.type).equals(b)):
            assert repr(a.to_pylist()) == repr(b.to_pylist()), name


def assert_dealt(files: list[Path], want: pa.Table, partitions: int, *, same_schema: bool = True) -> None:
    """Checks that file i has rows i, i + partitions and so on."""
    assert len(files) == max(min(partitions, want.num_rows), 1)
    for i, file in enumerate(files):
        got = read(file)
        rows = pa.concat_tables(want.slice(row, 1) for row in range(i, max(want.num_rows, 1), partitions))
        assert_same_values(got, rows)
        if same_schema:
            assert got.schema.equals(want.schema)
