"""Where one reach goes beyond another."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

from blast_radius.divergence.patterns import Allowed
from blast_radius.model.declaration import Key
from blast_radius.model.notation import style_of
from blast_radius.workspace.approvals.events import WHOLE_SERVER, Caller, Grant, Reach

EVERY_TOOL = ""


class Excess(NamedTuple):
    stops: str
    """A caller, or `EVERY_TOOL`."""
    caller: str
    deed: str

    def __str__(self) -> str:
        return f"{self.caller}: {self.deed}" if self.caller else self.deed


def beyond(reach: Reach, other: Reach | None) -> Iterator[Excess]:
    """Each caller is held to what it alone had: one tool's shell is no approval for another's."""
    if other is None:
        yield Excess(EVERY_TOOL, "", f"launches {reach.launch or 'something that could not be worked out'}")
    elif reach.setup != other.setup:
        what = (
            "with other arguments or variables"
            if reach.launch == other.launch
            else f"as {reach.launch}, and no longer as {other.launch}"
        )
        yield Excess(EVERY_TOOL, "", f"is launched {what}")
    known = {(each.kind, each.name, each.seal) for each in other.unread} if other else set()
    for each in reach.unread:
        if (each.kind, each.name, each.seal) not in known:
            yield Excess(EVERY_TOOL, "", f"was not read in full: {each.name}: {each.message}")
    for name, caller in reach.callers.items():
        earlier = other.callers.get(name) if other else None
        stops = EVERY_TOOL if name in WHOLE_SERVER else name
        deeds = list(dict.fromkeys(grant.deed for grant in _uncovered(caller, earlier or Caller())))
        if not deeds and earlier is None and stops:
            deeds = ["any tool that it offers" if name == "*" else "touches nothing that was found"]
        yield from (Excess(stops, name, deed) for deed in deeds)


def _uncovered(caller: Caller, earlier: Caller) -> Iterator[Grant]:
    if caller.grants == earlier.grants:
        return
    entries: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for grant in earlier.grants:
        for is_controlled in {False, grant.is_controlled}:
            entries[grant.key, grant.action, is_controlled].append(grant.entry)
    matchers = {shelf: Allowed(its, style_of(cast(Key, shelf[0]))) for shelf, its in entries.items()}
    for grant in caller.grants:
        shelf = grant.key, grant.action, grant.is_controlled
        if shelf not in entries or not (grant.entry in entries[shelf] or matchers[shelf].covering(grant.entry)):
            yield grant
