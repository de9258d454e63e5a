"""The line hashes by which GitHub tells that an alert is the same one after the code has moved."""

import re
from collections import Counter
from pathlib import Path

from blast_radius.reports.snippets import read_within

_WINDOW = 100
_END = "\uffff"
_BLANKS = str.maketrans("", "", " \t")
_LINE_END = re.compile(r"\r\n?")


class Fingerprints:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._files: dict[str, list[tuple[bytes, int]]] = {}

    def of(self, source_file: str, line: int) -> str:
        if source_file not in self._files:
            self._files[source_file] = self._windows(source_file)
        windows = self._files[source_file]
        window, occurrence = windows[min(line, len(windows)) - 1]
        value = 0
        for offset in range(0, len(window), 2):
            value = (value * 37 + int.from_bytes(window[offset : offset + 2])) % 2**64
        return f"{value:x}:{occurrence}"

    def _windows(self, source_file: str) -> list[tuple[bytes, int]]:
        """For each line, the UTF-16 units that are hashed, and how often they have occurred so far."""
        text = _LINE_END.sub("\n", read_within(self._root, source_file).decode(errors="replace")).translate(_BLANKS)
        padded = text + _END + "\0" * _WINDOW
        seen: Counter[bytes] = Counter()
        windows = []
        start = 0
        for line in text.split("\n"):
            window = padded[start : start + _WINDOW].encode("utf-16-be")[: 2 * _WINDOW]
            seen[window] += 1
            windows.append((window, seen[window]))
            start += len(line) + 1
        return windows
