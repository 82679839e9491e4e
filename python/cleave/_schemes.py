"""Schemes. Each is its JSON document, which the library validates when the scheme is first used."""

import functools
import json
import operator
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Literal, Self, TypeAlias

from cleave._errors import SchemeError
from cleave._library import Owned, call

Column: TypeAlias = Hashable
"""A column's name or pandas label. A number stands for its digits, which is what a column with no name goes by."""

System: TypeAlias = Literal["cudf", "cudf-legacy", "spark", "iceberg", "kafka", "picodata", "risingwave", "mongreldb"]


def name_of(column: Column) -> str:
    """Returns the name in Arrow of a column with this label."""
    if isinstance(column, tuple):
        return str(tuple(map(name_of, column)))
    if not isinstance(column, Hashable):
        raise TypeError(f"a key must be a column's name, not a {type(column).__name__}")
    return column.decode() if isinstance(column, bytes) else str(column)


def listed(keys: Any) -> list[Any]:
    """Takes one key or several. A set is refused: the order of the keys decides where rows go."""
    if isinstance(keys, set | frozenset):
        raise TypeError("the keys must be in order: give a list, not a set")
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str | bytes) else [keys]


class Scheme:
    """A rule that gives each row a partition. Schemes are immutable, compare by value, and pickle."""

    _kind: ClassVar[str]
    _classes: ClassVar[dict[str, type["Scheme"]]] = {}  # by kind
    _json: str

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):
            Scheme._classes[cls._kind] = cls

    @staticmethod
    def from_json(text: str) -> "Scheme":
        """Validates and returns any scheme that the Go library or the `cleave scheme` command has written."""
        call("cleave_open", text.encode(), None, Owned(b"cleave_partitioner"))
        text = text.removeprefix("\ufeff")
        return Scheme._classes.get(json.loads(text).get("kind"), Scheme)._of(text)

    def to_json(self) -> str:
        return self._json

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the scheme may read."""
        return list(dict.fromkeys(name for term in _terms(self._document) for name in _columns_of(term)))

    @property
    def _by_position(self) -> bool:
        """Whether a row's partition depends on how many rows came before it."""
        return any(term["kind"] in (RoundRobin._kind, "spread") for term in _terms(self._document))

    def _renamed(self, names: Mapping[str, str]) -> Self:
        """Returns the same rule for columns of other names."""
        document = parse(self.to_json())
        for term in _terms(document):
            _rename(term, names)
        return self._of(json.dumps(document))

    @classmethod
    def _of(cls, text: str) -> Self:
        scheme = cls.__new__(cls)
        scheme._json = text
        return scheme

    def _declare(self, **fields: object) -> None:
        self._json = json.dumps({"version": 1, "kind": self._kind, **fields})

    @functools.cached_property
    def _document(self) -> Any:
        return parse(self._json)

    def _stated(self) -> dict[str, Any]:
        return _stated_in(self._document)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return type(self)._of, (self._json,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheme) and self._stated() == other._stated()

    def __hash__(self) -> int:
        return hash(json.dumps(self._stated(), sort_keys=True))

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in self._stated().items() if k not in ("kind", "boundaries", "hot"))
        return f"<cleave.{type(self).__name__}: {', '.join(shown)}>"


def parse(text: str) -> Any:
    """Reads a document as the library does, for which a null field is a missing one. Fractions keep their digits."""
    return json.loads(text, parse_float=str, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None})


def _stated_in(document: Any) -> dict[str, Any]:
    """Returns the fields that are not zero or empty, which is what one that is left out stands for."""
    stated = {name: value for name, value in document.items() if value and name != "version"}
    if "term" in stated:
        stated["term"] = _stated_in(stated["term"])
    if "terms" in stated:
        stated["terms"] = list(map(_stated_in, stated["terms"]))
    return stated


def _terms(document: Any) -> list[Any]:
    """Returns the documents that read keys: those within a mapped, composed or named scheme, or else its own."""
    inner = document.get("scheme", document)
    return [term.get("term", term) for term in inner.get("terms", [inner])]


def _columns_of(term: Any) -> list[str]:
    term = term.get("hash", term)
    if "key" in term:
        return [term["key"]] if term["key"] or term["kind"] != "void" else []
    keys = [key if isinstance(key, str) else key["column"] for key in term.get("keys", [])]
    return [*keys, *term.get("columns", {}).values(), *term.get("spread", [])]


def _rename(term: Any, names: Mapping[str, str]) -> None:
    term = term.get("hash", term)
    for field in {"keys", "spread"} & term.keys():
        term[field] = [names[k] if isinstance(k, str) else k | {"column": names[k["column"]]} for k in term[field]]
    if "columns" in term:
        term["columns"] = {number: names[name] for number, name in term["columns"].items()}
    for options, field in [(term, "precisions"), (term.get("picodata", {}), "offset_minutes")]:
        if field in options:
            options[field] = {names.get(name, name): value for name, value in options[field].items()}


def _has_fixed_count(term: Any) -> bool:
    by_time = "TimeRange" in term.get("partitioning", {}) and "tablets" not in term
    return term["kind"] in ("hash", "range", "mongreldb") and not by_time


def check(scheme: object) -> None:
    if not isinstance(scheme, Scheme):
        raise TypeError(f"the scheme must be a cleave.Scheme, such as Hash or Range, not a {type(scheme).__name__}")


def check_joins(scheme: Scheme) -> None:
    """Refuses a scheme under which partition i of one table need not go with partition i of another."""
    check(scheme)
    if any("hash" in term for term in _terms(scheme._document)):
        raise SchemeError(
            "a scheme with hot keys serves only one side of a join: give copartition the Spread and the kind of join, "
            "or use its hash for every side"
        )
    if scheme._by_position:
        raise SchemeError("round-robin has no keys: alone or as a term, it brings no equal keys together")
    if not all(map(_has_fixed_count, _terms(scheme._document))):
        raise SchemeError("each table would have its own time slots or values; join by a Hash or a Range")


class Hash(Scheme):
    """Places a row by the hash of its key columns.

    Args:
        like: puts each row where that system does. "iceberg" and "kafka" add a last partition for null keys.
        seed: for the default hash and cuDF's.
        precisions: for Spark, a decimal key's declared precision, where the Arrow type has lost it.
        serial: for RisingWave, that the one key is a row id.
        picodata: for Picodata, "legacy_doubles", "binary_decimals" and "offset_minutes".
    """

    _kind = "hash"

    def __init__(
        self,
        keys: Column | Iterable[Column],
        partitions: int,
        *,
        like: System | None = None,
        seed: int = 0,
        precisions: Mapping[str, int] | None = None,
        serial: bool = False,
        picodata: Mapping[str, object] | None = None,
    ) -> None:
        options = {
            "like": like,
            "precisions": dict(precisions or {}),
            "serial": serial,
            "picodata": dict(picodata or {}),
        }
        self._declare(
            keys=[name_of(key) for key in listed(keys)],
            partitions=operator.index(partitions),
            seed=operator.index(seed),
            **{name: value for name, value in options.items() if value},
        )

    @property
    def keys(self) -> list[str]:
        return list(self._document["keys"])

    @property
    def partitions(self) -> int:
        """The number that was asked for, without a partition for nulls."""
        return int(self._document["partitions"])


class RoundRobin(Scheme):
    """Deals rows out in turn: row i goes to partition `(first_row + i) % partitions`."""

    _kind = "round-robin"

    def __init__(self, partitions: int) -> None:
        self._declare(partitions=operator.index(partitions))

    @property
    def partitions(self) -> int:
        return int(self._document["partitions"])


class Time(Scheme):
    """Places a row as Iceberg's time transforms do. A result has only the slots that its rows use: see its `tuples`."""

    _kind = "time"

    def __init__(self, key: Column, period: Literal["year", "month", "day", "hour"]) -> None:
        self._declare(key=name_of(key), period=period)
