"""Joins the inventories of a target's languages."""

from collections.abc import Sequence

from msgspec.structs import replace

from blast_radius.model.inventory import Inventory, Tool


def merge(parts: Sequence[Inventory]) -> Inventory:
    findings = [finding for part in parts for finding in part.findings]
    return Inventory(
        tuple(sorted(findings, key=lambda f: (f.source_file, f.line, f.capability, f.action))),
        _merge_tools([tool for part in parts for tool in part.tools]),
        tuple([effect for part in parts for effect in part.start_up]),
        tuple([effect for part in parts for effect in part.install]),
        tuple([effect for part in parts for effect in part.unattributed]),
        tuple([spot for part in parts for spot in part.blind_spots]),
    )


def _merge_tools(tools: list[Tool]) -> tuple[Tool, ...]:
    """Where tools share a name, it reaches what any does, and promises only what all do."""
    named: dict[tuple[str, str], Tool] = {}
    for tool in tools:
        if (first := named.setdefault((tool.kind, tool.name), tool)) is not tool:
            hints = {hint: value for hint, value in first.annotations.items() if tool.annotations.get(hint) is value}
            named[tool.kind, tool.name] = replace(first, annotations=hints, effects=first.effects + tool.effects)
    return tuple([named[key] for key in sorted(named)])
