"""The one way in which an analysis reads its target, so that the cache knows all that a result rests on."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from blast_radius.cache.records import digest

Question = Literal["code", "settings", "is_file"]
Answer = tuple[Question, str, str]
"""What was asked of a path, and a digest of what came back."""

_MOST_SETTINGS_BYTES = 1_000_000


class TargetReader:
    """Paths are relative to the root. Each is read once, so a file that changes meanwhile cannot split a scan."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[tuple[Question, str], bytes | str] = {}

    def code(self, path: str) -> bytes | str:
        """The content of a file that discovery listed, or why it cannot be read."""
        return self._ask("code", path)

    def settings(self, path: str) -> bytes:
        """Empty unless the path, which the target may have chosen, leads to a small regular file within it."""
        found = self._ask("settings", path)
        return found if isinstance(found, bytes) else b""

    def is_file(self, path: str) -> bool:
        return bool(self._ask("is_file", path))

    def answers(self) -> list[Answer]:
        return [(question, path, _summary(found)) for (question, path), found in self._found.items()]

    def would_give(self, answers: Iterable[Answer]) -> bool:
        return all(_summary(self._ask(question, path)) == summary for question, path, summary in answers)

    def _ask(self, question: Question, path: str) -> bytes | str:
        if (question, path) not in self._found:
            look: Callable[[str], bytes | str] = getattr(self, f"_{question}")
            try:
                self._found[question, path] = look(path)
            except OSError as error:
                self._found[question, path] = error.strerror or type(error).__name__
        return self._found[question, path]

    def _code(self, path: str) -> bytes | str:
        location = os.path.join(self._root, path)
        if not stat.S_ISREG(os.stat(location).st_mode):
            return "not a regular file"
        with open(location, "rb", buffering=0) as file:
            return file.readall()

    def _settings(self, path: str) -> bytes | str:
        location = self._regular_file(path)
        return location.read_bytes() if location and location.stat().st_size < _MOST_SETTINGS_BYTES else ""

    def _is_file(self, path: str) -> str:
        return "yes" if self._regular_file(path) else ""

    def _regular_file(self, path: str) -> Path | None:
        try:
            location = Path(os.path.realpath(self._root / path))
        except (OSError, ValueError):
            return None
        return location if location.is_relative_to(self._root) and os.path.isfile(location) else None


def _summary(found: bytes | str) -> str:
    return digest(found) if isinstance(found, bytes) else found
