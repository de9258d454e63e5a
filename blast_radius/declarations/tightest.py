"""The tightest bounds that an inventory passes."""

from collections import defaultdict
from collections.abc import Iterator

from blast_radius.model.declaration import Bounds, ToolBounds
from blast_radius.model.grants import Grant, bounds_of
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import tool_entry
from blast_radius.model.uses import Use, list_uses

_FEWEST_SHARED_GRANTS = 5


def tightest_bounds(inventory: Inventory) -> tuple[Bounds, tuple[ToolBounds, ...]]:
    """The `[server]` and `[[tools]]` tables that `init` writes."""
    uses = list_uses(inventory)
    server = bounds_of({Grant(use.key, use.entry) for use in uses})
    return server, tuple(tool_tables(_reach(inventory, uses)))


def _reach(inventory: Inventory, uses: list[Use]) -> dict[str, set[Grant]]:
    reach: dict[str, set[Grant]] = {tool_entry(tool): set() for tool in inventory.tools}
    for use in uses:
        if use.tool_entry is not None:
            reach[use.tool_entry].add(Grant(use.key, use.entry))
            if use.controlled and not use.chosen:
                reach[use.tool_entry].add(Grant(use.key, use.entry, controlled=True))
    return reach


def tool_tables(reach: dict[str, set[Grant]]) -> Iterator[ToolBounds]:
    """Few tables that give each tool exactly these grants."""
    shared = _shared_grants(reach)
    reach = dict(reach)
    for names, grants in shared:
        for name in names:
            reach[name] = reach[name] - grants
    named = {name for names, _ in shared for name in names}
    alike: dict[frozenset[Grant], list[str]] = defaultdict(list)
    for name in sorted(reach):
        if reach[name] or name not in named:
            alike[frozenset(reach[name])].append(name)

    for names, grants in (*shared, *((names, set(grants)) for grants, names in alike.items())):
        yield ToolBounds(tuple(names), bounds_of(grants))


def _shared_grants(reach: dict[str, set[Grant]]) -> list[tuple[list[str], set[Grant]]]:
    """Long lists that otherwise different tools have in common, such as a client's settings."""
    holders: dict[Grant, list[str]] = defaultdict(list)
    for name in sorted(reach):
        for grant in reach[name]:
            holders[grant].append(name)
    by_holders: dict[tuple[str, ...], set[Grant]] = defaultdict(set)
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
