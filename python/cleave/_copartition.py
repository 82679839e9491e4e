"""Partitions the sides of a join alike."""

import importlib.util
from collections.abc import Iterable, Sequence
from typing import Any

from cleave._arrow import ArrowData, is_on_device
from cleave._errors import SchemeError, UnsupportedTypeError
from cleave._hot import Join, Spread, schemes_for
from cleave._partition import Backend, Parts, partition
from cleave._schemes import Column, Scheme, check_joins, listed, name_of


def copartition(
    tables: Sequence[ArrowData],
    scheme: Scheme,
    *,
    keys: Sequence[Column | Iterable[Column]] | None = None,
    how: Join | None = None,
    backend: Backend = "auto",
    threads: int = 0,
    device: int = 0,
) -> list[Parts]:
    """Splits each table so that equal keys are in the same partition of them all, even where their types differ.

    Keys are placed as one type, and the results keep the tables' own. A `Range` with no boundaries is sampled from all
    the tables. The other arguments are those of `partition`.

    Args:
        keys: for each table, its names for `scheme.columns`.
        how: with a `Spread`, the kind of join. The first of two tables is spread, and the second goes by the
            counterpart. `Spread(hash)` is sampled from the first, and gives way to the hash if it does not pay.
    """
    if not isinstance(tables, list | tuple):
        raise TypeError(f"the tables must be in a list, not a {type(tables).__name__}")
    if not isinstance(scheme, Spread):
        check_joins(scheme)
        if how is not None:
            raise SchemeError("how= goes only with a Spread; this scheme serves every kind of join")
    elif how is None or len(tables) != 2:
        raise SchemeError("a Spread serves a join of two tables, whose kind must be given as how=")
    each = [scheme.columns] * len(tables) if keys is None else [list(map(name_of, listed(k))) for k in listed(keys)]
    if len(each) != len(tables) or any(len(own) != len(scheme.columns) for own in each):
        raise SchemeError(f"keys must give each of the {len(tables)} tables a name for each of {scheme.columns}")
    names = [dict(zip(scheme.columns, own, strict=True)) for own in each]
    options: dict[str, Any] = {"backend": backend, "threads": threads, "device": device}
    has_pyarrow = importlib.util.find_spec("pyarrow") is not None
    if tables and has_pyarrow and not any(map(is_on_device, tables)):
        from cleave._alike import partition_alike

        return partition_alike(tables, scheme, names, how, options)

    schemes = schemes_for(scheme, len(tables), how)
    results = [partition(t, s._renamed(own), **options) for t, s, own in zip(tables, schemes, names, strict=True)]
    if results[0].complements(results[1]) if how else len({parts.fingerprint for parts in results}) <= 1:
        return results
    if not has_pyarrow:
        raise UnsupportedTypeError("the keys differ in type: convert them to one, or install pyarrow, which does that")
    from cleave._alike import key_types

    raise UnsupportedTypeError(
        f"the keys are {' and '.join(map(key_types, results, each))}, which this scheme places differently, and "
        "cleave converts no keys beside data on a GPU; convert them to one type first"
    )
