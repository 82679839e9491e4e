"""Partitions tables on the host by keys that pyarrow has brought to one type."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from cleave._arrow import ArrowData
from cleave._errors import SchemeError, UnsupportedTypeError
from cleave._frames import exportable
from cleave._hot import Join, Spread, schemes_for
from cleave._key_types import canonical, common_type, converted, naming_types, nans_as_nulls
from cleave._partition import Parts, partition, partition_by, route
from cleave._ranges import Range, Sample, range_of
from cleave._schemes import Hash, RoundRobin, Scheme


def partition_alike(
    given: Sequence[ArrowData],
    scheme: Scheme,
    names: Sequence[Mapping[str, str]],
    how: Join | None,
    options: Mapping[str, Any],
) -> list[Parts]:
    """Each of `names` has one table's name for each of the scheme's columns."""
    spread = scheme if isinstance(scheme, Spread) else None
    if spread is not None:  # its hash decides which keys are alike
        scheme = spread.hash
    distinct = {id(data): data for data in given}  # a stream that is joined to itself can be read only once
    read = {identity: pa.table(exportable(data)) for identity, data in distinct.items()}
    tables = [_table_with(read[id(data)], own.values()) for data, own in zip(given, names, strict=True)]
    sides = [
        pa.table({key: table.column(_position(table.schema, name)) for key, name in own.items()})
        for table, own in zip(tables, names, strict=True)
    ]
    common = pa.schema([(key, _type_of(key, [side[key] for side in sides])) for key in scheme.columns])

    def convert(side: pa.Table) -> pa.Table:
        return pa.table({key.name: converted(key.name, side[key.name], key.type) for key in common})

    if isinstance(scheme, Range) and not scheme.has_boundaries:
        scheme = range_of(Sample.of(convert(side), scheme.keys, scheme.partitions) for side in sides)
    with naming_types([side.schema.types for side in sides]):
        wanted = _fingerprint(common, scheme)
    # That equal keys meet is not enough: the results show their fingerprints, which must be equal too.
    sides = [side if _is_placed_as(wanted, side.schema, scheme) else convert(side) for side in sides]

    mark = ""
    for i, key in enumerate(common):
        if pa.types.is_floating(key.type):
            sides, moved = _with_equal_floats(sides, i, key, scheme, options)
            mark += moved
    if spread is not None:
        scheme = spread if spread.is_sampled else _spread_if_it_pays(sides[0], spread.hash, how)
    schemes = schemes_for(scheme, len(tables), how)
    return [partition_by(*each, mark=mark, **options) for each in zip(sides, tables, schemes, strict=True)]


def _spread_if_it_pays(keys: pa.Table, plain: Hash, how: Any) -> Scheme:
    spread, forecast = Sample.of(keys, plain).to_spread()
    spread.counterpart(how)  # so that whether a join is refused does not depend on the rows
    return spread if forecast.pays else plain


def _with_equal_floats(
    sides: list[pa.Table], i: int, key: pa.Field, scheme: Scheme, options: Mapping[str, Any]
) -> tuple[list[pa.Table], str]:
    """Makes column i's floats identical where pandas takes them for equal. Returns a mark too, if that moves rows."""
    mark = ""
    columns = [converted(key.name, side[i], key.type) for side in sides]
    if _have_nan_and_null(columns):
        columns = [nans_as_nulls(column) for column in columns]
        mark += f"-nan{i}"
    before = [side.set_column(i, key.name, column) for side, column in zip(sides, columns, strict=True)]
    after = [side.set_column(i, key.name, canonical(side[i])) for side in before]
    if _ids(before, scheme, options) != _ids(after, scheme, options):
        mark += f"-bits{i}"
    return after, mark


def key_types(parts: Parts, names: Iterable[str]) -> str:
    schema = pa.schema(parts)
    return ", ".join(str(schema[_position(schema, name)].type) for name in names)


def _table_with(table: pa.Table, names: Iterable[str]) -> pa.Table:
    if set(names) <= set(table.column_names) or not table.schema.pandas_metadata:
        return table
    return pa.table(partition(table, RoundRobin(1)))  # which makes a column of a RangeIndex


def _position(schema: pa.Schema, name: str) -> int:
    names = [own or str(i) for i, own in enumerate(schema.names)]
    if names.count(name) != 1:
        raise SchemeError(f"a table must have one key column {name!r}; its columns are {names}")
    return names.index(name)


def _type_of(key: str, columns: list[pa.ChunkedArray]) -> pa.DataType:
    try:
        return common_type(key, [column.type for column in columns])
    except UnsupportedTypeError:  # pandas gives a column that has no values whatever dtype it likes
        return common_type(key, [column.type for column in columns if column.null_count < len(column)])


def _fingerprint(schema: pa.Schema, scheme: Scheme) -> str:
    return route(pa.Table.from_batches([], schema), scheme).fingerprint


def _is_placed_as(fingerprint: str, schema: pa.Schema, scheme: Scheme) -> bool:
    try:
        return _fingerprint(schema, scheme) == fingerprint
    except UnsupportedTypeError:
        return False


def _ids(sides: list[pa.Table], scheme: Scheme, options: Mapping[str, Any]) -> list[pa.ChunkedArray]:
    return [pa.chunked_array(route(side, scheme, **options)) for side in sides]


def _have_nan_and_null(columns: list[pa.ChunkedArray]) -> bool:
    return any(c.null_count for c in columns) and any(nans_as_nulls(c).null_count > c.null_count for c in columns)
