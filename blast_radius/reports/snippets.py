"""Short, safe excerpts of a target's source."""

import textwrap
import tokenize
from pathlib import Path

from blast_radius.reports.inert import inert
from blast_radius.reports.secrets import mask_source

MAX_COLUMNS = 96
_MAX_MASKED_COLUMNS = 1000
"""Lines are masked before they are cut to size, so that half a secret cannot get through."""


class Sources:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._lines: dict[str, list[str]] = {}

    def excerpt(self, source_file: str, line: int, max_lines: int = 1) -> list[tuple[int, str]]:
        """The line, and those after it while a bracket is open, each with its number."""
        if source_file not in self._lines:
            self._lines[source_file] = self._read(source_file)
        taken: list[str] = []
        depth = 0
        for text in self._lines[source_file][line - 1 : line - 1 + max_lines]:
            taken.append(text[:_MAX_MASKED_COLUMNS].expandtabs(4).rstrip())
            depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
            if depth <= 0:
                break
        if not any(taken):
            return []
        # Masked as one text, because a value may be on the line after its name.
        masked = mask_source(textwrap.dedent("\n".join(taken))).split("\n")
        return [(number, _cut(inert(text))) for number, text in enumerate(masked, start=line)]

    def _read(self, source_file: str) -> list[str]:
        try:
            path = (self._root / source_file).resolve()
            if not (path.is_relative_to(self._root) and path.is_file()):
                return []
            with tokenize.open(path) as file:
                return list(file)
        except (OSError, SyntaxError, ValueError, LookupError):
            return []


def _cut(text: str) -> str:
    return text if len(text) <= MAX_COLUMNS else f"{text[: MAX_COLUMNS - 3]}..."
