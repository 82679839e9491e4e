"""What the commands `cleave split` and `cleave verify` do."""

import ctypes
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from cleave._library import OwnedBytes, SplitJob, array_of, call_patiently, options_of, path_of, unsigned
from cleave._partition import Backend
from cleave._ranges import Range, key_arguments, warn_of_skew
from cleave._schemes import Scheme

AnyPath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class SplitFile:
    """A file of one partition."""

    name: str
    partition: int | None
    """Its label; None for the partition of null keys."""
    rows: int
    bytes: int
    xxh64: str


@dataclass(frozen=True)
class Split:
    """What `split` has written."""

    out: Path
    format: str
    compression: str
    rows: int
    bytes: int
    seconds: float
    rows_per_second: float
    backend: str
    device: str
    partitions: int
    skew: float
    """The rows of the largest partition over the mean of all."""
    files: list[SplitFile] = field(repr=False)
    conversions: list[str]
    """A note for each key that was placed as an earlier split's type, and not as its own."""


@dataclass(frozen=True)
class Problem:
    """A way in which a split differs from its manifest."""

    file: str
    cause: str


@dataclass(frozen=True)
class Verdict:
    """What `verify` has found. It is true if the split is sound."""

    rows: int
    files: int
    problems: list[Problem]
    omitted_keys: list[str] = field(default_factory=list)
    """The keys that the split lacks, for want of which the partitions of its rows were not checked."""

    def __bool__(self) -> bool:
        return not self.problems


def split(
    inputs: AnyPath | Iterable[AnyPath],
    scheme: Scheme | AnyPath,
    out: AnyPath,
    *,
    overwrite: bool = False,
    format: Literal["parquet", "arrow"] | None = None,  # noqa: A002
    compression: Literal["snappy", "zstd", "gzip", "brotli", "lz4", "none"] | None = None,
    columns: str | Iterable[str] | None = None,
    max_file_size: int = 0,
    layout: Literal["folders", "flat"] | None = None,
    max_folders: int = 100_000,
    memory: int = 2**30,
    seed: int = 0,
    backend: Backend = "auto",
    threads: int = 0,
    device: int = 0,
) -> Split:
    """Writes a folder with a file for each partition of some Parquet or Arrow files. It appears whole or not at all.

    Args:
        inputs: files, folders or pipes.
        scheme: a scheme, or the path of a scheme file or of an earlier split, whose placing is followed. A `Range` with
            no boundaries is sampled from the inputs with `seed`, and may give a `SkewWarning`.
        overwrite: also accepts an `out` that holds an earlier split.
        format: by default that of the first input.
        columns: the only ones to keep, in their new order.
        max_file_size: unless it is 0, the bytes past which a partition goes on in another file.
        layout: by default folders such as `country=DE` for a scheme that goes by value or is a list of Iceberg's terms.
        max_folders: more are an error.
        memory: the most bytes that the split uses; at least 64 MiB.
    """
    paths = [path_of(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    job = SplitJob(*array_of(ctypes.c_char_p, paths), path_of(out), overwrite=overwrite)
    job.format, job.compression = (format or "").encode(), (compression or "").encode()
    job.memory, job.seed = unsigned("memory", memory, 48), unsigned("seed", seed, 64)
    if columns is not None:
        names = [name.encode() for name in ([columns] if isinstance(columns, str) else columns)]
        if not names:
            raise ValueError("columns is empty; name at least one, or give None for all")
        job.columns, job.column_count = array_of(ctypes.c_char_p, names)
    job.max_file_size = unsigned("max_file_size", max_file_size, 63)
    job.layout, job.max_folders = (layout or "").encode(), unsigned("max_folders", max_folders, 63)
    if isinstance(scheme, Range) and not scheme.has_boundaries:
        keys, job.key_count = key_arguments(scheme.keys)
        job.keys, job.partitions = ctypes.addressof(keys), unsigned("partitions", scheme.partitions, 63)
    elif seed:
        raise ValueError("a seed goes only with a Range that is to be sampled")
    elif isinstance(scheme, Scheme):
        job.scheme_json = scheme.to_json().encode()
    else:
        job.scheme_path = path_of(scheme)
    summary = _report_of("cleave_split", job, options_of(backend, threads, device))
    warn_of_skew(summary.pop("heavy_keys"), stacklevel=2)
    return Split(**summary | {"out": Path(out), "files": [SplitFile(**file) for file in summary["files"]]})


def verify(folder: AnyPath, *, backend: Backend = "auto", threads: int = 0, device: int = 0) -> Verdict:
    """Checks a split against its manifest, the partition of every row included. It raises only if it cannot tell."""
    verdict = _report_of("cleave_verify", path_of(folder), options_of(backend, threads, device))
    return Verdict(**verdict | {"problems": [Problem(**problem) for problem in verdict["problems"]]})


def _report_of(function: str, *arguments: object) -> Any:
    call_patiently(function, *arguments, report := OwnedBytes())
    return json.loads(report.read())
