"""Holds a server to what it could touch at the baseline, where no manifest says otherwise."""

from collections.abc import Iterable, Iterator, Sequence

from blast_radius.comparison.gains import Gain
from blast_radius.divergence.breach import TOOL_NAMES, Breach, breach_by_use
from blast_radius.divergence.patterns import Allowed
from blast_radius.model.declaration import EVERYTHING, Bounds, Declaration, Promise, ToolBounds
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import exact_entry, style_of
from blast_radius.model.uses import Use

_FIX = "mcp-blast-radius init  # in the server's folder, and commit the manifest"


def widenings(
    gains: Iterable[Gain], baseline: str, manifests: Sequence[Declaration], *, can_declare: bool
) -> Iterator[Breach]:
    """`manifests` bound only part of what a server does, so a gain passes only if one of them names it."""
    promises = [promise for manifest in manifests for promise in manifest.promises]
    for gain in gains:
        use = gain.use
        if gain.extent in ("server", "tool") and any(_names(promise, use) for promise in promises):
            continue
        message = f"{gain.deed}, which is new" + (f" for {TOOL_NAMES}" if gain.extent in ("tool", "control") else "")
        yield breach_by_use(use, "widened", message, fix=_FIX if can_declare else "", annotation=baseline)


def _names(promise: Promise, use: Use) -> bool:
    entries = (entry for entry in promise.entries if entry != EVERYTHING)
    return promise.about == use.key and bool(Allowed(entries, style_of(use.key)).covering(use.entry))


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
