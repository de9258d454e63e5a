"""Where in the call graphs a change would be felt most, and which files hang together least."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from blast_radius.model.inventory import Inventory
from blast_radius.workspace.records import Hotspots

_MOST = 10
_SMALLEST_CLUSTER = 5


def find_hotspots(inventories: Iterable[tuple[str, Inventory]]) -> Hotspots:
    """A cluster is a file. Its cohesion is the share of its functions' calls that stay within it."""
    functions, clusters = [], []
    for owner, inventory in inventories:
        callers = Counter((call.callee_file, call.callee) for call in inventory.calls)
        functions += [(owner, file, name, count) for (file, name), count in callers.items() if count > 1]
        members: dict[str, set[str]] = defaultdict(set)
        for call in inventory.calls:
            members[call.caller_file].add(call.caller)
            members[call.callee_file].add(call.callee)
        made = Counter(call.caller_file for call in inventory.calls)
        kept = Counter(call.caller_file for call in inventory.calls if call.callee_file == call.caller_file)
        clusters += [
            (owner, file, len(members[file]), round(kept[file] / calls, 2))
            for file, calls in made.items()
            if min(len(members[file]), calls) >= _SMALLEST_CLUSTER and kept[file] < calls
        ]
    return Hotspots(
        tuple(sorted(functions, key=lambda row: (-row[3], row))[:_MOST]),
        tuple(sorted(clusters, key=lambda row: (row[3], -row[2], row))[:_MOST]),
    )
