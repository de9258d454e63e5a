"""A row for each thing that the code can touch, with who reaches it. The table and the picture are made of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from blast_radius.model.inventory import ACTIONS, HOLES, MODEL_CHOSEN, Capability, Finding, Inventory
from blast_radius.reports.html.callers import Caller
from blast_radius.reports.text.page import Style
from blast_radius.reports.text.reach import REMARKS, by_target
from blast_radius.reports.text.wording import Concern, concern_of, describe, is_controlled, targets_of


class Reach(NamedTuple):
    """One caller doing one thing to a row's target."""

    caller: Caller
    action: str
    concern: Concern
    controlled: bool


class Row(NamedTuple):
    anchor: str
    capability: Capability
    target: str
    actions: str
    concern: Concern
    findings: list[Finding]
    reaches: list[Reach]

    @property
    def tone(self) -> Style:
        return "dim" if self.concern is Concern.LOOKS_ONLY else self.concern.style

    @property
    def worst_action(self) -> str:
        return min(self.reaches, key=lambda reach: reach.concern).action if self.reaches else self.findings[0].action

    @property
    def is_controlled(self) -> bool:
        return any(reach.controlled for reach in self.reaches)

    @property
    def remark(self) -> str:
        is_likely = all(finding.confidence != "observed-static" for finding in self.findings)
        return (REMARKS.get(self.concern, "") + (" (likely)" if is_likely else "")).strip()

    @property
    def callers(self) -> list[Caller]:
        return list({reach.caller.anchor: reach.caller for reach in self.reaches}.values())


def rows_of(inventory: Inventory, callers: Sequence[Caller], anchor: str) -> list[Row]:
    """The worst first."""
    reaches = _reaches(callers)
    rows = []
    for capability, touches in by_target(list(inventory.findings)).items():
        for touch, findings in touches.items():
            found = reaches[capability, touch.target]
            concern = min([touch.concern, *(reach.concern for reach in found)])
            rows.append(Row("", capability, touch.target, touch.actions, concern, findings, found))
    return [row._replace(anchor=f"{anchor}-row{number}") for number, row in enumerate(sorted(rows, key=_order))]


def _order(row: Row) -> tuple[Concern, bool, int, bool, str]:
    is_partly_fixed = not HOLES.fullmatch(row.target)
    return row.concern, not row.is_controlled, list(ACTIONS).index(row.capability), is_partly_fixed, row.target


def _reaches(callers: Sequence[Caller]) -> dict[tuple[Capability, str], list[Reach]]:
    reaches: dict[tuple[Capability, str], list[Reach]] = defaultdict(list)
    for caller in callers:
        for effect in caller.effects:
            for target in targets_of(effect.targets):
                # A fixed default may stand beside the chosen target. Only a program is steered by its arguments.
                steered = MODEL_CHOSEN in target.pattern or effect.capability == "subprocess"
                controlled = steered and is_controlled(effect)
                concern = concern_of(effect.capability, effect.action, target)
                concern = min(concern, Concern.MODEL_CHOSEN) if controlled else concern
                reaches[effect.capability, describe(target)].append(Reach(caller, effect.action, concern, controlled))
    return reaches
