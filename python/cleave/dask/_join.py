"""The merge of one pair of partitions.

What pandas makes of keys whose dtypes differ depends on their values, and on whether there are any. So each pair is
steered to a result that goes with the others'.
"""

import functools
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from dask.dataframe.dispatch import meta_nonempty
from dask.dataframe.utils import has_known_categories

from cleave import UnsupportedTypeError
from cleave._frames import Level, values_of
from cleave.dask._frames import conformed
from cleave.dask._matches import KEEPS, joined_plainly

_REPEATS_ONLY_ON = ("m:1", "many_to_one"), ("1:m", "one_to_many")  # by side, as pandas' validate says it


class Join:
    """Takes two empty frames, the sources of each pair of keys, and the arguments of `pandas.merge`."""

    def __init__(
        self,
        left: pd.DataFrame,
        right: pd.DataFrame,
        pairs: Sequence[tuple[Hashable, Hashable]],
        options: Mapping[str, Any],
    ) -> None:
        self._pairs, self._options, self._columns = pairs, options, (left.columns, right.columns)
        self.reads_index = any(isinstance(source, Level) for pair in pairs for source in pair)
        keys = [(values_of(left, a), values_of(right, b)) for a, b in pairs]
        # By name, the left keys that pandas may give another dtype, or fill from the right.
        self._mixed = {a.name: a.dtype for a, b in keys if not _agree(a, b)}
        self.meta = self._merged(*self._with_keys(_made_up(left), _made_up(right), _sortable), None).iloc[:0]
        if options["how"] in ("right", "right_anti", "outer"):
            for a, b in keys:
                if a.name == b.name and a.name in self.meta.columns and {a.dtype.kind, b.dtype.kind} <= set("iuf"):
                    self.meta[a.name] = self.meta[a.name].astype(pd.concat([pd.Series(a), pd.Series(b)]).dtype)
        labels = [label for pair in pairs for label in pair]
        self._is_plain = (
            options["how"] in KEEPS
            and not (options["indicator"] or options["validate"] or self._mixed)
            and all(isinstance(label, str) for label in labels)  # pandas fills keys of other labels by other rules
            and len(self.meta.columns) == len(left.columns) + len(right.columns) - sum(a == b for a, b in pairs)
        )

    def of(self, left: pd.DataFrame, right: pd.DataFrame) -> "Join":
        """Returns the same join of frames that have fewer columns."""
        return Join(left, right, self._pairs, self._options)

    def needs(self, label: Hashable, wanted: Collection[Hashable]) -> bool:
        """Whether a column of either frame bears on those of the result. The other frame's decides on its suffix."""
        is_key = any(label in pair for pair in self._pairs)
        return is_key or label in wanted or any(f"{label}{end}" in wanted for end in self._options["suffixes"])

    def may_divide(self, side: int) -> bool:
        """Whether the rows of one key may lie apart on that side, each beside a copy of the other side's."""
        name = ("left", "right")[side]
        may_repeat = self._options["validate"] in (None, "m:m", "many_to_many", *_REPEATS_ONLY_ON[side])
        return may_repeat and self._options["how"] in ("inner", name, f"{name}_anti")

    def __call__(self, left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
        left, right = map(conformed, (left, right), self._columns)
        if self._is_plain and (plain := joined_plainly(left, right, self._pairs, self._options["how"])) is not None:
            return plain.set_axis(self.meta.columns, axis="columns")
        for a, b in self._pairs:
            _check_exact(values_of(left, a), values_of(right, b))
            left, right = _with_one_zero(left, a), _with_one_zero(right, b)
        merged = self._merged(left, right, self._options["validate"])
        if self._options["left_index"] != self._options["right_index"]:
            # The side that is joined by columns labels the result. If it has no rows, pandas takes the other's labels.
            labelling = right if self._options["left_index"] else left
            if len(labelling) == 0:
                merged.index = _missing(labelling.index, len(merged))
        return merged

    def _merged(self, left: pd.DataFrame, right: pd.DataFrame, validate: str | None) -> pd.DataFrame:
        merge = functools.partial(pd.merge, **{**self._options, "validate": validate})
        try:
            merged = merge(left, right)
        except (TypeError, ValueError):  # as for numbers against objects, of which this partition has only None
            merged = merge(*self._with_keys(left, right, lambda values: values.astype(object)))
        for name, dtype in self._mixed.items():
            levels = [Level(i) for i, own in enumerate(merged.index.names) if own == name]
            labels = [label for label in (name, f"{name}{self._options['suffixes'][0]}") if label in merged.columns]
            merged = _changed(merged, labels[:1] or levels, functools.partial(_settled, dtype))
        return merged

    def _with_keys(self, left: pd.DataFrame, right: pd.DataFrame, change: Callable[[Any], Any]) -> tuple[Any, Any]:
        return _changed(left, [a for a, _ in self._pairs], change), _changed(right, [b for _, b in self._pairs], change)


def _agree(left: Any, right: Any) -> bool:
    return bool(left.dtype == right.dtype and (left.dtype != "category" or has_known_categories(left)))


def _missing(empty: pd.Index, count: int) -> pd.Index:
    """Returns the labels that pandas gives to rows that have none in an index of this dtype."""
    if count == 0:
        return empty
    return pd.Index(pd.api.extensions.take(empty.to_flat_index().array, [-1] * count, allow_fill=True))


def _made_up(empty: pd.DataFrame) -> pd.DataFrame:
    try:
        return meta_nonempty(empty)
    except TypeError:  # Dask makes up no intervals
        return empty


def _sortable(made_up: Any) -> Any:
    """The objects that Dask makes up have no order, which an outer join needs."""
    return made_up.where([False] * len(made_up), None) if made_up.dtype == object else made_up


def _settled(left_dtype: Any, values: Any) -> Any:
    """Returns a result's key with no categories, and in the left frame's time zone."""
    if values.dtype == "category":
        categories = values.dtype.categories.dtype
        values = values.astype(object if values.hasnans and categories.kind in "iub" else categories)
    if isinstance(values.dtype, pd.DatetimeTZDtype) and isinstance(left_dtype, pd.DatetimeTZDtype):
        return values.astype(pd.DatetimeTZDtype(values.dtype.unit, left_dtype.tz))
    return values


def _changed(frame: pd.DataFrame, sources: Iterable[Hashable], change: Callable[[Any], Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for source in sources:
        values = change(values_of(frame, source))
        if isinstance(source, Level):
            levels = [
                values if i == source.position else values_of(frame, Level(i)) for i in range(frame.index.nlevels)
            ]
            frame.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else values
        else:
            frame[source] = values
    return frame


def _with_one_zero(frame: pd.DataFrame, key: Hashable) -> pd.DataFrame:
    """Turns -0.0 into 0.0 in a key of Arrow's floats. Whether pandas matches those depends on the other rows."""
    dtype = values_of(frame, key).dtype
    if not isinstance(dtype, pd.ArrowDtype) or dtype.kind != "f":
        return frame
    return _changed(frame, [key], lambda values: values.where((values.array != 0).to_numpy(bool, na_value=True), 0.0))


def _check_exact(left: Any, right: Any) -> None:
    """pandas compares uint64 with int64 as floats, unless they are sorted, and so joins keys that differ."""
    kinds = {(keys.dtype.kind, keys.dtype.itemsize) for keys in (left, right) if keys.dtype.kind in "iu"}
    if kinds != {("i", 8), ("u", 8)}:
        return
    ours, theirs = ({k for k in keys.dropna().tolist() if k >= 2**53} for keys in (left, right))
    in_both = set(map(float, ours)) & set(map(float, theirs))
    if sum(float(k) in in_both for k in ours | theirs) > len(in_both):
        raise UnsupportedTypeError(
            f"the key {left.name!r} is {left.dtype} and {right.dtype}, with values beyond 2**53 that pandas would "
            "take for each other; convert it to one type first"
        )
