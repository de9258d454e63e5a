"""A report, arranged for the template."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from blast_radius.model.inventory import BlindSpot
from blast_radius.model.report import Report
from blast_radius.reports.html.callers import callers_of
from blast_radius.reports.html.overview import cards_of, picture_of
from blast_radius.reports.html.rows import rows_of
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.blind_spots import CAUSES, abilities
from blast_radius.reports.text.changes import MARKS, by_concern, changes_summary, differing_parts
from blast_radius.reports.text.divergences import each_rule_in_turn, grouped
from blast_radius.reports.text.install import unread_at_install
from blast_radius.reports.text.verdict import VERDICTS, extent, origin_lines, reason, remarks
from blast_radius.reports.trails import trails_of


class SpotGroup(NamedTuple):
    cause: str
    standing: str
    spots: list[BlindSpot]


class ReportView:
    def __init__(self, report: Report, anchor: str) -> None:
        inventory = report.inventory
        origin = report.origin
        self.report = report
        self.anchor = anchor
        self.name = report.label or (f"{origin.name} {origin.version}".strip() if origin else "")
        self.verdict, self.tone = VERDICTS[report.verdict]
        self.reason = reason(report)
        self.extent = extent(report)
        self.origin_lines = origin_lines(report)
        self.remarks = remarks(report)
        self.changes_summary = changes_summary(report)
        self.changes = [(item, MARKS[item.direction], *differing_parts(item)) for item in by_concern(report.changes)]
        self.excerpt = cache(Sources(report.root).excerpt)
        self.divergences = each_rule_in_turn(grouped(report.divergences))
        self.install = trails_of([effect for effect in inventory.install if effect.action != "stat"])
        self.unread_at_install = unread_at_install(inventory)
        self.callers = callers_of(inventory, anchor)
        self.rows = rows_of(inventory, self.callers, anchor)
        self.cards = cards_of(self.rows)
        self.picture = picture_of(self.callers, self.rows)
        self.blind_spots = _spot_groups(report)
        self.dependencies = [(item, abilities(item)) for item in inventory.dependencies]


def _spot_groups(report: Report) -> list[SpotGroup]:
    blocking, accepted = set(report.blocking_spots), set(report.accepted_spots)
    groups: dict[tuple[str, str], list[BlindSpot]] = defaultdict(list)
    for spot in sorted(report.inventory.blind_spots, key=lambda spot: (spot not in blocking, spot in accepted)):
        groups[CAUSES[spot.kind], "blocks" if spot in blocking else "accepted" if spot in accepted else ""].append(spot)
    return [SpotGroup(*key, spots) for key, spots in groups.items()]
