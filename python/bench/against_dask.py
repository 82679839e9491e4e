"""Times cleave.dask.shuffle beside Dask's own two, on one cluster on loopback with a worker process for each core.

A time runs from building the graph on a frame in the workers' memory until every output partition is there too.
"""

import argparse
import logging
import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client, LocalCluster, wait

import cleave
import cleave.dask


def narrow(seed: int, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.integers(-(2**63), 2**63, rows) for name in ["key", "value"]})


def text(seed: int, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    offsets = np.cumsum([0, *random.integers(8, 33, rows)])
    letters = random.integers(ord("a"), ord("z") + 1, offsets[-1], np.uint8)
    key = pa.LargeStringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(letters))
    return pd.DataFrame(
        {"key": key.to_pandas(), "value": np.where(random.random(rows) < 0.1, np.nan, random.random(rows))}
    )


# What makes a partition, the partitions in and their rows, and the partitions out.
WORKLOADS: dict[str, tuple[Callable[[int, int], pd.DataFrame], int, int, int]] = {
    "narrow": (narrow, 32, 2**20, 32),
    "narrow-256": (narrow, 32, 2**20, 256),
    "text": (text, 16, 2**20, 16),
    "thousand": (narrow, 1000, 2**14, 1000),
}
SHUFFLES: dict[str, Callable[[dd.DataFrame, int], dd.DataFrame]] = {
    "cleave": lambda frame, n: cleave.dask.shuffle(frame, cleave.Hash("key", n)),
    "p2p": lambda frame, n: frame.shuffle("key", npartitions=n, shuffle_method="p2p"),
    "tasks": lambda frame, n: frame.shuffle("key", npartitions=n, shuffle_method="tasks"),
}


def count_tasks(client: Client) -> int:
    return int(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


def seconds_of(client: Client, shuffle: Callable[[], dd.DataFrame], rows: int) -> float:
    tasks, start = count_tasks(client), time.perf_counter()
    shuffled = shuffle().persist()
    wait(shuffled)
    seconds = time.perf_counter() - start
    if (found := len(shuffled)) != rows:
        raise SystemExit(f"a shuffle of {rows} rows gave {found}")
    del shuffled
    while count_tasks(client) > tasks:  # or the next round would find its result ready
        time.sleep(0.1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--against", nargs="+", choices=["p2p", "tasks"], default=["p2p", "tasks"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    names = ["cleave", *arguments.against]

    cluster = LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        warm = dd.from_pandas(narrow(0, 1000), 8)
        for name in names:  # the workers import what they need
            seconds_of(client, partial(SHUFFLES[name], warm, 8), 1000)

        print(f"{arguments.workers} workers; seconds, the median of {arguments.rounds} rounds")
        print(f"{'workload':<10} {'rows':>10} {'in':>5} {'out':>5}", *(f"{name:>7}" for name in names))
        for workload in arguments.workloads:
            make, inputs, rows, outputs = WORKLOADS[workload]
            frame = dd.from_map(make, range(inputs), rows=rows).persist()
            wait(frame)
            rounds = [
                [seconds_of(client, partial(SHUFFLES[name], frame, outputs), inputs * rows) for name in names]
                for _ in range(arguments.rounds)
            ]
            medians = (f"{statistics.median(times):>7.2f}" for times in zip(*rounds, strict=True))
            print(f"{workload:<10} {inputs * rows:>10} {inputs:>5} {outputs:>5}", *medians, flush=True)


if __name__ == "__main__":
    main()
