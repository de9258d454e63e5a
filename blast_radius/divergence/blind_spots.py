"""Decides which blind spots keep the scan from vouching for the code."""

from collections.abc import Sequence

from blast_radius.divergence.patterns import Allowed
from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.notation import exact_entry


def judge_blind_spots(
    spots: Sequence[BlindSpot], declarations: Sequence[Declaration]
) -> tuple[tuple[BlindSpot, ...], tuple[BlindSpot, ...]]:
    """The spots that block, and those that are accepted. The rest are merely listed."""
    acceptances = [
        (declaration.role, kind, Allowed(names, "path"))
        for declaration in declarations
        if not declaration.foreign
        for kind, names in declaration.accepted.items()
    ]
    blocking, accepted = [], []
    for spot in spots:
        spellings = [exact_entry(spot.name, "path")]
        if spot.language and not spot.name.startswith("."):
            spellings.append(exact_entry(f"{spot.language}:{spot.name}", "path"))
        accepted_by = {
            role for role, kind, names in acceptances if kind == spot.kind and any(map(names.covering, spellings))
        }
        matters_to = {declaration.role for declaration in declarations if _matters(spot, declaration)}
        if "policy" in accepted_by or (accepted_by and "policy" not in matters_to):
            accepted.append(spot)
        elif matters_to or spot.is_unread_code:
            blocking.append(spot)
    return tuple(blocking), tuple(accepted)


def _matters(spot: BlindSpot, declaration: Declaration) -> bool:
    if spot.kind == "unknown-package":
        return declaration.sets_bounds
    if spot.kind == "no-tools":
        return declaration.bounds_tools
    return True
