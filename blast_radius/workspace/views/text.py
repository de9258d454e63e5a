"""Sections for a terminal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from blast_radius.reports.text.page import WIDTH, Page, Span, wrap
from blast_radius.workspace.views.section import Headline, Row, Section

_WIDEST_CELL = 42
_NARROWEST_LAST_CELL = 30
_LEADS = {"where": "  --> ", "fix": "  fix: "}


def as_text(top: Headline, sections: Iterable[Section], *, colour: bool = False, verbose: bool = False) -> str:
    page = Page(colour=colour, verbose=verbose)
    page.line(top.status, ": ", (top.reason, "bold"))
    for line in top.lines:
        page.line(line)
    for section in (each for each in sections if each.rows):
        write_section(page, section)
    if page.is_abridged:
        page.gap()
        page.line(("Some of it is left out. --verbose shows it all.", "dim"))
    return page.text()


def write_section(page: Page, section: Section) -> None:
    page.heading(section.title, section.remark)
    shown = _of_each_kind(page, section)
    (_write_prose if section.is_prose else _write_table)(page, section.headers, shown)
    if len(shown) < len(section.rows):
        page.line((f"  ... and {len(section.rows) - len(shown)} more", "dim"))
    page.is_abridged |= not page.verbose and any(row.details for row in shown)


def _of_each_kind(page: Page, section: Section) -> list[Row]:
    """Many rows that start alike must not crowd out the others."""
    seen: Counter[str] = Counter()
    turns = []
    for index, row in enumerate(section.rows):
        first = row.cells[0]
        seen[first.text] += 1
        turns.append((first.tone != "red", seen[first.text], index) if section.is_prose else (False, 0, index))
    return [section.rows[index] for index in sorted(turn[2] for turn in page.first(sorted(turns), section.limit))]


def _write_prose(page: Page, headers: Sequence[str], rows: Sequence[Row]) -> None:
    for row in rows:
        page.line("  ", row.cells[0], " ", row.cells[1])
        for header, cell in zip(headers[2:], row.cells[2:], strict=True):
            page.paragraph("  " + _LEADS.get(header, "  "), cell.text, cell.tone)
        for detail in row.details if page.verbose else ():
            page.paragraph("    ", detail, "dim")


def _write_table(page: Page, headers: Sequence[str], rows: Sequence[Row]) -> None:
    """The last cell wraps within its column."""
    heads: list[list[Span]] = [[(page.fit(text, _WIDEST_CELL), tone) for text, tone in row.cells[:-1]] for row in rows]
    widths = [max(len(header), *(len(head[index][0]) for head in heads)) for index, header in enumerate(headers[:-1])]
    room = max(_NARROWEST_LAST_CELL, WIDTH - sum(width + 2 for width in widths) - 2)
    table: list[list[Span]] = [[(header, "dim") for header in headers]] if len(headers) > 2 else []
    for head, row in zip(heads, rows, strict=True):
        last = row.cells[-1]
        for index, part in enumerate(wrap(last.text, room) or [""]):
            table.append([*([""] * len(head) if index else head), (part, last.tone)])
        for detail in row.details if page.verbose else ():
            table += [[("    " * (1 + bool(n)) + part, "dim")] for n, part in enumerate(wrap(detail, WIDTH - 10))]
    page.table(table)
