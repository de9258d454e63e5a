"""The tightest bounds that an inventory passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from blast_radius.model.declaration import KEYS, Bounds, Entries, Key, ToolBounds
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import tool_entry
from blast_radius.model.uses import Use, list_uses

_Grant = tuple[Key, str, bool]
"""A key, one of its entries, and whether that stands under `model-controls`."""

_FEWEST_SHARED_GRANTS = 5


def tightest_bounds(inventory: Inventory) -> tuple[Bounds, tuple[ToolBounds, ...]]:
    """The `[server]` and `[[tools]]` tables that `init` writes."""
    uses = list_uses(inventory)
    server = _bounds({(use.key, use.entry, False) for use in uses})
    return server, tuple(_tool_tables(inventory, uses))


def _tool_tables(inventory: Inventory, uses: list[Use]) -> Iterator[ToolBounds]:
    reach: dict[str, set[_Grant]] = {tool_entry(tool): set() for tool in inventory.tools}
    for use in uses:
        if use.tool_entry is not None:
            reach[use.tool_entry].add((use.key, use.entry, False))
            if use.controlled and not use.chosen:
                reach[use.tool_entry].add((use.key, use.entry, True))

    shared = _shared_grants(reach)
    for names, grants in shared:
        for name in names:
            reach[name] -= grants
    named = {name for names, _ in shared for name in names}
    alike: dict[frozenset[_Grant], list[str]] = defaultdict(list)
    for name in sorted(reach):
        if reach[name] or name not in named:
            alike[frozenset(reach[name])].append(name)

    for names, grants in (*shared, *((names, set(grants)) for grants, names in alike.items())):
        yield ToolBounds(tuple(names), _bounds(grants))


def _shared_grants(reach: dict[str, set[_Grant]]) -> list[tuple[list[str], set[_Grant]]]:
    """Long lists that otherwise different tools have in common, such as a client's settings."""
    holders: dict[_Grant, list[str]] = defaultdict(list)
    for name in sorted(reach):
        for grant in reach[name]:
            holders[grant].append(name)
    by_holders: dict[tuple[str, ...], set[_Grant]] = defaultdict(set)
    for grant, names in holders.items():
        by_holders[tuple(names)].add(grant)

    whole_reach = {name: frozenset(grants) for name, grants in reach.items()}
    shared = []
    for group in sorted(by_holders):
        grants = by_holders[group]
        repeats = len({whole_reach[name] for name in group}) - 1
        if len(grants) >= _FEWEST_SHARED_GRANTS and len(grants) * repeats > len(group):
            shared.append((list(group), grants))
    return shared


def _bounds(grants: set[_Grant]) -> Bounds:
    return Bounds(
        _entries((key, entry) for key, entry, controls in grants if not controls),
        _entries((key, entry) for key, entry, controls in grants if controls),
    )


def _entries(pairs: Iterable[tuple[Key, str]]) -> Entries:
    entries: dict[Key, list[str]] = defaultdict(list)
    for key, entry in sorted(pairs):
        entries[key].append(entry)
    return {key: tuple(entries[key]) for key in KEYS if key in entries}
