"""Short, safe excerpts of a target's source."""

import io
import re
import textwrap
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from blast_radius.model.places import Located
from blast_radius.reports.inert import inert
from blast_radius.reports.secrets import mask_fragment, mask_shell, mask_source

MAX_COLUMNS = 96
_MAX_MASKED_COLUMNS = 1000
"""Lines are masked before they are cut to size, so that half a secret cannot get through."""
_MASKED_LEAD = 160
_SHOWN_LEAD = 32
"""A call's column is that of its bracket, so this holds the name of what is called."""
_MAX_FILE_BYTES = 30_000_000
_CUT = "..."

_PYTHON_NAME = re.compile(r"\.pyw?\Z", re.IGNORECASE)
_PYTHON_SHEBANG = re.compile(rb"#![^\n]{0,200}?\b(?:python|pypy|uv\b)")
_JAVASCRIPT_NAME = re.compile(r"\.[cm]?[jt]sx?\Z", re.IGNORECASE)
_JAVASCRIPT_SHEBANG = re.compile(rb"#![^\n]{0,200}?\b(?:node|deno|bun|tsx)\b")
# Further back than the last string, there is no telling code from the inside of a string.
_CODE_BEFORE = re.compile(r"""(?:(?:\b\w+\()?(?:"[\w:-]*"|'[\w:-]*'))?[^"'`]*\Z""")
_WORD_START = re.compile(r"(?<![\w$])[\w$]")


class _File(NamedTuple):
    lines: list[str]
    mask: Callable[[str], str] = mask_source


class Sources:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._files: dict[str, _File] = {}

    def excerpt(self, item: Located, max_lines: int = 1) -> list[tuple[int, str]]:
        """The line, and those after it while a bracket is open, each with its number. With a column, a window."""
        if item.source_file not in self._files:
            self._files[item.source_file] = self._read(item.source_file)
        file = self._files[item.source_file]
        lines = file.lines[item.line - 1 : item.line - 1 + max_lines]
        if item.column and lines:
            return [(item.line, _window(lines[0], item.column - 1, file.mask))]
        taken: list[str] = []
        depth = 0
        for line in lines:
            text = line[:_MAX_MASKED_COLUMNS].expandtabs(4).rstrip()
            taken.append(text)
            depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
            if depth <= 0:
                break
        if not any(taken):
            return []
        # Masked as one text, because a value may be on the line after its name.
        masked = file.mask(textwrap.dedent("\n".join(taken))).split("\n")
        return [(number, _cut(inert(text))) for number, text in enumerate(masked, start=item.line)]

    def _read(self, source_file: str) -> _File:
        try:
            return _decoded(source_file, read_within(self._root, source_file))
        except (SyntaxError, ValueError, LookupError):
            return _File([])


def read_within(root: Path, source_file: str) -> bytes:
    """Empty unless it is a regular file below `root`, which is resolved, and small enough to have been scanned."""
    try:
        path = (root / source_file).resolve()
        is_source = path.is_relative_to(root) and path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES
        return path.read_bytes() if is_source else b""
    except (OSError, RuntimeError, ValueError):
        return b""


def _decoded(name: str, content: bytes) -> _File:
    """Each language's lines, as its parser numbers them."""
    named_javascript = _JAVASCRIPT_NAME.search(name)
    if _PYTHON_NAME.search(name) or (not named_javascript and _PYTHON_SHEBANG.match(content)):
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        return _File(list(io.TextIOWrapper(io.BytesIO(content), encoding)))
    text = content.decode("utf-8-sig", errors="replace")
    if named_javascript or _JAVASCRIPT_SHEBANG.match(content):
        return _File(re.split(r"\r\n?|\n", text), mask_source)
    return _File(text.split("\n"), mask_shell)


def _window(line: str, start: int, mask: Callable[[str], str]) -> str:
    """What stands at `start`, and a little before it. The cost does not depend on the line's length."""
    before = _CODE_BEFORE.search(line[max(0, start - _MASKED_LEAD) : start])
    lead = before[0] if before else ""
    end = start + _MAX_MASKED_COLUMNS
    masked = mask(mask_fragment(lead + line[start:end])).rstrip()
    masked_start = min(len(mask(mask_fragment(lead))), len(masked))
    word = _WORD_START.search(masked, max(0, masked_start - _SHOWN_LEAD), masked_start)
    shown_from = word.start() if word else masked_start
    opening = _CUT if shown_from or len(lead) < start else ""
    return _cut(opening + inert(masked[shown_from:]) + (_CUT if end < len(line) else ""))


def _cut(text: str) -> str:
    return text if len(text) <= MAX_COLUMNS else text[: MAX_COLUMNS - len(_CUT)] + _CUT
