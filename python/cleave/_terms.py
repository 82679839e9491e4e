"""Schemes by value, and of several terms."""

import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from cleave._errors import SchemeError
from cleave._library import call_for_bytes
from cleave._schemes import Column, Scheme, check, listed, name_of, parse

Metadata: TypeAlias = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A part of an Iceberg table's metadata: JSON text, or what `json.loads` makes of that."""


class Value(Scheme):
    """Places a row by a column's own value. A result has only the values that its rows use: see its `tuples`.

    Args:
        truncate: rounds a number down to a multiple of this, or keeps so many code points or bytes, as Iceberg does.
    """

    _kind = "value"

    def __init__(self, key: Column, *, truncate: int | None = None) -> None:
        if truncate == 0:  # which to the library means none
            raise SchemeError("truncate is 0; for the whole value, give None")
        self._declare(key=name_of(key), truncate=operator.index(truncate or 0))


class Named(Scheme):
    """A term whose field has another name. That changes no label and no fingerprint."""

    _kind = "named"

    def __init__(self, name: str, term: Scheme) -> None:
        self._declare(name=name, term=_document_of(term))


class Composed(Scheme):
    """Places rows by several terms at once: two rows share a partition if they do under every term."""

    _kind = "composed"

    def __init__(self, terms: Iterable[Scheme]) -> None:
        self._declare(terms=[_document_of(term) for term in listed(terms)])

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads terms as people type them, such as "day(created), bucket(16, user_id), country"."""
        return cls._of(call_for_bytes("cleave_parse_terms", _c_string(text)).decode())

    @classmethod
    def from_iceberg(cls, spec: Metadata, schema: Metadata) -> Self:
        """Reads an Iceberg partition spec, given the table's schema."""
        texts = (given if isinstance(given, str) else json.dumps(given) for given in (spec, schema))
        return cls._of(call_for_bytes("cleave_parse_iceberg", *map(_c_string, texts)).decode())


def _document_of(term: Scheme) -> Any:
    check(term)
    return parse(term.to_json())


def _c_string(text: str) -> bytes:
    if "\0" in text:  # at which C would cut it short
        raise SchemeError(f"{text[:80]!r} has a null character")
    return text.encode()
