"""Checks at import that Dask's internals are those that this package builds on, whatever its release."""

import importlib.util
import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd

TESTED = ["2026.7.1", "2026.8.0"]

# Each name is followed by the arguments with which we call it, or with which Dask calls our override. One that is
# passed by its name ends in "=". A class has a list of members, which includes those of its instances.
_EXPR, _CORE = "dask.dataframe.dask_expr._expr", "distributed.shuffle._core"
OF_DASK = {
    "dask._collections:new_collection(expr)": [],
    "dask._task_spec:List(a, b)": [],
    "dask._task_spec:Task(key, func, a, b)": ["key", "ref(self)"],
    "dask._task_spec:TaskRef(key)": [],
    f"{_EXPR}:Blockwise": ["operation"],
    f"{_EXPR}:Expr": [
        "__dask_keys__(self)",
        "_defaults",
        "_divisions(self)",
        "_layer(self)",
        "_lower(self)",
        "_meta",
        "_name",
        "_parameters",
        "_simplify_up(self, parent, dependents)",
        "_task(self, key, index)",
        "operand(self, key)",
        "operands",
    ],
    f"{_EXPR}:Index": [],
    f"{_EXPR}:Projection": [],
    f"{_EXPR}:determine_column_projection(expr, parent, dependents, additional_columns=)": [],
    "dask.dataframe.dask_expr._shuffle:Shuffle": [],
    "dask.dataframe.dispatch:meta_nonempty(x)": [],
    "dask.dataframe.shuffle:ensure_cleanup_on_exception(p)": [],
    "dask.dataframe.shuffle:maybe_buffered_partd(encode_cls)": [],
    "dask.dataframe.utils:has_known_categories(x)": [],
    "dask.dataframe.utils:strip_unknown_categories(x)": [],
    "dask.utils:get_default_shuffle_method()": [],
}
OF_DISTRIBUTED = {
    f"{_CORE}:P2PBarrierTask(key, func, a, b, spec=)": [],
    f"{_CORE}:ShuffleId": [],
    f"{_CORE}:ShuffleRun(id=, run_id=, span_id=, local_address=, directory=, executor=, rpc=, digest_metric=, "
    "scheduler=, memory_limiter_disk=, memory_limiter_comms=, disk=, loop=)": [
        "_exception",
        "_get_assigned_worker(self, i)",
        "_get_output_partition(self, partition_id, key)",
        "_read_from_disk(self, id)",
        "_receive(self, data)",
        "_shard_partition(self, data, partition_id)",
        "_write_to_disk(self, data)",
        "close(self)",
        "deserialize(self, buffer)",
        "local_address",
        "raise_if_closed(self)",
        "read(self, path)",
        "receive(self, data)",
        "received",
        "send(self, address, shards)",
        "total_recvd",
    ],
    f"{_CORE}:ShuffleSpec(id, disk)": [
        "create_run_on_worker(self, run_id, span_id, worker_for, plugin)",
        "output_partitions",
        "pick_worker(self, partition, workers)",
    ],
    f"{_CORE}:barrier_key(shuffle_id)": [],
    f"{_CORE}:p2p_barrier(id, a, b)": [],
    "distributed.shuffle._shuffle:shuffle_transfer(input, id, input_partition)": [],
    "distributed.shuffle._shuffle:shuffle_unpack(id, output_partition, barrier_run_id)": [],
    "distributed.shuffle._worker_plugin:ShuffleWorkerPlugin": [
        "_executor",
        "memory_limiter_comms",
        "memory_limiter_disk",
        "worker",
    ],
    "distributed.system:MEMORY_LIMIT": [],
    "distributed.system_monitor:SystemMonitor": ["get_process_memory(self)"],
    "distributed.worker:Worker": ["digest_metric", "local_directory", "memory_manager", "monitor", "rpc", "scheduler"],
    "distributed.worker_memory:WorkerMemoryManager": ["memory_limit"],
}

IDS = "_partitions"
"""The one column name whose values Dask's shuffle takes for partition numbers, and does not hash again."""


def check() -> None:
    used = OF_DASK | (OF_DISTRIBUTED if importlib.util.find_spec("distributed") else {})
    found = [line for use, members in used.items() for line in _differences(use, members)] or list(_try_ids())
    if found:
        release = dask.__version__  # type: ignore[attr-defined]
        raise ImportError(
            f"cleave.dask builds on internals of Dask, and those of Dask {release} differ:\n"
            + "".join(f"  {line}\n" for line in found)
            + f"It is tested with Dask {' and '.join(TESTED)}: install one of those, or a later cleave."
        )


def _differences(use: str, members: list[str]) -> Iterator[str]:
    path = use.partition("(")[0]
    name = path.replace(":", ".")
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        yield f"{name} is missing ({error})"
        return
    yield from _of_arguments(name, found, use)
    known = {member.partition("(")[0]: member for member in members}
    for member, call in known.items():
        if hasattr(found, member):
            yield from _of_arguments(f"{name}.{member}", getattr(found, member), call)
        elif member != call or not _is_of_instances(found, member):
            yield f"{name}.{member} is missing"
    for member, value in vars(found).items() if members else ():
        if getattr(value, "__isabstractmethod__", False) and member not in known:
            yield f"{name}.{member} is new, and must be overridden"


def _of_arguments(name: str, function: Any, call: str) -> Iterator[str]:
    """A parameter may have a new name, or be new and optional. It may not have moved."""
    if "(" not in call:
        return
    arguments = call.partition("(")[2].removesuffix(")").replace(",", " ").split()
    positional = [argument for argument in arguments if not argument.endswith("=")]
    named = [argument.removesuffix("=") for argument in arguments if argument.endswith("=")]
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*positional, **dict.fromkeys(named)).arguments
        fits = all(bound.get(argument) == argument for argument in positional if argument in signature.parameters)
    except TypeError:
        fits = False
    if not fits:
        yield f"{name} takes ({', '.join(signature.parameters)}), and not ({', '.join(positional + named)})"


def _is_of_instances(kind: type, attribute: str) -> bool:
    """Whether the class's own code uses the attribute."""
    methods = inspect.getmembers(kind, inspect.isfunction)
    return any(attribute in inspect.unwrap(method).__code__.co_names for _, method in methods)


def _try_ids() -> Iterator[str]:
    """No signature shows this, and rows would be misplaced in silence."""
    from dask.dataframe.dask_expr._shuffle import Shuffle

    ids = list(range(8))
    try:
        frame = dd.from_pandas(pd.DataFrame({IDS: ids[::-1]}), 2)
        shuffled = Shuffle(frame.expr, IDS, len(ids), False, "tasks").lower_completely()
        partitions = dask.core.get(shuffled.__dask_graph__(), shuffled.__dask_keys__())
        if [partition[IDS].tolist() for partition in partitions] != [[i] for i in ids]:
            yield f"its shuffle does not take the column {IDS!r} for partition numbers"
    except Exception as error:
        yield f"its shuffle fails on the column {IDS!r} ({error!r})"
