"""Finds the script that `source` or a command names."""

import posixpath
from collections.abc import Callable

from blast_radius.frontends.reading import TargetReader
from blast_radius.ir import Modules, Resolution
from blast_radius.model.tree import SourceTree

_ROOT = "${root}"


class ModuleIndex(Modules):
    def __init__(self, tree: SourceTree, is_library: Callable[[str], bool], reader: TargetReader) -> None:
        self._is_library = is_library
        self._scripts = {file.path for file in tree.files if file.language == "shell"}

    def resolve(self, module: str, importer: str) -> Resolution:
        """A path names a script. The folder that a script is started in is not known: its own, or the root."""
        if "/" not in module:
            return Resolution(library=module if self._is_library(module) else "")
        folders = ("",) if module.startswith(_ROOT) else (posixpath.dirname(importer), "")
        paths = [posixpath.normpath(posixpath.join(folder, module.removeprefix(_ROOT + "/"))) for folder in folders]
        return Resolution(tuple(path for path in dict.fromkeys(paths) if path in self._scripts))

    def constants(self, path: str) -> dict[str, tuple[str, ...]]:
        # npm runs a package's scripts in its folder.
        folder, name = posixpath.split(f"{_ROOT}/{path}")
        return {"0": (f"{_ROOT}/{path}",), "<first folder>": (folder if name == "package.json" else ".",)}
