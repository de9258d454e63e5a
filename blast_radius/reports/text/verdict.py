"""The opening lines: the verdict, and what it was measured against."""

from collections import Counter

from blast_radius.model.report import Report, Status
from blast_radius.reports.text.page import Page, Style
from blast_radius.reports.text.wording import count

VERDICTS: dict[Status, tuple[str, Style]] = {
    Status.PASSED: ("PASSED", "green"),
    Status.VIOLATION: ("FAILED", "red"),
    Status.CANNOT_VOUCH: ("CANNOT VOUCH", "yellow"),
}


def verdict_line(report: Report) -> str:
    return f"{VERDICTS[report.verdict][0]}{f' {report.label}' if report.label else ''}: {reason(report)}"


def write_verdict(page: Page, report: Report) -> None:
    page.line(VERDICTS[report.verdict], f" {report.label}: " if report.label else ": ", (reason(report), "bold"))
    for line in (*origin_lines(report), extent(report)):
        page.line(line)
    for remark in remarks(report):
        page.line((remark, "yellow"))


def origin_lines(report: Report) -> list[str]:
    """What was fetched, and how to ask for exactly that again. They hold text from the target."""
    origin = report.origin
    if origin is None:
        return []
    release = " ".join(filter(None, [origin.name, origin.version]))
    artifact = f" ({origin.artifact})" if origin.artifact not in ("", origin.name) else ""
    lines = [f"Scanned {release}{artifact}", origin.digest, origin.pin and f"Pin it: {origin.pin}", *origin.notes]
    return list(filter(None, lines))


def remarks(report: Report) -> list[str]:
    """What could be misread from the verdict alone. They hold no text from the target."""
    lines = []
    if not _whole(report):
        advice = (
            "`--policy` sets bounds of your own." if report.origin else "`mcp-blast-radius init` writes a manifest."
        )
        subjects = dict.fromkeys(subject for each in report.partial.values() for subject in each)
        declared = (
            f"What was declared covers only {', '.join(subjects)}."
            if subjects
            else "Nothing was declared in a manifest or policy."
        )
        lines.append(f"{declared} {advice}")
    if report.origin and report.gate_pass and not report.inventory.tools:
        lines.append("No tools were found. If this only starts or wraps a server, scan that server too.")
    if report.gate_pass and (widenings := sum(change.widens for change in report.changes)):
        lines.append(f"It is wider than before in {count(widenings, 'way')}. Review the changes.")
    if report.exit_status is not report.verdict:
        lines.append(f"Advisory mode: the exit status is 0. In enforce mode it would be {report.verdict.value}.")
    return lines


def reason(report: Report) -> str:
    if report.verdict is Status.VIOLATION:
        errors = [divergence for divergence in report.divergences if divergence.severity == "error"]
        broken = {error.declaration for error in errors}
        files = [name for name in report.declarations if name in broken]
        against = ", ".join(files) or "the tools' own annotations"
        if files and broken.difference(files):
            against = "what was declared"
        return f"{count(len(errors), 'divergence')} from {against}"
    if report.verdict is Status.CANNOT_VOUCH:
        return f"no violation found, but {_doubts(report)}"
    if whole := _whole(report):
        code = "the code" if report.complete else "the code that was read"
        return f"{code} stays within {', '.join(whole)}"
    if report.partial:
        return f"nothing was found that {' or '.join(report.partial)} rules out"
    return "all code in scope was read"


def _whole(report: Report) -> list[str]:
    return [name for name in report.declarations if name not in report.partial]


def _doubts(report: Report) -> str:
    spots = report.blocking_spots
    doubts = ["there is no source to read"] if any(spot.kind == "no-source" for spot in spots) else []
    unread = [spot for spot in spots if spot.is_unread_code and spot.kind != "no-source"]
    if files := {spot.name for spot in unread if spot.name == spot.source_file}:
        doubts.append(f"{count(len(files), 'file')} could not be read in full")
    if any(spot.name != spot.source_file for spot in unread):
        doubts.append("it brings in code that was not read")
    if unknown := {spot.name for spot in spots if spot.kind == "unknown-package"}:
        doubts.append(f"nothing is known of {count(len(unknown), 'package')} that the code calls")
    return " and ".join(doubts) or "the scan has blind spots"


def extent(report: Report) -> str:
    inventory = report.inventory
    kinds = Counter(tool.kind for tool in inventory.tools)
    found = [count(kinds[kind], kind) for kind in ("tool", "resource", "prompt", "route") if kinds[kind]]
    extent = f"Read {count(inventory.scanned_files, 'file')}"
    if inventory.excluded_file_count:
        extent += f", skipped {inventory.excluded_file_count:,} (tests, docs, examples, environments)"
    extent += f". Found {', '.join(found) or 'no tools'}"
    if warnings := sum(divergence.severity == "warning" for divergence in report.divergences):
        extent += f"; {count(warnings, 'warning')}"
    return f"{extent}."
