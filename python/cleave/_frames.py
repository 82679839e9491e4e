"""The frames of pandas and Polars as input. Neither is imported here: whoever has a frame has done that."""

import sys
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cleave._cudf import is_a
from cleave._errors import SchemeError, UnsupportedTypeError
from cleave._schemes import name_of

if TYPE_CHECKING:
    import pyarrow

_MISTAKES = {
    ("polars", "LazyFrame"): "call collect() on it",
    ("pandas", "Series"): "call to_frame() on it",
    ("cudf", "Series"): "call to_frame() on it",
    ("polars", "Series"): "call to_frame() on it",
    ("dask.dataframe", "DataFrame"): "give it to cleave.dask",
}


@dataclass(frozen=True)
class Level:
    """A level of a pandas index, where a column's label could stand."""

    position: int


def is_pandas(data: object) -> bool:
    """Whether this is a pandas frame. A subclass that has an export of its own does not count."""
    export = getattr(type(data), "__arrow_c_stream__", None)
    return is_a(data, "pandas", "DataFrame") and export is sys.modules["pandas"].DataFrame.__arrow_c_stream__


def is_frame(data: object) -> bool:
    return is_pandas(data) or is_a(data, "polars", "DataFrame")


def exportable(data: Any) -> Any:
    """Returns data that exports as a table with every value intact, or says what to do."""
    if is_pandas(data):
        return _table_of(data)
    if is_a(data, "polars", "DataFrame"):
        if sys.modules["polars"].Object in data.dtypes:  # which would be exported as their addresses
            name = data.columns[data.dtypes.index(sys.modules["polars"].Object)]
            raise _no_arrow_type(name, "it holds Python objects")
        return data
    if hasattr(data, "__arrow_c_device_array__") or hasattr(data, "__arrow_c_array__"):
        return data
    for (module, name), remedy in _MISTAKES.items():
        if is_a(data, module, name) and "struct" not in str(getattr(data, "dtype", "")).lower():
            raise UnsupportedTypeError(f"a {module} {name} is not a table of Arrow data: {remedy}")
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"a {type(data).__name__} is not Arrow data: it has no __arrow_c_stream__ or __arrow_c_array__")
    return data


def without_unnamed_index(data: Any) -> Any:
    """Drops the labels that picking rows from a pandas frame leaves, which would be exported as one more column."""
    return data.reset_index(drop=True) if is_pandas(data) and data.index.names == [None] else data


def without_positions(data: Any) -> Any:
    """Drops a frame's index if that is unnamed integers, which are a range in one slice and a column in the next."""
    has_index = is_pandas(data) or is_a(data, "cudf", "DataFrame")
    if has_index and list(data.index.names) == [None] and data.index.dtype.kind in "iu":
        return data.reset_index(drop=True)
    return data


def keys_of(frame: Any, names: Collection[str]) -> Any:
    """Returns a table with just these columns of a frame, so that the others need no conversion."""
    names = _holders(names, [name for name, _ in _sources(frame)] if is_pandas(frame) else frame.columns)
    if is_pandas(frame):
        keys = {name: array_of(values_of(frame, source)) for name, source in find(frame, names).items()}
        return key_table(frame, keys, names)
    polars = sys.modules["polars"]
    kept = names if names and set(names) <= set(frame.columns) else frame.columns
    nulls = polars.repeat(None, len(frame), eager=True)
    return polars.DataFrame({name: frame.get_column(name) if name in names else nulls for name in kept})


def _holders(names: Collection[str], columns: Collection[str]) -> set[str]:
    """Returns the names, with a path such as "address.country" replaced by the columns that may hold that field."""
    found = set()
    for name in names:
        parents = [] if name in columns else [column for column in columns if name.startswith(f"{column}.")]
        found.update(parents or [name])
    return found


def find(frame: Any, names: Collection[str]) -> dict[str, Hashable]:
    """Returns the column's label or the Level for each of the names that a pandas frame has."""
    found: dict[str, Hashable] = {}
    for name, source in _sources(frame):
        if name in found:
            raise SchemeError(f"the key {name!r} is ambiguous: the frame has two columns of that name")
        if name in names:
            found[name] = source
    return found


def _sources(frame: Any) -> list[tuple[str, Hashable]]:
    """Returns the columns and the levels, under the names that they have in Arrow."""
    sources: list[tuple[str, Hashable]] = [(name_of(label), label) for label in frame.columns]
    for i, label in enumerate(frame.index.names):
        is_free = label is not None and all(name != name_of(label) for name, _ in sources)
        sources.append((name_of(label) if is_free else f"__index_level_{i}__", Level(i)))
    return sources


def values_of(frame: Any, source: Hashable) -> Any:
    return frame.index.get_level_values(source.position) if isinstance(source, Level) else frame[source]


def key_table(frame: Any, keys: Mapping[str, Any], wanted: Collection[str]) -> "pyarrow.Table":
    """Returns a pandas frame's keys after a column that only counts the rows.

    If one is missing, all the frame's names are there, for the library's error to list.
    """
    import pyarrow

    spare = ["(rows)"] if len(keys) == len(wanted) else [name for name, _ in _sources(frame) if name not in keys]
    return pyarrow.table([pyarrow.nulls(len(frame))] * len(spare) + [*keys.values()], names=[*spare, *keys])


def array_of(values: Any, converted: Any = None) -> Any:
    """Converts a pandas column or level, unless pyarrow already has. Every sort of missing value becomes null."""
    import pyarrow

    from cleave._objects import exact

    try:
        return exact(values, pyarrow.array(values, from_pandas=True) if converted is None else converted)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise _no_arrow_type(values.name, f"its dtype is {values.dtype}: {error}") from error


def _no_arrow_type(name: Hashable, cause: str) -> UnsupportedTypeError:
    return UnsupportedTypeError(
        f"column {name!r} has no Arrow type ({cause}); convert it or, unless it is a key, split the frame by the ids "
        "from cleave.route, which reads only the keys"
    )


def _table_of(frame: Any) -> "pyarrow.Table":
    """Converts a pandas frame as its own export would, but changes no value, and takes columns that share a label."""
    import pyarrow

    from cleave._objects import may_be_forced

    names = [name_of(label) for label in frame.columns]  # the labels 0 and "0" get one name
    repeats = frame.columns.duplicated() | sys.modules["pandas"].Index(names).duplicated()
    firsts = frame.loc[:, ~repeats] if repeats.any() else frame
    try:
        table = pyarrow.Table.from_pandas(firsts)
    except (TypeError, ValueError, OverflowError, NotImplementedError):
        for _, source in _sources(firsts):  # to name the one at fault
            array_of(values_of(firsts, source))
        raise
    doubtful = [i for i, t in enumerate(table.schema.types) if may_be_forced(t)]
    sources = _sources(firsts) if doubtful else []
    for i in doubtful:
        array = array_of(values_of(firsts, sources[i][1]), table[i])
        if array.type != table[i].type:
            table = table.set_column(i, table.field(i).with_type(array.type), array)
    for i in repeats.nonzero()[0].tolist():
        label, column = frame.columns[i], frame.iloc[:, i]
        # pandas finds a column's dtype by its name, and would turn numbers into the strings beside them.
        first = frame.iloc[:, names.index(names[i])].dtype
        if first != column.dtype and not (_is_native(first) and _is_native(column.dtype)):
            raise UnsupportedTypeError(
                f"the columns {label!r} are {first} and {column.dtype}, which pandas would read back as one dtype; "
                "rename one, or split the frame by the ids from cleave.route"
            )
        table = table.add_column(i, names[i], [array_of(column)])
    return table


def _is_native(dtype: Any) -> bool:
    return is_a(dtype, "numpy", "dtype") and dtype.kind != "O"
