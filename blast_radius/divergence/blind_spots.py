"""Decides which blind spots keep the scan from vouching for the code."""

from collections.abc import Sequence
from itertools import accumulate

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
        spellings = _spellings(spot)
        accepted_by = {
            role for role, kind, names in acceptances if kind == spot.kind and any(map(names.covering, spellings))
        }
        matters_to = {declaration.role for declaration in declarations if _matters(spot, declaration)}
        if "policy" in accepted_by or (accepted_by and "policy" not in matters_to):
            accepted.append(spot)
        elif matters_to or spot.is_unread_code:
            blocking.append(spot)
    return tuple(blocking), tuple(accepted)


def _spellings(spot: BlindSpot) -> list[str]:
    names = [spot.name]
    if spot.language == "python" and not spot.name.startswith("."):
        # Accepting a package accepts its modules, which are named one by one once some of them have rules.
        names = list(accumulate(spot.name.split("."), "{}.{}".format))
    if spot.language and not spot.name.startswith("."):
        names += [f"{spot.language}:{name}" for name in names]
    return [exact_entry(name, "path") for name in names]


def _matters(spot: BlindSpot, declaration: Declaration) -> bool:
    if spot.kind == "unknown-package":
        return declaration.sets_bounds
    if spot.kind == "no-tools":
        return declaration.bounds_tools
    return True
