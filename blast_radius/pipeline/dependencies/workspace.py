"""A scratch copy of a target's code, with its dependencies laid in beside it."""

import os
import posixpath
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.tree import CodeFile, SourceTree
from blast_radius.pipeline.dependencies.packages import Package
from blast_radius.sources.scratch import Scratch

# Following calls through a framework takes minutes, and rules describe it better.
MAX_PACKAGE_BYTES = 3_000_000
MAX_TOTAL_BYTES = 10_000_000


class Workspace:
    def __init__(self, tree: SourceTree) -> None:
        self.scratch = Scratch()
        self._tree = tree
        self._files: dict[str, CodeFile] = {}
        self._is_copied = False
        self._size = 0
        self.root = self.scratch.folder / (tree.root.name or "root")
        self.holders: dict[str, Package] = {}
        """The package of each file that was laid in."""

    @property
    def tree(self) -> SourceTree:
        if not self._is_copied:
            return self._tree
        return replace(self._tree, root=self.root, files=tuple(self._files[path] for path in sorted(self._files)))

    def add(self, package: Package) -> None:
        size = sum(file.size for file in package.files if not file.obstacle)
        if size > MAX_PACKAGE_BYTES:
            raise GateError(f"it holds more code than the limit of {MAX_PACKAGE_BYTES // 10**6} MB for a dependency")
        if self._size + size > MAX_TOTAL_BYTES:
            raise GateError(f"the limit of {MAX_TOTAL_BYTES // 10**6} MB of code for all dependencies was reached")
        self._size += size
        if not self._is_copied:
            own = [file for file in self._tree.files if file.scope != "environment"]
            _copy(own, self._tree.root, self.root)
            self._files, self._is_copied = {file.path: file for file in own}, True
        if any(package.place + file.path in self._files for file in package.files):
            raise GateError("its files have the same names as others")
        _copy(package.files, package.folder, self.root / package.place)
        for file in package.files:
            path = package.place + file.path
            obstacle = file.obstacle and replace(file.obstacle, name=path, source_file=path)
            self._files[path] = CodeFile(path, file.language, "dependency", file.size, obstacle)
            self.holders[path] = package


def _copy(files: Sequence[CodeFile], source: Path, copy: Path) -> None:
    """Code and JSON. Of the other files beside them only the names count, so those are left empty."""
    code = {file.path for file in files if not file.obstacle}
    folders = {"/".join(file.path.split("/")[:count]) for file in files for count in range(file.path.count("/") + 1)}
    source = source.resolve()
    for folder in sorted(folders | {""}):
        (copy / folder).mkdir(parents=True, exist_ok=True)
        for entry in os.scandir(source / folder):
            path = posixpath.join(folder, entry.name)
            if not Path(os.path.realpath(entry)).is_relative_to(source):
                continue
            if entry.is_dir():
                (copy / path).mkdir(exist_ok=True)
            elif entry.is_file() and (path in code or path.endswith(".json")):
                shutil.copyfile(entry, copy / path)
            elif not os.path.lexists(copy / path):
                (copy / path).touch()
