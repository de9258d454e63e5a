"""A target's Python modules: shipped ones are lowered at once, others when something imports them."""

from collections.abc import Callable

from blast_radius import ir
from blast_radius.frontends.python.modules import ModuleIndex
from blast_radius.frontends.python.parsing import lower_python
from blast_radius.frontends.workers import lower_files
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.tree import SourceTree


class PythonSources(ModuleIndex):
    def __init__(self, tree: SourceTree, is_library: Callable[[str], bool]) -> None:
        super().__init__(tree.files, is_library, tree.root.resolve().name)
        self._root = tree.root
        self._files = {file.path: file for file in tree.files}
        self.outcomes: dict[str, ir.Function | BlindSpot] = {}
        """Every file that is in scope so far."""

    def read(self, paths: list[str], progress: Callable[[str], None] | None = None) -> None:
        files = [self._files[path] for path in paths]
        self.outcomes.update({file.path: file.obstacle for file in files if file.obstacle})
        # Largest first, so that no worker is left alone with a large file at the end.
        readable = [file.path for file in sorted(files, key=lambda file: -file.size) if not file.obstacle]
        for count, (path, outcome) in enumerate(lower_files(lower_python, self._root, readable), 1):
            self.outcomes[path] = outcome
            if progress:
                progress(f"reading file {count} of {len(readable)}")

    def load(self, path: str) -> ir.Function | None:
        if path in self._files and path not in self.outcomes:
            self.read([path])
        outcome = self.outcomes.get(path)
        return outcome if isinstance(outcome, ir.Function) else None
