"""Times cleave.stream beside the Go stage, whose sink drops each piece, with the default budget and on all cores.

Both get the same batches. They take turns, so that a change in the machine's pace touches them alike.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import cleave

ROUNDS = 5  # in each turn, as partbench has


def numbers(columns: int, rows: int, batches: int) -> list[pa.RecordBatch]:
    random, names = np.random.default_rng(0), ["key", *map(str, range(1, columns))]
    return [pa.record_batch({name: random.integers(2**62, size=rows) for name in names}) for _ in range(batches)]


def nested(rows: int, batches: int) -> list[pa.RecordBatch]:
    offsets = np.arange(rows + 1, dtype="int32") // 2 * 2
    return [
        pa.record_batch({"key": key, "text": text.cast(pa.string()), "list": pa.ListArray.from_arrays(offsets, key)})
        for key, text in (batch.columns for batch in numbers(2, rows, batches))
    ]


def skewed(rows: int, batches: int) -> list[pa.RecordBatch]:
    random = np.random.default_rng(0)
    return [batch.set_column(0, "key", pa.array(random.zipf(1.2, rows))) for batch in numbers(2, rows, batches)]


# The batches, and the number of partitions.
WORKS: dict[str, tuple[Callable[[], list[pa.RecordBatch]], int]] = {
    "narrow": (partial(numbers, 2, 2**20, 8), 256),
    "skewed": (partial(skewed, 2**20, 8), 256),
    "nested": (partial(nested, 2**18, 12), 256),
    "wide": (partial(numbers, 200, 2**13, 10), 256),
    "small-batches": (partial(numbers, 2, 2**12, 2**11), 256),
    "small-pieces": (partial(numbers, 2, 2**20, 8), 4096),
}


def go_stage(partbench: str, file: Path, partitions: int) -> Any:
    flags = ["--input", str(file), "--hash", "key", "-n", str(partitions), "--json"]
    done = subprocess.run([partbench, *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def python_rate(table: pa.Table, partitions: int, use: Callable[[Iterable[cleave.Piece]], Iterable[Any]]) -> float:
    def one_round() -> float:
        start = time.perf_counter()
        rows = sum(map(len, use(cleave.stream(table, cleave.Hash("key", partitions)))))
        return rows / (time.perf_counter() - start)

    one_round()  # warms the pool, as partbench does
    return statistics.median(one_round() for _ in range(ROUNDS))


def measure(partbench: str, batches: list[pa.RecordBatch], partitions: int, turns: int) -> list[float]:
    """Returns Go's rate, and the shares of it that Python has within a turn: bare, and giving each piece to pyarrow."""
    table, rates = pa.Table.from_batches(batches), []
    with tempfile.TemporaryDirectory() as folder:
        with pa.ipc.new_file(file := Path(folder, "rows.arrow"), table.schema) as writer:
            writer.write_table(table)
        for _ in range(turns):
            go = go_stage(partbench, file, partitions)
            same = pa.concat_tables([table] * -(-go["rows"] // len(table)))[: go["rows"]]  # it repeats a short input
            ours = python_rate(same, partitions, iter), python_rate(same, partitions, partial(map, pa.record_batch))
            rates.append([go["rows_per_second"], *(rate / go["rows_per_second"] for rate in ours)])
    return [statistics.median(each) for each in zip(*rates, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("partbench")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--work", nargs="+", choices=WORKS, default=WORKS)
    arguments = parser.parse_args()

    print(f"{'work':<14} {'partitions':>10} {'Go Mrows/s':>10} {'Python':>7} {'with pyarrow':>13}")
    for name in arguments.work:
        make, partitions = WORKS[name]
        go, bare, imported = measure(arguments.partbench, make(), partitions, arguments.turns)
        print(f"{name:<14} {partitions:>10} {go / 1e6:>10.1f} {bare:>7.0%} {imported:>13.0%}")


if __name__ == "__main__":
    main()
