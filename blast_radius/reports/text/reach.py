"""What the server can touch, by capability and target, worst first."""

from collections import defaultdict
from typing import NamedTuple

from blast_radius.model.inventory import ACTIONS, HOLES, Capability, Finding, Inventory
from blast_radius.model.places import place
from blast_radius.reports.text.page import Page, Span
from blast_radius.reports.text.wording import Concern, concern_of, describe, targets_of

_MAX_ROWS = 5
_MAX_TARGET_WIDTH = 44
_MAX_PLACE_WIDTH = 40
REMARKS = {
    Concern.CREDENTIAL_FILE: " (credentials)",
    Concern.EVERY_INTERFACE: " (every interface)",
    Concern.SECRET: " (secret)",
}


class Touch(NamedTuple):
    concern: Concern
    target: str
    actions: str


def write_reach(page: Page, inventory: Inventory) -> None:
    findings = [finding for finding in inventory.findings if page.verbose or finding.action != "stat"]
    page.is_abridged |= len(findings) < len(inventory.findings)
    touches = by_target(findings)
    # "None" is easily taken for a promise, which a call to an unknown package takes back.
    unknown = any(spot.kind == "unknown-package" for spot in inventory.blind_spots)
    caveat = "; unknown packages may do more" if unknown else ""
    if not touches:
        if inventory.scanned_files:
            page.heading("Can touch", f"nothing, in the code that was read{caveat}")
        return
    untouched = [capability for capability in ACTIONS if capability not in touches]
    page.heading("Can touch", f"none found: {', '.join(untouched)}{caveat}" if untouched else "")
    rows: list[list[Span]] = []
    for capability in sorted(touches, key=lambda name: (min(touches[name]).concern, list(ACTIONS).index(name))):
        for index, row in enumerate(_rows(page, touches[capability])):
            rows.append([("" if index else capability, "bold"), *row])
    page.table(rows)


def by_target(findings: list[Finding]) -> dict[Capability, dict[Touch, list[Finding]]]:
    """The findings for each target, with the worst first."""
    uses: dict[tuple[Capability, str], list[tuple[Concern, Finding]]] = defaultdict(list)
    for finding in findings:
        for target in targets_of(finding.targets):
            concern = concern_of(finding.capability, finding.action, target)
            uses[finding.capability, describe(target)].append((concern, finding))
    touches: dict[Capability, dict[Touch, list[Finding]]] = defaultdict(dict)
    for (capability, text), found in uses.items():
        found.sort(key=lambda use: use[0])
        taken = {finding.action for _, finding in found}
        actions = " ".join(action for action in ACTIONS[capability] if action in taken)
        touches[capability][Touch(found[0][0], text, actions)] = [finding for _, finding in found]
    return touches


def _rows(page: Page, touches: dict[Touch, list[Finding]]) -> list[list[Span]]:
    # A target that could be anything says more than its many variations.
    ordered = sorted(touches, key=lambda touch: (touch.concern, not HOLES.fullmatch(touch.target), touch))
    # However many there are, the gravest are never left out.
    shown = page.first(ordered, max(_MAX_ROWS, sum(touch.concern <= Concern.WHOLE_ENVIRONMENT for touch in ordered)))
    rows: list[list[Span]] = []
    for touch in shown:
        findings = touches[touch]
        remark = REMARKS.get(touch.concern, "")
        if all(finding.confidence != "observed-static" for finding in findings):
            remark += " (likely)"
        target = (page.fit(touch.target, _MAX_TARGET_WIDTH - len(remark)) + remark, touch.concern.style)
        first, *others = _places(page, findings)
        rows.append([touch.actions, target, (first, "dim")])
        rows += [["", "", (other, "dim")] for other in others]
    if rest := ordered[len(shown) :]:
        rows.append(["", (_summary(rest), "dim")])
    return rows


def _places(page: Page, findings: list[Finding]) -> list[str]:
    if page.verbose:
        return [f"{place(finding)}  {finding.action} via {finding.detail}" for finding in findings]
    page.is_abridged |= len(findings) > 1
    return [page.fit(place(findings[0]), _MAX_PLACE_WIDTH) + (f" +{len(findings) - 1}" if findings[1:] else "")]


def _summary(touches: list[Touch]) -> str:
    """Name as many of the remaining targets as fit on a line."""
    names: list[str] = []
    for name in (touch.target for touch in touches):
        if len(", ".join([*names, name])) > _MAX_TARGET_WIDTH + _MAX_PLACE_WIDTH - 16:
            names.append("...")
            break
        names.append(name)
    return f"{len(touches)} more: {', '.join(names)}"
