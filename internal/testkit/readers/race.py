"""Splits lineitem from Parquet to Parquet with cleave, DuckDB and Polars in turn, and prints their times and memory.

usage: race.py CLEAVE LINEITEM_GENERATOR [CODEC [ROUNDS [LAYOUT...]]]

Every run is a new process on all cores, and its output is counted. cleave's time and memory are those of its whole
process, with checksums and a flush to disk. The others are timed once they are loaded, and flush nothing; their
memory is what their peak adds to that of the loaded library. Each tool hashes by its own function.
"""

import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

T = TypeVar("T")


class Layout(NamedTuple):
    flags: list[str]  # of cleave
    keys: dict[str, str]  # in SQL
    partitions: int


LAYOUTS = {
    "hash": Layout(["--hash", "key", "-n", "64"], {"part": "hash(key) % 64"}, 64),
    "month": Layout(["--by", "month(shipdate)"], {"month": "date_trunc('month', shipdate)::date"}, 84),
    "flag": Layout(["--by", "returnflag"], {"returnflag": ""}, 3),
    "month,flag": Layout(
        ["--by", "month(shipdate), returnflag"], {"month": "date_trunc('month', shipdate)::date", "returnflag": ""}, 252
    ),
}


class Job(NamedTuple):
    cleave: str
    source: Path
    out: Path
    codec: str
    layout: Layout


def with_cleave(job: Job) -> Callable[[], object]:
    command = [job.cleave, "split", str(job.source), *job.layout.flags, "--compression", job.codec, "-o", str(job.out)]
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def with_duckdb(job: Job) -> Callable[[], object]:
    import duckdb

    columns = ", ".join(["*", *(f"{sql} AS {name}" for name, sql in job.layout.keys.items() if sql)])
    database = duckdb.connect()
    return lambda: (
        database.read_parquet(str(job.source))
        .project(columns)
        .write_parquet(str(job.out), partition_by=list(job.layout.keys), compression=job.codec)
    )


def with_polars(job: Job) -> Callable[[], object]:
    import polars as pl

    computed = {"part": pl.col("key").hash() % 64, "month": pl.col("shipdate").dt.truncate("1mo")}
    keys = {name: computed.get(name, pl.col(name)) for name in job.layout.keys}
    parts = pl.PartitionBy(job.out, key=keys, include_key=False)
    return lambda: pl.scan_parquet(job.source).sink_parquet(parts, compression=cast("Any", job.codec), mkdir=True)


TOOLS = {"cleave": with_cleave, "duckdb": with_duckdb, "polars": with_polars}


def measure(tool: str, job: Job) -> tuple[float, float, float]:
    """Returns the seconds that pass, those of CPU time, and the MiB of memory."""
    split = TOOLS[tool](job)
    os.sync()
    loaded, cpu, wall = own_peak(), sum(os.times()[:4]), time.perf_counter()
    split()
    wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    return wall, cpu, max(own_peak() - loaded, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024


def own_peak() -> int:
    """Returns it in KiB. That of getrusage starts at the parent's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def generate(generator: str, source: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.ipc.open_stream(subprocess.run([generator], stdout=subprocess.PIPE, check=True).stdout).read_all()
    pq.write_table(table, source)
    return int(table.num_rows)


def checked_size(job: Job, rows: int) -> float:
    import pyarrow.parquet as pq

    files = list(job.out.rglob("*.parquet"))
    written = sum(pq.read_metadata(file).num_rows for file in files)
    if written != rows or len(files) < job.layout.partitions:
        sys.exit(f"{written} rows were written to {len(files)} files")
    return sum(file.stat().st_size for file in files) / 2**20


def apart(work: Callable[..., T], *arguments: object) -> T:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(work, arguments)


def race(job: Job, rows: int, rounds: int) -> None:
    runs: dict[str, list[tuple[float, ...]]] = {tool: [] for tool in TOOLS}
    for _ in range(rounds):
        for tool, results in runs.items():
            results.append((*apart(measure, tool, job), checked_size(job, rows)))
            shutil.rmtree(job.out)
    best = {tool: [min(column) for column in zip(*results, strict=True)] for tool, results in runs.items()}
    print(f"{'':16}{'seconds':>9}{'CPU':>9}{'peak MiB':>10}{'file MiB':>10}{'cleave over it':>16}")
    for tool, (wall, cpu, peak, size) in best.items():
        name = tool if tool == "cleave" else f"{tool} {version(tool)}"
        print(f"{name:16}{wall:9.2f}{cpu:9.2f}{peak:10.0f}{size:10.1f}{best['cleave'][0] / wall:16.2f}")


def main(cleave: str, generator: str, codec: str = "snappy", rounds: str = "5", *layouts: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "lineitem.parquet"), Path(folder, "out")
        rows = apart(generate, generator, source)
        for name in layouts or LAYOUTS:
            print(f"\n{rows:,} rows by {name}, {codec}, {os.cpu_count()} cores, best of {rounds}")
            race(Job(cleave, source, out, codec, LAYOUTS[name]), rows, int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
