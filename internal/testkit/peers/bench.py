"""Times cleave, Polars, pyarrow and arrow-go on the same files, on one thread, and draws the chart of the docs.

Usage: bench.py PARTBENCH PEERS FOLDER CHART
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

CASES = [
    ("narrow", "hash", 16),
    ("narrow", "hash", 256),
    ("narrow", "hash", 4096),
    ("narrow", "range", 256),
    ("text", "hash", 256),
    ("text", "range", 256),
    ("lineitem", "hash", 256),
]
RUNS = 5
COLOURS = {"cleave": "#1f6fb2", "Polars": "#8a8f98", "pyarrow": "#aab0b8", "arrow-go": "#c9cdd3"}

Way = Callable[[Any], object]


def id_expression(keys: pl.Series, rule: str, n: int) -> pl.Expr:
    """The ids in the narrowest type, which lets every peer use a counting or radix sort."""
    key, narrow = pl.col("key"), pl.UInt8 if n <= 256 else pl.UInt16
    if rule == "hash":
        return (key.hash() % n).cast(narrow).alias("id")
    boundaries = keys.head(64 * n).sort().gather_every(64, offset=64)
    return pl.lit(boundaries).search_sorted(key, side="right").cast(narrow).alias("id")


def polars_ways(ids: pl.Expr) -> list[Way]:
    return [
        lambda frame: frame.with_columns(ids).partition_by("id", maintain_order=False, include_key=False),
        lambda frame: frame.sort(ids, maintain_order=True),
        lambda frame: frame[frame.select(ids.arg_sort()).to_series()],
    ]


def pyarrow_ways(ids: pl.Expr, rule: str, n: int, numeric: bool) -> list[Way]:
    """pyarrow has no hash and no search, so NumPy or Polars lends them. Each input is a batch and its Polars keys."""

    def borrowed(keys: pl.DataFrame) -> Any:
        return keys.select(ids).to_series().to_numpy()

    def multiplied(keys: pl.DataFrame) -> Any:
        mixed = keys.to_series().to_numpy().view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed >>= np.uint64(65 - n.bit_length())
        return mixed.astype(np.uint8 if n <= 256 else np.uint16)

    def move(route: Way, order: Way, pair: tuple[Any, pl.DataFrame]) -> object:
        return pc.take(pair[0], order(route(pair[1])), boundscheck=False)

    routes: list[Way] = [borrowed, multiplied] if rule == "hash" and numeric else [borrowed]
    orders: list[Way] = [partial(np.argsort, kind="stable"), pc.array_sort_indices]
    return [partial(move, route, order) for route in routes for order in orders]


def seconds(way: Way, inputs: Sequence[Any]) -> float:
    start = time.perf_counter()
    for one in inputs:
        way(one)
    return time.perf_counter() - start


def fastest(ways: list[Way], inputs: Sequence[Any]) -> Callable[[], float]:
    best = min(ways, key=lambda way: min(seconds(way, inputs[:1]) for _ in range(3)))
    return partial(seconds, best, inputs)


def run(*command: object) -> Any:
    """Returns the first line that a command prints, as JSON."""
    done = subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[0])


def measure(partbench: str, peers: str, path: Path, rule: str, n: int) -> dict[str, float]:
    """Returns the median of each rate, in million rows a second, and of cleave's time over the copy's."""
    batches = pa.ipc.open_file(pa.py_buffer(path.read_bytes())).read_all().to_batches()
    frames = [pl.DataFrame(batch) for batch in batches]
    ids, rows = id_expression(frames[0]["key"], rule, n), sum(len(frame) for frame in frames)
    pairs = [(batch, frame.select("key")) for batch, frame in zip(batches, frames, strict=True)]
    timers: dict[str, Callable[[], float]] = {
        "Polars": fastest(polars_ways(ids), frames),
        "pyarrow": fastest(pyarrow_ways(ids, rule, n, frames[0]["key"].dtype.is_numeric()), pairs),
        "arrow-go": partial(run, peers, "time", path, rule, n),
    }
    runs = []
    for _ in range(RUNS):
        ours = run(partbench, "--input", path, f"--{rule}", "key", "-n", n, "--threads", 1, "--json")
        figures = {"cleave": ours["rows_per_second"] / 1e6, "over copy": ours["seconds"] / ours["copy_seconds"]}
        runs.append(figures | {name: rows / timer() / 1e6 for name, timer in timers.items()})
    return {name: statistics.median(figures[name] for figures in runs) for name in runs[0]}


def chart(results: dict[str, dict[str, float]]) -> str:
    """Each work has a scale of its own, on which cleave's bar is the whole width."""
    left, width, bar, gap = 230, 420, 13, 14
    shapes, y = [], 34
    for work, rates in results.items():
        shapes.append(f'<text x="8" y="{y + 11}" font-weight="bold">{work}</text>')
        for name, colour in COLOURS.items():
            length = width * rates[name] / max(rates[other] for other in COLOURS)
            shapes += [
                f'<text x="{left - 6}" y="{y + 11}" text-anchor="end">{name}</text>',
                f'<rect x="{left}" y="{y + 1}" width="{length:.0f}" height="{bar - 2}" fill="{colour}"/>',
                f'<text x="{left + length + 5:.0f}" y="{y + 11}">{rates[name]:.1f}</text>',
            ]
            y += bar
        y += gap
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="710" height="{y}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="8" y="18" font-size="13">Million rows a second on one thread; each work has its own scale</text>',
    ]
    return "\n".join([*head, *shapes, "</svg>\n"])


def main(partbench: str, peers: str, folder: str, chart_path: str) -> None:
    pa.set_cpu_count(1)
    subprocess.run([peers, "write", folder], check=True)
    print(f"Polars {pl.__version__}, pyarrow {pa.__version__}; medians of {RUNS} runs, in million rows a second\n")
    print(f"| Work | Time over the copy | {' | '.join(COLOURS)} | Over the best peer |\n|---|{'--:|' * 6}")
    results = {}
    for workload, rule, n in CASES:
        work = f"{workload}, {rule}, {n}"
        r = results[work] = measure(partbench, peers, Path(folder, f"{workload}.arrow"), rule, n)
        lead = r["cleave"] / max(r[name] for name in COLOURS if name != "cleave")
        rates = " | ".join(f"{r[name]:.1f}" for name in COLOURS)
        print(f"| {work} | {r['over copy']:.2f} | {rates} | {lead:.1f} |", flush=True)
    Path(chart_path).write_text(chart(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
