"""Splits lineitem from Parquet into 64 Parquet files with cleave, DuckDB and Polars in turn, and prints their times.

usage: race.py CLEAVE LINEITEM_GENERATOR [CODEC [ROUNDS]]

Each tool hashes the same key by its own function, on all cores, and its output is counted. cleave's time is that of
its whole process, with checksums and a flush to disk; the others are timed within a process that has them loaded.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FILES = 64


def main(cleave: str, generator: str, codec: str = "snappy", rounds: str = "5") -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "lineitem.parquet"), Path(folder, "out")
        table = pa.ipc.open_stream(subprocess.run([generator], stdout=subprocess.PIPE, check=True).stdout).read_all()
        pq.write_table(table, source)
        rows = table.num_rows
        del table

        def with_cleave() -> None:
            flags = ["--hash", "key", "-n", str(FILES), "--compression", codec, "--out", str(out)]
            subprocess.run([cleave, "split", str(source), *flags], stdout=subprocess.DEVNULL, check=True)

        def with_duckdb() -> None:
            table = duckdb.read_parquet(str(source)).project(f"*, hash(key) % {FILES} AS part")
            table.write_parquet(str(out), partition_by=["part"], compression=codec)

        def with_polars() -> None:
            parts = pl.PartitionBy(out, key={"part": pl.col("key").hash() % FILES}, include_key=False)
            pl.scan_parquet(source).sink_parquet(parts, compression=cast("Any", codec), mkdir=True)

        tools: dict[str, Callable[[], None]] = {
            "cleave": with_cleave,
            f"DuckDB {duckdb.__version__}": with_duckdb,
            f"Polars {pl.__version__}": with_polars,
        }
        best: dict[str, tuple[float, float, float]] = {}
        for _ in range(int(rounds)):
            for name, split in tools.items():
                result = (*timed(split), checked_size(out, rows))
                best[name] = min(best.get(name, result), result)
                shutil.rmtree(out)

    print(f"{rows:,} rows into {FILES} files, {codec}, {pl.thread_pool_size()} cores, best of {rounds}")
    print(f"{'':16}{'seconds':>9}{'CPU':>9}{'MiB':>9}{'time over cleave':>19}")
    for name, (wall, cpu, size) in best.items():
        print(f"{name:16}{wall:9.2f}{cpu:9.2f}{size:9.1f}{wall / best['cleave'][0]:19.2f}")


def timed(work: Callable[[], None]) -> tuple[float, float]:
    """Returns the seconds that pass, and those of CPU time here and in child processes."""
    os.sync()
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    work()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def checked_size(out: Path, rows: int) -> float:
    files = list(out.rglob("*.parquet"))
    written = sum(pq.read_metadata(file).num_rows for file in files)
    if written != rows or len(files) < FILES:
        sys.exit(f"{written} rows were written to {len(files)} files")
    return sum(file.stat().st_size for file in files) / 2**20


if __name__ == "__main__":
    main(*sys.argv[1:])
