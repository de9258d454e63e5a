"""Works out what a TOML manifest lacks, for `init --update`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from msgspec.structs import replace

from blast_radius.divergence.blind_spots import judge_blind_spots
from blast_radius.divergence.bounds import UNDECLARED, check_bounds
from blast_radius.divergence.waivers import apply_waivers
from blast_radius.model.declaration import Declaration, ToolBounds
from blast_radius.model.grants import Grant, Shortfall, bounds_of
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import exact_entry
from blast_radius.model.uses import list_uses

# A tool's name, then what it reaches, then what the model controls of that: each is checked once the last is declared.
_ROUNDS = 3


def find_shortfall(
    inventory: Inventory, manifest: Declaration, declarations: Sequence[Declaration], today: date
) -> Shortfall:
    """What one of `declarations` must gain for the code to pass it. What an exception sets aside is not missing."""
    uses = list_uses(inventory)
    server: set[Grant] = set()
    tools: dict[str, set[Grant]] = defaultdict(set)
    grown = manifest
    for _ in range(_ROUNDS):
        for breach in apply_waivers(list(check_bounds(grown, inventory, uses)), declarations, today):
            use = breach.use
            if breach.severity != "error":
                continue
            if use and breach.rule == UNDECLARED[use.key]:
                server.add(Grant(use.key, use.entry))
            elif breach.tool_entry is not None:
                grants = tools[breach.tool_entry]
                if use:
                    grants.add(Grant(use.key, use.entry, breach.rule == "undeclared-model-control"))
        if not tools:
            break
        added = (ToolBounds((name,), bounds_of(grants)) for name, grants in tools.items())
        grown = replace(manifest, server=None, tools=(*(manifest.tools or ()), *added))

    blocking, _accepted = judge_blind_spots(inventory.blind_spots, declarations)
    spots = [spot for spot in blocking if spot.kind != "no-source"]
    return Shortfall(server, dict(tools), {(spot.kind, exact_entry(spot.name, "path")) for spot in spots})
