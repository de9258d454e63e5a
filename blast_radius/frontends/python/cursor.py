"""Finds line numbers without libcst's metadata providers, which cost three times the parse."""

import keyword
import re

_KEYWORDS = "|".join(word for word in keyword.kwlist if word not in ("True", "False", "None"))
# All that can stand between two names or literals: punctuation, comments and keywords.
_GAP = re.compile(rf"""(?:[^\w#'"\x80-\U0010ffff]+|#[^\n]*|(?:{_KEYWORDS})(?![\w\x80-\U0010ffff]))*+""")
_UP_TO_BRACKET = re.compile(r"(?:[^#(\[]+|#[^\n]*)*+")


class Cursor:
    """Walks the source in step with the lowering, which must pass every name and literal in order."""

    def __init__(self, source: str, first_line: int = 1) -> None:
        self._source = source
        self._position = 0
        self._counted = 0
        self._line = first_line

    def pass_token(self, text: str) -> None:
        start = _GAP.match(self._source, self._position).end()  # type: ignore[union-attr]
        if self._source.startswith(text, start):
            self._position = start + len(text)
        else:
            self.pass_text(text)  # A token such as `.5` starts with punctuation.

    def pass_text(self, text: str) -> None:
        """For the inside of a formatted string, where `#` starts no comment."""
        start = self._source.find(text, self._position)
        if start >= 0:
            self._position = start + len(text)

    def pass_bracket(self) -> int:
        """Move to the bracket that opens a call or subscript, and give its line."""
        self._position = _UP_TO_BRACKET.match(self._source, self._position).end() + 1  # type: ignore[union-attr]
        return self.line()

    def line(self) -> int:
        self._line += self._source.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line
