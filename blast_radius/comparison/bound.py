"""Holds a server to what it could touch at the baseline, where no manifest says otherwise."""

from collections.abc import Iterable, Iterator, Sequence

from blast_radius.comparison.gains import Gain
from blast_radius.divergence.breach import TOOL_NAMES, Breach, breach_by_use
from blast_radius.divergence.patterns import Allowed
from blast_radius.model.declaration import EVERYTHING, Bounds, Declaration, ToolBounds
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import exact_entry, style_of

_FIX = "mcp-blast-radius init  # writes a manifest that declares it; commit that with the change"


def widenings(gains: Iterable[Gain], baseline: str, manifests: Sequence[Declaration]) -> Iterator[Breach]:
    """`manifests` bound only part of what a server does, so a gain passes only if one of them names it."""
    named = [
        (key, Allowed((entry for entry in entries if entry != EVERYTHING), style_of(key)))
        for manifest in manifests
        if manifest.server
        for key, entries in manifest.server.entries.items()
    ]
    for gain in gains:
        use = gain.use
        if gain.extent in ("server", "tool") and any(key == use.key and its.covering(use.entry) for key, its in named):
            continue
        message = f"{gain.deed}, which is new" + (f" for {TOOL_NAMES}" if gain.extent in ("tool", "control") else "")
        yield breach_by_use(use, "widened", message, fix=_FIX, annotation=baseline)


def as_declaration(old: Inventory, baseline: str) -> Declaration:
    """Says that bounds are set, so that a new unknown package or losing sight of the tools is no pass."""
    anything = Bounds(others_allowed=True)
    packages = tuple(exact_entry(spot.name, "path") for spot in old.blind_spots if spot.kind == "unknown-package")
    return Declaration(
        baseline,
        "manifest",
        server=anything,
        tools=(ToolBounds((EVERYTHING,), anything),) if old.tools else None,
        accepted={"unknown-package": packages},
    )
