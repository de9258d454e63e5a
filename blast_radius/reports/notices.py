"""What a report has to say about single places, for the formats that pin messages to code."""

import os
from collections.abc import Iterator

from msgspec import Struct

from blast_radius.model.checks import CHECKS
from blast_radius.model.inventory import CallStep
from blast_radius.model.report import Divergence, Report, Severity
from blast_radius.reports.inert import inert
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.changes import by_concern, differing_parts

HELP: dict[str, str] = {
    **CHECKS,
    "blind-spot": "The scan could not see into some code, so it cannot vouch for it.",
    "changed": "Something that a reviewer should know of has changed since the baseline.",
}
_MOST_TOOLS = 5


class Notice(Struct, frozen=True):
    """Its text is masked and on one line. Paths are relative to the report's root."""

    rule: str
    severity: Severity
    message: str
    source_file: str
    line: int
    column: int = 0
    fix: str = ""
    call_path: tuple[CallStep, ...] = ()
    introduced_at: CallStep | None = None


def list_notices(report: Report) -> list[Notice]:
    """The worst first."""
    severities = ["error", "warning", "note"]
    return sorted(_notices(report), key=lambda notice: severities.index(notice.severity))


def _notices(report: Report) -> Iterator[Notice]:
    for divergence in report.divergences:
        yield _of_divergence(divergence)
    for spot in report.blocking_spots:
        message = _safe(f"Cannot vouch for this code: {spot.message}")
        yield Notice("blind-spot", "error", message, spot.source_file, spot.line, spot.column)
    spoken_for = {item.target for item in report.divergences if item.severity == "error" and item.target}
    for change in by_concern(report.changes):
        if change.direction != "removed" and change.source_file and change.target not in spoken_for:
            text = differing_parts(change)[1]
            tools = _tools(change.tools) if change.capability else ""
            message = f"Since {report.baseline}: {change.message}" + (f': "{text}"' if text else "") + f".{tools}"
            severity: Severity = "warning" if change.widens else "note"
            yield Notice("changed", severity, _safe(message), change.source_file, change.line, change.column)


def _of_divergence(divergence: Divergence) -> Notice:
    broken = (
        os.path.basename(divergence.declaration) if os.path.isabs(divergence.declaration) else divergence.declaration
    )
    breaks = f" Breaks {broken}." if broken and divergence.severity != "note" else ""
    message = f"This {divergence.message}.{_tools(divergence.tools)}{breaks}"
    return Notice(
        divergence.rule,
        divergence.severity,
        _safe(message),
        divergence.source_file,
        divergence.line,
        divergence.column,
        _safe(divergence.fix),
        divergence.call_path,
        divergence.introduced_at,
    )


def _tools(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_TOOLS} more" if len(names) > _MOST_TOOLS else ""
    return f" Reached by {', '.join(names[:_MOST_TOOLS])}{more}." if names else ""


def _safe(text: str) -> str:
    return inert(mask_text(text))


def in_repository(report: Report, source_file: str) -> str:
    """The path from the top of the checkout. A file elsewhere, such as a policy, goes by its name alone."""
    if os.path.isabs(source_file):
        return os.path.basename(source_file)
    return os.path.normpath(report.folder_in_repository + source_file).replace(os.sep, "/")
