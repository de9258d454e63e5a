"""What differs from the baseline, in the manner of a diff."""

import operator
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import cast

from blast_radius.model.changes import Change, Direction
from blast_radius.model.inventory import Capability, Target
from blast_radius.model.places import place
from blast_radius.model.report import Report
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.page import WIDTH, Page, Style
from blast_radius.reports.text.wording import Concern, concern_of, count

MARKS: dict[Direction, str] = {"added": "+", "changed": "~", "removed": "-"}
_MOST_SHOWN: dict[Direction, int] = {"added": 14, "changed": 5, "removed": 5}
_CONTEXT_WORDS = 4


def changes_summary(report: Report) -> str:
    """`2 additions, 1 removal`"""
    directions = Counter(change.direction for change in report.changes)
    nouns: dict[Direction, str] = {"added": "addition", "changed": "other change", "removed": "removal"}
    return ", ".join(count(directions[way], noun) for way, noun in nouns.items() if directions[way]) or "none"


def by_concern(changes: Sequence[Change]) -> list[Change]:
    """Within each direction, the gravest first."""

    def rank(change: Change) -> tuple[int, float]:
        concern: float = {"declaration": -1, "dependency": Concern.LOOKS_ONLY}.get(change.kind, Concern.MODEL_CHOSEN)
        if change.capability:
            concern = concern_of(cast(Capability, change.capability), change.action, Target(change.target))
            concern = min(concern, Concern.MODEL_CHOSEN) if change.kind == "control" else concern
        return list(MARKS).index(change.direction), concern

    return sorted(changes, key=rank)


def write_changes(page: Page, report: Report) -> None:
    if not report.baseline:
        return
    page.heading(f"Changes since {report.baseline}", changes_summary(report))
    write_change_lines(page, report.changes)


def write_change_lines(page: Page, changes: Sequence[Change]) -> None:
    ordered = by_concern(changes)
    for direction, mark in MARKS.items():
        group = [change for change in ordered if change.direction == direction]
        shown = page.first(group, _MOST_SHOWN[direction])
        for change in shown:
            style: Style = "red" if change.widens else "dim" if direction == "removed" else "yellow"
            whose = f"  [{page.some(change.tools, 3)}]" if change.capability and change.tools else ""
            where = f"  {place(change)}" if change.source_file and direction != "removed" else ""
            page.line((f"{mark} {change.message}", style), whose, (where, "dim"))
            _write_texts(page, change)
        if len(shown) < len(group):
            page.line((f"{mark} ... and {len(group) - len(shown)} more", "dim"))


def _write_texts(page: Page, change: Change) -> None:
    before, after = differing_parts(change)
    if change.direction == "changed" and (before or after):
        page.line(("    was: ", "dim"), page.fit(before or "(none)", WIDTH - 9))
        page.line(("    now: ", "dim"), page.fit(after or "(none)", 3 * WIDTH))
    elif after:
        page.line("    ", (page.fit(after, WIDTH - 4), "dim"))


def differing_parts(change: Change) -> tuple[str, str]:
    """Both texts without most of what they share at their ends, since an instruction can hide in a long one."""
    before, after = mask_text(change.before).split(), mask_text(change.after).split()
    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    start, end = max(0, start - _CONTEXT_WORDS), max(0, end - _CONTEXT_WORDS)

    def middle(words: list[str]) -> str:
        return " ".join(["..."] * bool(start) + words[start : len(words) - end] + ["..."] * bool(end))

    return middle(before), middle(after)


def _shared_length(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))
