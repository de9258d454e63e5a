"""The report as one self-contained web page."""

from collections.abc import Sequence

from blast_radius.model.report import Report
from blast_radius.reports.html.document import render_page
from blast_radius.reports.html.view import ReportView


def render_html(reports: Sequence[Report], errors: Sequence[str] = ()) -> str:
    """One page for all the reports, each known by its `label`, and the `errors` of targets that gave none."""
    views = [ReportView(report, f"r{number}") for number, report in enumerate(reports, 1)]
    return render_page("report.html", reports=views, errors=errors)
