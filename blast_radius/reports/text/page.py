"""Collects lines of output. All text passes through here, which is what keeps a target's text inert."""

import textwrap
from collections.abc import Sequence
from typing import Literal, TypeVar

from blast_radius.reports.inert import inert, without_runner_commands
from blast_radius.reports.secrets import mask_text

WIDTH = 110
"""Fixed, so that the same input gives the same bytes."""
_MAX_COLUMN_WIDTH = 60
"""A longer cell juts out, so that it does not push every other row off the screen."""

Style = Literal["plain", "bold", "dim", "red", "green", "yellow", "blue"]
Span = str | tuple[str, Style]
Item = TypeVar("Item")

_ANSI_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "33", "blue": "34"}


class Page:
    def __init__(self, *, colour: bool, verbose: bool) -> None:
        self.verbose = verbose
        self.is_abridged = False
        self._colour = colour
        self._lines: list[str] = []

    def line(self, *spans: Span) -> None:
        self._lines.append("".join(self._painted(*_styled(span)) for span in spans).rstrip(" "))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, title: str, remark: str = "") -> None:
        self.gap()
        self.line((title, "bold"), (f"  {remark}" if remark else "", "dim"))

    def paragraph(self, lead: str, text: str, style: Style = "plain") -> None:
        """Wrap the text, hanging from the end of `lead`."""
        for index, part in enumerate(wrap(text, WIDTH - len(lead))):
            self.line(" " * len(lead) if index else lead, (part, style))

    def table(self, rows: Sequence[Sequence[Span]]) -> None:
        """Align the rows in columns. A row's last cell takes no part, so a short row can hold a remark."""
        cells = [[_styled(span) for span in row] for row in rows]
        widths: dict[int, int] = {}
        for row in cells:
            for column, (text, _) in enumerate(row[:-1]):
                widths[column] = max(widths.get(column, 0), min(len(_safe(text)), _MAX_COLUMN_WIDTH))
        for row in cells:
            spans: list[Span] = ["  "]
            for column, (text, style) in enumerate(row):
                width = widths.get(column, 0)
                spans += [(text, style), " " * max(2, width + 2 - len(_safe(text))) if width else ""]
            self.line(*spans)

    def first(self, items: Sequence[Item], limit: int) -> Sequence[Item]:
        """The items that there is room for. One more is let in, as saying "1 more" would take its place."""
        if self.verbose or len(items) <= limit + 1:
            return items
        self.is_abridged = True
        return items[:limit]

    def some(self, names: Sequence[str], limit: int) -> str:
        """`a, b and 3 more`"""
        shown = self.first(names, limit)
        return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(shown) < len(names) else "")

    def fit(self, text: str, width: int) -> str:
        """Shorten in the middle, since both ends of a path say something."""
        text = _safe(text)
        if self.verbose or len(text) <= width:
            return text
        self.is_abridged = True
        head = (width - 3) // 3
        return f"{text[:head]}...{text[head + 3 - width :]}"

    def text(self) -> str:
        return without_runner_commands("\n".join(self._lines)) + "\n"

    def _painted(self, text: str, style: Style) -> str:
        text = _safe(text)
        return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m" if self._colour and text and style != "plain" else text


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(_safe(text), width, break_long_words=False, break_on_hyphens=False)


def _safe(text: str) -> str:
    return inert(mask_text(text))


def _styled(span: Span) -> tuple[str, Style]:
    return (span, "plain") if isinstance(span, str) else span
