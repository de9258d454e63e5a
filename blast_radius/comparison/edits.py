"""Finds the new line behind a divergence whose own line is old, as when a tool gives a helper a new URL."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.inventory import HOLES, CallStep
from blast_radius.model.report import Divergence
from blast_radius.model.tree import SourceTree

_SHORTEST_TELLING_TEXT = 3


class Edits:
    def __init__(self, old: SourceTree, new: SourceTree) -> None:
        self._old = old
        self._new = new

    def with_cause(self, divergence: Divergence) -> Divergence:
        if divergence.severity != "error" or not divergence.target:
            return divergence
        if (divergence.source_file, divergence.line) in self._new_lines:
            return divergence
        return replace(divergence, introduced_at=next(self._causes(divergence), None))

    def _causes(self, divergence: Divergence) -> Iterator[CallStep]:
        """The likeliest first."""
        on_path = [step for step in reversed(divergence.call_path) if (step.source_file, step.line) in self._new_lines]
        text = max(HOLES.split(divergence.target.rpartition("}")[2].lstrip("/")), key=len).encode(errors="replace")
        if len(text) >= _SHORTEST_TELLING_TEXT:
            yield from (step for step in on_path if text in self._new_lines[step.source_file, step.line])
            yield from (CallStep("", *where) for where, line in self._new_lines.items() if text in line)
        yield from on_path

    @cached_property
    def _new_lines(self) -> dict[tuple[str, int], bytes]:
        """Lines of code that stand nowhere in the files that changed, so that a moved line is not new."""
        old, new = _contents(self._old), _contents(self._new)
        before = {line.strip() for path, text in old.items() if new.get(path) != text for line in text.splitlines()}
        return {
            (path, number): line
            for path, text in new.items()
            if old.get(path) != text
            for number, line in enumerate(text.splitlines(), 1)
            if line.strip() not in before
        }


def _contents(tree: SourceTree) -> dict[str, bytes]:
    readable = (file.path for file in tree.files if file.scope == "shipped" and not file.obstacle)
    return {path: Path(tree.root, path).read_bytes() for path in readable}
