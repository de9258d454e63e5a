"""A titled table, which each format lays out in its own way."""

from collections.abc import Sequence
from typing import NamedTuple

from blast_radius.reports.text.page import Style


class Cell(NamedTuple):
    text: str
    tone: Style = "plain"


class Row(NamedTuple):
    cells: Sequence[Cell]
    """The longest comes last."""
    details: Sequence[str] = ()
    """Shown behind a fold, or with `--verbose`."""
    anchor: str = ""


class Section(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Row]
    remark: str = ""
    limit: int = 20
    """How many rows a text report shows unless it is verbose."""
    is_prose: bool = False
    """Whether a terminal shows each row as a few lines: the first two cells, and then one for each other cell."""


class Headline(NamedTuple):
    status: Cell
    reasons: Sequence[str]
    lines: Sequence[str]
    """Like the reasons, they hold no text from the workspace."""

    @property
    def reason(self) -> str:
        return ", ".join(self.reasons) or "nothing to report"


def row(*cells: str | Cell, details: Sequence[str] = (), anchor: str = "") -> Row:
    return Row([Cell(cell) if isinstance(cell, str) else cell for cell in cells], details, anchor)
