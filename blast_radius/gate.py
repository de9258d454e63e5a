"""The verdict."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from blast_radius.divergence import find_divergences, judge_blind_spots
from blast_radius.divergence.breach import Breach
from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import BlindSpot, Inventory
from blast_radius.model.places import place
from blast_radius.model.report import GateMode, Report, Status


def decide(
    root: Path,
    inventory: Inventory,
    declarations: Sequence[Declaration],
    gate_mode: GateMode = "enforce",
    today: date | None = None,
    further: Iterable[Breach] = (),
    declared_only: bool = False,
) -> Report:
    """Judges an inventory. `today` decides which exceptions have expired, and `further` breaches count too."""
    divergences = find_divergences(inventory, declarations, today or date.today(), further)
    if declared_only:
        names = {declaration.name for declaration in declarations}
        divergences = tuple(divergence for divergence in divergences if divergence.declaration in names)
    blocking, accepted = judge_blind_spots(inventory.blind_spots, declarations)
    errors = [divergence for divergence in divergences if divergence.severity == "error"]
    reasons = [f"DIVERGENCE: {place(error)} {error.message}" for error in errors]
    return Report(
        root=root,
        gate_mode=gate_mode,
        verdict=Status.VIOLATION if errors else Status.CANNOT_VOUCH if blocking else Status.PASSED,
        inventory=inventory,
        declarations=tuple(dict.fromkeys(declaration.name for declaration in declarations)),
        partial={each.name: each.subjects for each in declarations if each.is_partial},
        divergences=divergences,
        blocking_spots=blocking,
        accepted_spots=accepted,
        blocking_reasons=(*reasons, *map(_blind_spot_reason, blocking)),
    )


def _blind_spot_reason(spot: BlindSpot) -> str:
    where = f"{place(spot)} " if spot.source_file else ""
    return f"BLIND SPOT: {where}{spot.message}"
