"""Leaves out what one copy of the code only repeats of another. All that it adds stays, so no copy can hide."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from blast_radius.model.inventory import Effect, Finding, Inventory, Phase, Site, site_of


class Twins(NamedTuple):
    """The files of two copies of the same code."""

    primary: frozenset[str]
    secondary: frozenset[str]


class _Deed(NamedTuple):
    """What happens at a site, wherever that is."""

    capability: str
    action: str
    facts: frozenset[tuple[str, str]]


def without_repeats(inventory: Inventory, all_twins: Iterable[Twins]) -> Inventory:
    for twins in all_twins:
        inventory = _without_repeats(inventory, twins)
    return inventory


def _without_repeats(inventory: Inventory, twins: Twins) -> Inventory:
    repeated = _repeated(inventory.findings, inventory.findings, twins)
    if not repeated:
        return inventory

    def remaining(effects: tuple[Effect, ...], cover: Sequence[Effect] = ()) -> tuple[Effect, ...]:
        dropped = _repeated(effects, cover or effects, twins) & repeated
        return tuple([effect for effect in effects if site_of(effect) not in dropped]) if dropped else effects

    # What has no known caller says nothing of who reaches it, so any route in the primary covers it.
    anywhere = {effect: None for _, _, effects in _routes(inventory) for effect in effects}
    thinned = replace(
        inventory,
        tools=tuple([replace(tool, effects=remaining(tool.effects)) for tool in inventory.tools]),
        start_up=remaining(inventory.start_up),
        install=remaining(inventory.install),
        unattributed=remaining(inventory.unattributed, list(anywhere)),
    )
    return replace(thinned, findings=_findings_left(thinned, repeated))


def _repeated(records: Sequence[Finding | Effect], cover: Sequence[Finding | Effect], twins: Twins) -> set[Site]:
    """The sites of the secondary that do nothing more, and no more often, than sites of the primary."""
    alike: dict[_Deed, list[Site]] = defaultdict(list)
    for record in records:
        if record.source_file in twins.secondary:
            alike[_deed(record)].append(site_of(record))
    if not alike:
        return set()
    originals = Counter(_deed(record) for record in cover if record.source_file in twins.primary)
    # Counted, or an added `exec(<unknown>)` would pass for one that the primary has elsewhere.
    unmatched = originals - Counter({deed: len(sites) for deed, sites in alike.items()})
    return {
        site
        for deed, sites in alike.items()
        if len(sites) <= originals[deed] or len(sites) <= originals[deed] + _times_covered(deed, unmatched)
        for site in sites
    }


def _deed(record: Finding | Effect) -> _Deed:
    facts = {("target", target.pattern) for target in record.targets}
    if isinstance(record, Effect):
        facts.update(("argument", name) for name in record.controlled_by)
        facts.update(("sends variable", variable.pattern) for variable in record.sends_env)
        facts.update(("sends file", file.pattern) for file in record.sends_files)
    return _Deed(record.capability, record.action, frozenset(facts))


def _times_covered(deed: _Deed, originals: Counter[_Deed]) -> int:
    return sum(times for other, times in originals.items() if deed.facts <= other.facts and deed[:2] == other[:2])


def _routes(inventory: Inventory) -> list[tuple[Phase, str, tuple[Effect, ...]]]:
    routes: list[tuple[Phase, str, tuple[Effect, ...]]] = [("install", "", inventory.install)]
    routes.append(("start-up", "", inventory.start_up))
    routes += [("tool", tool.name, tool.effects) for tool in inventory.tools]
    return [*routes, ("no-known-caller", "", inventory.unattributed)]


def _findings_left(inventory: Inventory, repeated: set[Site]) -> tuple[Finding, ...]:
    """A repeated finding stays for the routes on which only the secondary reaches it."""
    reached: dict[Site, list[tuple[Phase, str, Effect]]] = defaultdict(list)
    for phase, name, effects in _routes(inventory):
        for effect in effects:
            reached[site_of(effect)].append((phase, name, effect))
    findings = []
    for finding in inventory.findings:
        if site_of(finding) not in repeated:
            findings.append(finding)
        elif routes := reached.get(site_of(finding)):
            targets = tuple(sorted({target for _, _, effect in routes for target in effect.targets}))
            tools = tuple(sorted({name for _, name, _ in routes if name}))
            phases = tuple(dict.fromkeys(phase for phase, _, _ in routes))
            findings.append(replace(finding, targets=targets, tools=tools, phases=phases))
    return tuple(findings)
