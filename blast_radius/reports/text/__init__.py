"""The report for people: the verdict first, then what it rests on."""

from blast_radius.model.report import Report
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.blind_spots import write_blind_spots, write_dependencies
from blast_radius.reports.text.divergences import write_divergences
from blast_radius.reports.text.page import Page
from blast_radius.reports.text.reach import write_reach
from blast_radius.reports.text.tools import write_tools
from blast_radius.reports.text.verdict import write_verdict


def render_text(report: Report, *, verbose: bool = False, colour: bool = False, label: str | None = None) -> str:
    """The report as text. A `label` tells it from those of other targets."""
    page = Page(colour=colour, verbose=verbose)
    write_verdict(page, report, label)
    write_divergences(page, report.divergences, Sources(report.root))
    write_tools(page, report.inventory)
    write_reach(page, report.inventory)
    write_blind_spots(page, report)
    write_dependencies(page, report.inventory.dependencies)
    hints = ["-v shows everything."] if page.is_abridged else []
    if report.inventory.tools:
        hints.append("`mcp-blast-radius explain TARGET TOOL` shows a tool's call paths.")
    if hints:
        page.gap()
        page.line((" ".join(hints), "dim"))
    return page.text()
