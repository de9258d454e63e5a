"""The report for people: the verdict first, then what it rests on."""

from blast_radius.model.report import Report
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.blind_spots import write_blind_spots, write_dependencies
from blast_radius.reports.text.changes import write_changes
from blast_radius.reports.text.divergences import write_divergences
from blast_radius.reports.text.install import write_install
from blast_radius.reports.text.page import Page
from blast_radius.reports.text.reach import write_reach
from blast_radius.reports.text.tools import write_tools
from blast_radius.reports.text.verdict import write_verdict


def render_text(report: Report, *, verbose: bool = False, colour: bool = False) -> str:
    page = Page(colour=colour, verbose=verbose)
    write_verdict(page, report)
    # Before installing, what the installation itself does comes first. In one's own folder, what fails the gate does.
    if report.origin:
        write_install(page, report.inventory)
    write_divergences(page, report.divergences, Sources(report.root))
    write_changes(page, report)
    if not report.origin:
        write_install(page, report.inventory)
    write_inventory(page, report)
    hints = ["`mcp-blast-radius explain TARGET TOOL` shows a tool's call paths."] if report.inventory.tools else []
    return _finished(page, hints)


def render_diff(report: Report, *, verbose: bool = False, colour: bool = False) -> str:
    """Only what changed, and what the comparison cannot vouch for."""
    page = Page(colour=colour, verbose=verbose)
    write_verdict(page, report)
    write_changes(page, report)
    write_divergences(page, [item for item in report.divergences if item.rule != "widened"], Sources(report.root))
    if report.blocking_spots:
        write_blind_spots(page, report)
    return _finished(page, [])


def write_inventory(page: Page, report: Report) -> None:
    write_tools(page, report.inventory)
    write_reach(page, report.inventory)
    write_blind_spots(page, report)
    write_dependencies(page, report.inventory.dependencies)


def _finished(page: Page, hints: list[str]) -> str:
    if hints := ["-v shows everything."] * page.is_abridged + hints:
        page.gap()
        page.line((" ".join(hints), "dim"))
    return page.text()
