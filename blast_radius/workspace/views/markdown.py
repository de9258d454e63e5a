"""Sections as Markdown. A workspace's text stands in code spans unless it is plain words."""

from collections.abc import Iterable, Sequence

from blast_radius.reports.inert import without_runner_commands
from blast_radius.reports.markdown import code, prose
from blast_radius.workspace.views.section import Headline, Section


def as_markdown(top: Headline, sections: Iterable[Section], *, verbose: bool = False) -> str:
    blocks = [f"## {top.status.text}: {top.reason}", " ".join(top.lines)]
    for section in (each for each in sections if each.rows):
        blocks += [f"### {prose(section.title)}", *([f"*{prose(section.remark)}*"] if section.remark else [])]
        rows = [
            [prose(cell.text) for cell in row.cells[:-1]]
            + ["<br>".join([prose(row.cells[-1].text), *map(code, row.details if verbose else ())])]
            for row in section.rows
        ]
        blocks.append("\n".join(map(_line, [section.headers, ["---"] * len(section.headers), *rows])))
    return without_runner_commands("\n\n".join(blocks)) + "\n"


def _line(cells: Sequence[str]) -> str:
    # A `|` ends a cell even within a code span, and a backslash before ours would undo it.
    return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"
