"""The two schemes of a join that has hot keys."""

import json
from collections.abc import Iterable
from ctypes import c_char_p
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cleave._errors import SchemeError
from cleave._library import array_of, call_for_bytes
from cleave._schemes import Column, Hash, Scheme, listed, name_of

Join: TypeAlias = Literal["inner", "left", "semi", "anti"]


@dataclass(frozen=True)
class Forecast:
    """What to expect of a `Spread`. A skew is the rows of the largest partition over the mean."""

    plain_skew: float
    spread_skew: float
    pays: bool
    """Whether spreading shrinks the largest partition enough. If not, use the hash alone."""


class _WithHotKeys(Scheme):
    @property
    def hash(self) -> Hash:
        """The scheme that places every other key."""
        return Hash._of(json.dumps({"version": 1, "kind": Hash._kind, **self._document["hash"]}))

    @property
    def partitions(self) -> int:
        return self.hash.partitions

    @property
    def hot(self) -> list[tuple[str, list[int]]]:
        """Each hot key, spelt for people, with its partitions."""
        return [(key.get("key", ""), list(key["partitions"])) for key in self._document.get("hot", [])]


class Replicate(_WithHotKeys):
    """Sends each row of a hot key to all of that key's partitions. `Spread.counterpart` gives one."""

    _kind = "replicate"


class Spread(_WithHotKeys):
    """A hash that deals each hot key's rows out among several partitions, for the skewed side of a join.

    `Sample.to_spread` gives one. `Spread(hash)` leaves the hot keys to be sampled, which `copartition` does.
    """

    _kind = "spread"

    def __init__(self, plain: Hash, /) -> None:
        if not isinstance(plain, Hash):
            raise TypeError(f"only a Hash can be spread, not a {type(plain).__name__}")
        self._declare(hash={k: v for k, v in plain._document.items() if k not in ("version", "kind")}, unsampled=True)

    @property
    def is_sampled(self) -> bool:
        return "unsampled" not in self._document

    def counterpart(self, how: Join, keys: Column | Iterable[Column] | None = None) -> Replicate:
        """Returns the scheme for the right side of a join whose left side is spread, given its keys if they differ.

        Replication would make any other kind of join wrong, so that is a `SchemeError`.
        """
        names = array_of(c_char_p, [] if keys is None else [name_of(key).encode() for key in listed(keys)])
        return Replicate._of(
            call_for_bytes("cleave_counterpart", self.to_json().encode(), how.encode(), *names).decode()
        )

    def to_json(self) -> str:
        if not self.is_sampled:
            raise SchemeError("the spread has no hot keys yet: use Sample.of(data, hash).to_spread()")
        return super().to_json()


def schemes_for(scheme: Scheme, tables: int, how: Join | None) -> list[Scheme]:
    """Returns the scheme of each side of a join."""
    return [scheme, scheme.counterpart(how)] if isinstance(scheme, Spread) and how else [scheme] * tables
