"""A target's files in one language: shipped ones are lowered at once, others when something imports them."""

from collections.abc import Callable, Sequence

from blast_radius import ir
from blast_radius.frontends import parser_of
from blast_radius.frontends.workers import lower_files
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.tree import CodeFile, SourceTree


class LoweredFiles:
    def __init__(self, tree: SourceTree, language: str) -> None:
        self._root = tree.root
        self._language = language
        self._files = {file.path: file for file in tree.files}
        self.outcomes: dict[str, ir.Function | BlindSpot] = {}
        """Every file that is in scope so far."""

    def read(
        self,
        files: Sequence[CodeFile],
        progress: Callable[[str], None] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        self.outcomes.update({file.path: file.obstacle for file in files if file.obstacle})
        # Largest first, so that no worker is left alone with a large file at the end.
        readable = [file.path for file in sorted(files, key=lambda file: -file.size) if not file.obstacle]
        for count, (path, outcome) in enumerate(lower_files(self._language, self._root, readable, meanwhile), 1):
            self.outcomes[path] = outcome
            if progress:
                progress(f"reading file {count} of {len(readable)}")

    def load(self, path: str) -> ir.Function | None:
        """None if there is no code to run there, or it could not be read."""
        if path in self._files and path not in self.outcomes:
            parser_of(self._language)  # Or each of these workers would import it anew.
            self.read([self._files[path]])
        outcome = self.outcomes.get(path)
        return outcome if isinstance(outcome, ir.Function) else None
