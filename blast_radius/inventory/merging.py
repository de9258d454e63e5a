"""Joins the inventories of a target's languages."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from blast_radius.model.inventory import BlindSpot, Inventory, Tool, site_of


def merge(parts: Sequence[Inventory]) -> Inventory:
    findings = [finding for part in parts for finding in part.findings]
    return Inventory(
        tuple(sorted(findings, key=site_of)),
        _merge_tools([tool for part in parts for tool in part.tools]),
        tuple([effect for part in parts for effect in part.start_up]),
        tuple([effect for part in parts for effect in part.install]),
        tuple([effect for part in parts for effect in part.unattributed]),
        _named_apart([spot for part in parts for spot in part.blind_spots]),
        unknown_imports=tuple([each for part in parts for each in part.unknown_imports]),
        calls=tuple([call for part in parts for call in part.calls]),
    )


def _named_apart(spots: list[BlindSpot]) -> tuple[BlindSpot, ...]:
    """Accepting a Python package must not accept an npm package of the same name."""
    uses = Counter(spot.name for spot in spots if spot.language)
    return tuple(
        replace(spot, name=f"{spot.language}:{spot.name}") if spot.language and uses[spot.name] > 1 else spot
        for spot in spots
    )


def _merge_tools(tools: list[Tool]) -> tuple[Tool, ...]:
    """Where tools share a name, it reaches what any does, and promises only what all do."""
    named: dict[tuple[str, str], Tool] = {}
    for tool in tools:
        if (first := named.setdefault((tool.kind, tool.name), tool)) is not tool:
            hints = {hint: value for hint, value in first.annotations.items() if tool.annotations.get(hint) is value}
            named[tool.kind, tool.name] = replace(first, annotations=hints, effects=first.effects + tool.effects)
    return tuple([named[key] for key in sorted(named)])
