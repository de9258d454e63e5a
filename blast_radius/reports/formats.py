"""The formats by name. Each renderer is imported only if it is asked for."""

from collections.abc import Sequence

TYPE_CHECKING = False  # `--help` imports this, and can do without `typing`.
if TYPE_CHECKING:
    from blast_radius.model.report import Report

FORMATS = ("text", "json", "sarif", "markdown", "github", "html")
PIECEMEAL = ("text", "json")
"""Those in which the reports of several targets simply follow each other."""


def render(
    name: str, reports: "Sequence[Report]", errors: "Sequence[str]" = (), *, verbose: bool = False, colour: bool = False
) -> str:
    """`errors` tell of targets that gave no report, lest a document that lacks them read as all clear."""
    match name:
        case "json":
            from blast_radius.reports.json import render_json

            return "".join(map(render_json, reports))
        case "sarif":
            from blast_radius.reports.sarif import render_sarif

            return render_sarif(reports, errors)
        case "markdown":
            from blast_radius.reports.markdown import render_markdown

            return render_markdown(reports, errors, verbose=verbose)
        case "github":
            from blast_radius.reports.github import render_github

            return render_github(reports, errors)
        case "html":
            from blast_radius.reports.html import render_html

            return render_html(reports, errors)
    from blast_radius.reports.text import render_text

    return "\n".join(render_text(report, verbose=verbose, colour=colour) for report in reports)
