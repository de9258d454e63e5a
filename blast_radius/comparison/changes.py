"""Lists the differences between two inventories for a person to read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from blast_radius.comparison.gains import Gain
from blast_radius.model.changes import Change, ChangeKind, Direction
from blast_radius.model.inventory import BlindSpot, Inventory, Tool
from blast_radius.model.notation import tool_entry
from blast_radius.model.places import source_order


def reach_changes(gains: Iterable[Gain], direction: Direction) -> Iterator[Change]:
    """One change for each target, at the first place that has it."""
    alike: dict[tuple[str, str, str, str], list[Gain]] = defaultdict(list)
    for gain in gains:
        alike[gain.extent, gain.use.key, gain.use.site.action, gain.use.entry].append(gain)
    for _, group in sorted(alike.items()):
        first = min(group, key=lambda gain: source_order(gain.use.site))
        site = first.use.site
        yield Change(
            "control" if first.extent == "control" else "reach",
            direction,
            first.deed + (_ELSEWHERE[direction] if first.extent == "tool" else ""),
            *source_order(site),
            tools=tuple(sorted({gain.use.tool.name for gain in group if gain.use.tool})),
            widens=direction == "added",
            capability=site.capability,
            action=site.action,
            target=first.use.entry,
        )


_ELSEWHERE = {"added": ", as other code already did", "removed": ", as other code still does"}


def other_changes(old: Inventory, new: Inventory) -> Iterator[Change]:
    yield from _tool_changes(_by_entry(old), _by_entry(new))
    sides: tuple[tuple[Direction, Inventory, Inventory], ...] = (("added", new, old), ("removed", old, new))
    for direction, one, other in sides:
        for spot in _spots_beyond(one, other):
            yield Change("blind-spot", direction, f"blind spot: {spot.message}", *source_order(spot))
        others = {(dependency.language, dependency.name) for dependency in other.dependencies}
        for dependency in one.dependencies:
            if (dependency.language, dependency.name) not in others:
                yield Change("dependency", direction, f"dependency {dependency.name}", dependency.source_file)


def _by_entry(inventory: Inventory) -> dict[str, list[Tool]]:
    """A server may register a name more than once."""
    tools: dict[str, list[Tool]] = defaultdict(list)
    for tool in inventory.tools:
        tools[tool_entry(tool)].append(tool)
    return dict(tools)


def _tool_changes(old: dict[str, list[Tool]], new: dict[str, list[Tool]]) -> Iterator[Change]:
    for entry in sorted(old.keys() | new.keys()):
        if entry not in new:
            yield _about(old[entry][0], "tool", "removed", "")
        elif entry not in old:
            yield _about(new[entry][0], "tool", "added", "", after=_description(new[entry]))
        else:
            before, after = _description(old[entry]), _description(new[entry])
            if before != after:
                yield _about(new[entry][0], "description", "changed", " has a new description", before, after)
            before, after = _hints(old[entry]), _hints(new[entry])
            if before != after:
                yield _about(new[entry][0], "annotation", "changed", " has new annotations", before, after)


def _about(tool: Tool, kind: ChangeKind, direction: Direction, news: str, before: str = "", after: str = "") -> Change:
    message = f"{tool.kind} {tool.name}{news}"
    return Change(kind, direction, message, *source_order(tool), tools=(tool.name,), before=before, after=after)


def _description(tools: list[Tool]) -> str:
    """With white space evened out, since moving a function indents its docstring anew."""
    return " ".join(sorted({" ".join(tool.description.split()) for tool in tools})).strip()


def _hints(tools: list[Tool]) -> str:
    hints = {f"{name}={str(value).lower()}" for tool in tools for name, value in tool.annotations.items()}
    return " ".join(sorted(hints))


def _spots_beyond(one: Inventory, other: Inventory) -> Iterator[BlindSpot]:
    """Unknown packages go by name. Unread files go by number, so that moving one is no change."""
    known = {(spot.kind, spot.name) for spot in other.blind_spots}
    spots = {(spot.kind, spot.name): spot for spot in reversed(one.blind_spots)}
    more = Counter(kind for kind, _ in spots) - Counter(kind for kind, _ in known)
    for kind, name in sorted(spots.keys() - known):
        if kind == "unknown-package" or (more[kind] and kind != "no-source"):
            yield spots[kind, name]
