"""A pandas frame as a stage's rows. pandas has no schema: the Arrow types of a slice depend on the values in it."""

import contextlib

import pyarrow as pa
from pyarrow import types

# A checked cast between two types that pass one of these tests changes no value.
_FAMILIES = [
    lambda t: types.is_integer(t) or types.is_float64(t),
    lambda t: types.is_string(t) or types.is_large_string(t) or types.is_string_view(t),
    lambda t: types.is_binary(t) or types.is_large_binary(t) or types.is_binary_view(t),
    types.is_decimal,
    types.is_duration,
]


def fitted(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Gives columns the fields of a schema where that loses nothing. It leaves the others for the stage to refuse."""
    for i, (own, field) in enumerate(zip(table.schema, schema, strict=False)):
        column = table.column(i)
        if own.equals(field, check_metadata=True) or own.name != field.name:
            continue
        if column.null_count and not field.nullable:
            continue
        if column.null_count == len(column):
            table = table.set_column(i, field, [pa.nulls(len(column), field.type)])
        elif _is_akin(own.type, field.type):
            with contextlib.suppress(pa.ArrowInvalid):  # a value does not fit
                table = table.set_column(i, field, column.cast(field.type))
    return table


def _is_akin(own: pa.DataType, wanted: pa.DataType) -> bool:
    """Whether a cast would keep every value or fail, and not round one or read a text as a number."""
    if own == wanted or types.is_null(own):
        return True
    if types.is_timestamp(own) and types.is_timestamp(wanted):
        return bool(own.tz == wanted.tz)
    if types.is_dictionary(own) and types.is_dictionary(wanted):
        return own.ordered == wanted.ordered and _is_akin(own.value_type, wanted.value_type)
    if types.is_list(own) and (types.is_list(wanted) or types.is_large_list(wanted)):
        return _is_akin(own.value_type, wanted.value_type)
    if types.is_struct(own) and types.is_struct(wanted):
        return all(f.name in wanted.names and _is_akin(f.type, wanted.field(f.name).type) for f in own)
    return any(is_member(own) and is_member(wanted) for is_member in _FAMILIES)
