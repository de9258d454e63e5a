"""Sums up what code touches as a few abilities, which agents can then be compared by."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import get_args

from blast_radius.model.declaration import KEYS, NOT_FILES
from blast_radius.model.inventory import HOLES, UNKNOWN, WHOLE_ENVIRONMENT
from blast_radius.model.sensitivity import is_credential_path, is_secret_name
from blast_radius.model.uses import Use
from blast_radius.model.workspace_terms import Ability
from blast_radius.workspace.records import Means

ABILITIES: tuple[Ability, ...] = get_args(Ability)
PHRASES: dict[Ability, str] = {
    "any-code": "run any code",
    "shell": "run a shell",
    "programs": "run programs",
    "secrets": "read secrets",
    "any-host": "reach any host",
    "network": "use the network",
    "listen": "listen on a port",
    "write-anywhere": "write anywhere",
    "write-here": "write in the workspace",
    "write": "write files",
    "unknown": "use code that was not read",
}
_NARROWER: dict[Ability, tuple[Ability, ...]] = {
    "shell": ("programs",),
    "any-host": ("network",),
    "write-anywhere": ("write-here", "write"),
    "write-here": ("write",),
}


def means_of(name: str, uses: Iterable[Use], root: Path, *, server: str = "", unread: bool = False) -> Means:
    uses = list(uses)
    # A tool that connects somewhere is taken to read its key in order to present it there.
    needs_key = any(use.key == "hosts" for use in uses)
    found: set[Ability] = {"unknown"} if unread else set()
    for use in uses:
        if not (needs_key and use.key == "env" and not HOLES.fullmatch(use.entry)):
            found.update(_abilities(use, root))
    return Means(name, in_order(found), _by_key((use.key, use.entry) for use in uses), server)


def reach_of(means: Iterable[Means]) -> dict[str, tuple[str, ...]]:
    return _by_key((key, entry) for each in means for key, entries in each.reach.items() for entry in entries)


def _by_key(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    entries: dict[str, set[str]] = defaultdict(set)
    for key, entry in pairs:
        entries[key].add(entry)
    return {key: tuple(sorted(entries[key])) for key in KEYS if key in entries}


def in_order(abilities: Iterable[Ability]) -> tuple[Ability, ...]:
    return tuple(sorted(set(abilities), key=ABILITIES.index))


def implied(abilities: Iterable[Ability], *, at_worst: bool = False) -> tuple[Ability, ...]:
    """Who can run any code can do all the rest. `at_worst`, so can code that was not read."""
    found = in_order(abilities)
    if "unknown" in found and at_worst:
        return ABILITIES
    return in_order([*found, *ABILITIES[:-1]]) if "any-code" in found else found


def briefly(abilities: Iterable[Ability]) -> list[Ability]:
    """Without those that go without saying."""
    found = in_order(abilities)
    return [each for each in found if not any(each in _NARROWER.get(other, ()) for other in found)]


def _abilities(use: Use, root: Path) -> Iterator[Ability]:
    if use.key == "hosts":
        yield from ("any-host", "network") if use.chosen else ("network",)
    elif use.key == "listen":
        yield "listen"
    elif use.key in ("shell", "programs"):
        yield from ("shell", "programs") if use.key == "shell" else ("programs",)
        if use.chosen or (use.controlled and use.key == "shell"):
            yield "any-code"
    elif use.key == "eval" and use.chosen:
        yield "any-code"
    elif use.key == "write" and use.entry not in NOT_FILES:
        yield "write"
        if use.chosen:
            yield "write-anywhere"
        if use.chosen or UNKNOWN in use.entry or _may_lie_within(use.entry, root):
            yield "write-here"
    elif _reads_secret(use):
        yield "secrets"


def _reads_secret(use: Use) -> bool:
    if use.key == "read":
        return use.chosen or is_credential_path(use.target.text)
    return use.key == "env" and (use.chosen or use.entry == WHOLE_ENVIRONMENT or is_secret_name(use.target.text))


@lru_cache(maxsize=4096)
def _may_lie_within(entry: str, root: Path) -> bool:
    """A server starts in the workspace, and a variable may point there."""
    if entry.startswith("${"):
        return not entry.startswith("${tmp}")
    fixed = root / os.path.expanduser(HOLES.split(entry)[0])
    return fixed.is_relative_to(root) or root.is_relative_to(fixed)
