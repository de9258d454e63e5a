"""Markdown for a job summary or a comment. A target's text stands only in code spans and fences, where it is inert."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from blast_radius.model.report import Report, Status
from blast_radius.reports.inert import inert, without_runner_commands
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text import write_inventory
from blast_radius.reports.text.blind_spots import write_blind_spots
from blast_radius.reports.text.changes import changes_summary, write_change_lines
from blast_radius.reports.text.divergences import write_divergences
from blast_radius.reports.text.install import write_install
from blast_radius.reports.text.page import Page
from blast_radius.reports.text.verdict import VERDICTS, extent, origin_lines, reason, remarks

_SIGNS = {Status.PASSED: "✅", Status.VIOLATION: "❌", Status.CANNOT_VOUCH: "⚠️"}
_MOST_ERRORS = 10
_MAX_ERROR_LENGTH = 400
_BACKTICKS = re.compile("`+")
_PLAIN = re.compile(r"(?:(?!www\.|gh-)[a-z\d ,.;'()/^-]|~(?!.*~))*", re.ASCII | re.IGNORECASE)


def render_markdown(
    reports: Sequence[Report], errors: Sequence[str] = (), *, verbose: bool = False, most_bytes: int | None = None
) -> str:
    """With `most_bytes`, whole blocks are left out until it fits, the inventories first."""
    headings = (f"### ❌ ERROR: {code(error[:_MAX_ERROR_LENGTH])}\n\n" for error in errors[:_MOST_ERRORS])
    failures = without_runner_commands("".join(headings))
    room = most_bytes and most_bytes - len(failures.encode())
    return failures + (_fitted(reports, verbose, room) if reports else "")


def _fitted(reports: Sequence[Report], verbose: bool, most_bytes: int | None) -> str:
    sections = [_blocks(report, verbose) for report in reports]
    left_out = "*Some of the report is left out here. The job's log has it all.*"
    for kept in range(max(map(len, sections)), 0, -1):
        blocks = [block for section in sections for block in section[:kept]]
        is_whole = len(blocks) == sum(map(len, sections))
        text = without_runner_commands("\n\n".join(blocks if is_whole else [*blocks, left_out])) + "\n"
        if most_bytes is None or len(text.encode()) <= most_bytes:
            return text
    # Not even a heading each fits.
    failing = sum(not report.gate_pass for report in reports)
    return f"### {failing} of {len(reports)} did not pass\n\n{left_out}\n"


def _blocks(report: Report, verbose: bool) -> list[str]:
    def fenced(write: Callable[[Page], None], language: str = "text") -> str:
        page = Page(colour=False, verbose=verbose)
        write(page)
        text = page.text().strip("\n")
        fence = "`" * max(3, _longest_run(text) + 1)
        return f"{fence}{language}\n{text}\n{fence}" if text else ""

    label = f" {code(report.label)}" if report.label else ""
    heading = f"### {_SIGNS[report.verdict]} {VERDICTS[report.verdict][0]}{label}: {prose(reason(report))}"
    summary = " ".join([*map(code, origin_lines(report)), extent(report), *remarks(report)])
    changes = f"**Changes since {prose(report.baseline)}:** {changes_summary(report)}" if report.baseline else ""
    only_blocking = replace(report, inventory=replace(report.inventory, blind_spots=report.blocking_spots))
    inventory = fenced(lambda page: write_inventory(page, report))
    blocks = [
        heading,
        summary,
        "\n\n".join(filter(None, [changes, fenced(lambda page: write_change_lines(page, report.changes), "diff")])),
        fenced(lambda page: write_install(page, report.inventory)) if report.origin else "",
        fenced(lambda page: write_divergences(page, report.divergences, Sources(report.root))),
        fenced(lambda page: write_blind_spots(page, only_blocking)),
        inventory and f"<details><summary>What it can touch</summary>\n\n{inventory}\n\n</details>",
    ]
    return list(filter(None, blocks))


def code(text: str) -> str:
    """A code span, in which nothing is a link, a mention or markup."""
    text = inert(mask_text(text))
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def prose(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and mask_text(text) == text else code(text)


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
