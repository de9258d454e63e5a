"""A manifest's entries one by one, which is how `init` works out what to write."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from blast_radius.model.declaration import KEYS, Bounds, Entries, Key
from blast_radius.model.inventory import BlindSpotKind


class Grant(NamedTuple):
    key: Key
    entry: str
    controlled: bool = False
    """Whether it stands under `model-controls`."""


class Shortfall(Struct, frozen=True):
    """What a manifest lacks."""

    server: set[Grant]
    tools: dict[str, set[Grant]]
    """A tool with no grants lacks only its name."""
    accept: set[tuple[BlindSpotKind, str]]


def bounds_of(grants: Iterable[Grant]) -> Bounds:
    found: dict[tuple[Key, bool], list[str]] = defaultdict(list)
    for key, entry, controlled in sorted(grants):
        found[key, controlled].append(entry)

    def entries(controlled: bool) -> Entries:
        return {key: tuple(found[key, controlled]) for key in KEYS if (key, controlled) in found}

    return Bounds(entries(False), entries(True))
