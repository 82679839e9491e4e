#!/usr/bin/env python3
"""A baseline for the GPU kit: PyTorch's stable sort of the ids, and then an index for each column.

gpubench/resident.go says what it is given. PyTorch has no such hash, so the ids cost it nothing.
"""

import itertools
import os
import statistics
import sys
import time
from pathlib import Path

NOT_INSTALLED = 77

try:
    import torch
except ImportError:
    print("torch-sort: PyTorch is not installed", file=sys.stderr)
    sys.exit(NOT_INSTALLED)

# A rehearsal of the kit checks this script on the CPU.
DEVICE = "cpu" if os.environ.get("CLEAVE_TEST_DEVICE") == "sim" else "cuda"
BY_WIDTH = {4: torch.int32, 8: torch.int64, 16: torch.complex128}  # only ever copied

Column = dict[str, torch.Tensor]  # by file suffix


def read(path: Path) -> torch.Tensor:
    return torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.uint8).to(DEVICE)


def read_column(stem: Path, rows: int) -> Column:
    values, offsets = read(stem.with_suffix(".values")), stem.with_suffix(".offsets")
    if offsets.exists():
        return {"values": values, "offsets": read(offsets).view(torch.int32)}
    return {"values": values.view(BY_WIDTH[len(values) // rows])}


def move(column: Column, order: torch.Tensor) -> Column:
    values = column["values"]
    if "offsets" not in column:
        return {"values": values.index_select(0, order)}
    starts = column["offsets"].index_select(0, order)
    sizes = column["offsets"][1:].index_select(0, order) - starts
    offsets = torch.zeros_like(column["offsets"])
    torch.cumsum(sizes, 0, dtype=torch.int32, out=offsets[1:])
    sources = (starts - offsets[:-1]).repeat_interleave(sizes, output_size=len(values))
    sources += torch.arange(len(values), dtype=torch.int32, device=DEVICE)
    return {"values": values.index_select(0, sources), "offsets": offsets}


def partition(ids: torch.Tensor, columns: list[Column]) -> list[Column]:
    order = ids.sort(stable=True).indices
    moved = [move(column, order) for column in columns]
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return moved


def main() -> None:
    if DEVICE == "cuda" and not torch.cuda.is_available():
        print("torch-sort: this PyTorch cannot use the GPU", file=sys.stderr)
        sys.exit(NOT_INSTALLED)
    partitions, folder = int(sys.argv[1]), Path(sys.argv[2])
    ids = read(folder / "ids").view(torch.int32).to(torch.uint8 if partitions <= 256 else torch.int32)
    numbers = itertools.takewhile(lambda n: (folder / f"{n}.values").exists(), itertools.count())
    columns = [read_column(folder / str(n), len(ids)) for n in numbers]

    for n, column in enumerate(partition(ids, columns)):
        for suffix, got in column.items():
            if not torch.equal(got.view(torch.uint8), read(folder / f"{n}.{suffix}.want")):
                sys.exit(f"torch-sort: the result differs from {n}.{suffix}.want")

    times = []
    for _ in range(21):
        start = time.perf_counter()
        partition(ids, columns)
        times.append(time.perf_counter() - start)
    print(f"{statistics.median(times):.9f}")


if __name__ == "__main__":
    main()
