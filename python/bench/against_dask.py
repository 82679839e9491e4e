"""Times cleave.dask beside Dask's own shuffles and merge, on one cluster on loopback with a worker for each core.

A time runs from building the graph on frames in the workers' memory until every output partition is there too. Both
sides have their defaults, and any sampling is within the time.

`--against unspread` compares a merge with one that is given the plain hash, and so neither counts nor spreads keys. Run
that apart from Dask's: whatever follows Dask finds that cleave's memory has been given back, and pays to get it again.
"""

import argparse
import logging
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import dask.dataframe as dd
import pandas as pd
from dask_frames import JOINS, SHUFFLES, narrow
from distributed import Client, LocalCluster, wait

import cleave
import cleave.dask

Work = Callable[[], dd.DataFrame]
OF_DASK = ["dask", "p2p", "tasks"]  # its merge, and its two shuffles


class Outcome(NamedTuple):
    seconds: float
    largest: int  # the rows of the longest partition
    contents: object  # equal for results that have the same columns, dtypes and rows, in any order


def ways_to_shuffle(frame: dd.DataFrame, outputs: int) -> dict[str, Work]:
    return {
        "cleave": partial(cleave.dask.shuffle, frame, cleave.Hash("key", outputs)),
        "p2p": partial(frame.shuffle, "key", npartitions=outputs, shuffle_method="p2p"),
        "tasks": partial(frame.shuffle, "key", npartitions=outputs, shuffle_method="tasks"),
    }


def ways_to_merge(left: dd.DataFrame, right: dd.DataFrame, how: str) -> dict[str, Work]:
    options: dict[str, Any] = {"how": how, "on": "key"}
    merge: Callable[..., dd.DataFrame] = partial(cleave.dask.merge, left, right, **options)
    return {
        "cleave": merge,
        "unspread": partial(merge, scheme=cleave.Hash("key", max(left.npartitions, right.npartitions))),
        "dask": partial(left.merge, right, **options),
    }


def digest(partition: pd.DataFrame) -> tuple[int, int, str]:
    hashes = pd.util.hash_pandas_object(partition, index=False, categorize=False)
    return len(partition), int(hashes.to_numpy().sum()), str(partition.dtypes.to_dict())


def count_tasks(client: Client) -> int:
    return int(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


def run(client: Client, work: Work, checked: bool) -> Outcome:
    tasks, start = count_tasks(client), time.perf_counter()
    result = work().persist()
    wait(result)
    outcome = Outcome(time.perf_counter() - start, 0, None)
    if checked:
        lengths, hashes, dtypes = zip(*client.gather(client.map(digest, client.futures_of(result))), strict=True)
        outcome = outcome._replace(largest=max(lengths), contents=(sum(lengths), sum(hashes) % 2**64, set(dtypes)))
    del result
    while count_tasks(client) > tasks:  # or the next round would find its result ready
        time.sleep(0.02)
    return outcome


def compare(client: Client, ways: Mapping[str, Work], rounds: int) -> dict[str, Outcome]:
    """Returns each way's median time. They take turns, and their first results must be equal."""
    runs = [{name: run(client, work, checked=i == 0) for name, work in ways.items()} for i in range(rounds)]
    for name, outcome in runs[0].items():
        if outcome.contents != runs[0]["cleave"].contents:
            raise SystemExit(f"{name} gave {outcome.contents}, and cleave {runs[0]['cleave'].contents}")
    return {name: runs[0][name]._replace(seconds=statistics.median(r[name].seconds for r in runs)) for name in ways}


def in_memory(make: Callable[[int], pd.DataFrame], partitions: int) -> dd.DataFrame:
    frame: dd.DataFrame = dd.from_map(make, range(partitions)).persist()
    wait(frame)
    return frame


def report(workload: str, outcomes: Mapping[str, Outcome]) -> None:
    for name, (seconds, largest, _) in outcomes.items():
        ratio = seconds / outcomes["cleave"].seconds
        print(f"{workload:<20} {name:<9} {seconds:>8.3f} {ratio:>9.2f} {largest:>18,}", flush=True)


def cases(arguments: argparse.Namespace) -> Iterator[tuple[str, dict[str, Work]]]:
    for name in arguments.merges:
        join = JOINS[name]
        left, right = in_memory(join.left, join.left_partitions), in_memory(join.right, join.right_partitions)
        yield f"{arguments.how} {name}", ways_to_merge(left, right, arguments.how)
    for name in arguments.shuffles:
        make, inputs, rows, outputs = SHUFFLES[name]
        yield f"shuffle {name}", ways_to_shuffle(in_memory(partial(make, rows=rows), inputs), outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--merges", nargs="+", choices=JOINS, default=[])
    parser.add_argument("--shuffles", nargs="+", choices=SHUFFLES, default=[])
    parser.add_argument("--against", nargs="+", choices=[*OF_DASK, "unspread"], default=OF_DASK)
    parser.add_argument("--how", choices=["inner", "left", "right", "outer"], default="inner")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if not arguments.merges and not arguments.shuffles:
        arguments.merges, arguments.shuffles = list(JOINS), list(SHUFFLES)

    cluster = LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        warm = in_memory(partial(narrow, rows=1000), 8)  # the workers import what they need
        compare(client, ways_to_shuffle(warm, 8), 1)
        compare(client, ways_to_merge(warm, warm, "inner"), 1)
        print(f"{arguments.workers} workers; seconds, the median of {arguments.rounds} rounds")
        print(f"{'workload':<20} {'way':<9} {'seconds':>8} {'/ cleave':>9} {'largest partition':>18}")
        for workload, ways in cases(arguments):
            chosen = {name: work for name, work in ways.items() if name in ["cleave", *arguments.against]}
            report(workload, compare(client, chosen, arguments.rounds))


if __name__ == "__main__":
    main()
