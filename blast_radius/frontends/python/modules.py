"""Resolves Python imports over a target's list of files, without the live import system."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable

from blast_radius.frontends.python.scopes import BUILTINS
from blast_radius.frontends.reading import TargetReader
from blast_radius.ir import Modules, Resolution
from blast_radius.model.tree import SITE_PACKAGES, CodeFile, SourceTree

_IMPORTABLE = (".py", ".pyw", ".pyc", ".so", ".pyd")
_VENDORED = re.compile(r"(?:.*/)?_?vendor(?:ed)?/(.+?)(?:/__init__)?\.py")


class ModuleIndex(Modules):
    def __init__(self, tree: SourceTree, is_library: Callable[[str], bool], reader: TargetReader) -> None:
        self._is_library = is_library
        self._root_name = tree.root.name
        self._has_dependencies = any(file.scope == "dependency" for file in tree.files)
        # Folder -> name -> the module's file, or `folder/` for a package with no `__init__`.
        self._children: dict[str, dict[str, str]] = defaultdict(dict)
        self._folders_with: dict[str, list[str]] = defaultdict(list)
        self._packages: dict[str, str] = {}
        self._vendored: dict[str, str] = {}
        self._resolved: dict[tuple[str, str], Resolution] = {}
        importable = [file for file in tree.files if file.path.lower().endswith(_IMPORTABLE)]
        for file in sorted(importable, key=lambda file: file.language != "python"):
            self._add(file)
            if (match := _VENDORED.fullmatch(file.path)) and is_library(match[1].partition("/")[0]):
                self._vendored[file.path] = match[1].replace("/", ".")

    def _add(self, file: CodeFile) -> None:
        folder, filename = posixpath.split(file.path)
        name, path = filename.partition(".")[0], file.path
        if name == "__init__":
            path = self._packages.setdefault(folder, path)
            folder, name = posixpath.split(folder)
        while name:
            known = self._children[folder].get(name)
            if known is None and file.scope not in ("environment", "dependency"):
                self._folders_with[name].append(folder)
            if known is None or (not path.endswith("/") and (known.endswith("/") or _is_package(path))):
                self._children[folder][name] = path
            if known is not None:
                return
            path = folder + "/"
            folder, name = posixpath.split(folder)

    def resolve(self, module: str, importer: str) -> Resolution:
        key = (module, posixpath.dirname(importer))
        if key not in self._resolved:
            found = self._relative(*key) if module.startswith(".") else self._absolute(*key)
            self._resolved[key] = self.as_vendored(found, importer)
        return self._resolved[key]

    def as_vendored(self, found: Resolution, importer: str) -> Resolution:
        """A bundled copy of a library is used as that library. Its own code is read all the same."""
        if len(found.paths) == 1 and self.is_vendored(found.paths[0]) and not self.is_vendored(importer):
            return Resolution(library=self._vendored[found.paths[0]], also_loads=found.paths)
        return found

    def is_vendored(self, path: str) -> bool:
        return path in self._vendored

    def _relative(self, module: str, folder: str) -> Resolution:
        name = module.lstrip(".")
        for _ in range(len(module) - len(name) - 1):
            folder = posixpath.dirname(folder)
        path = self._find(folder, name)
        return Resolution((path,)) if path else Resolution(library=module)

    def _absolute(self, module: str, folder: str) -> Resolution:
        top, _, rest = module.partition(".")
        installed = self._find(SITE_PACKAGES, module) if self._has_dependencies else None
        if installed and self._is_library(top):  # They share a namespace, whose folder is not ours to answer for.
            return Resolution(library=module) if installed.endswith("/") else Resolution((installed,))
        otherwise = Resolution((installed,)) if installed else Resolution(library=module)
        if self._has_dependencies and folder.partition("/")[0] == SITE_PACKAGES:
            return otherwise
        near = [self._import_root(folder), "", "src"]
        paths = [path for root in near if (path := self._find(root, module))][:1]
        if top == self._root_name and "" in self._packages:  # The target is itself the package.
            paths = [path for path in [self._find("", rest)] if path] or paths
        if self._is_library(top):
            # Once installed, the standard library wins over a file of its name, and any package over a bare
            # folder; and a package such as `google` can be part ours, part theirs.
            ours = paths and not paths[0].endswith("/") and top not in sys.stdlib_module_names
            return Resolution(tuple(paths), "" if ours else module)
        # Code can add any folder to its search path, so an otherwise unknown name may be anywhere.
        for roots in ([folder], self._folders_with.get(top, [])):
            paths = paths or [path for root in roots if (path := self._find(root, module))]
        return Resolution(tuple(paths)) if paths else otherwise

    def _import_root(self, folder: str) -> str:
        """The folder that a module's own absolute imports start from."""
        while folder and folder in self._packages:
            folder = posixpath.dirname(folder)
        return folder

    def _find(self, folder: str, module: str) -> str | None:
        if not module:
            return self._packages.get(folder, folder + "/")
        *packages, name = module.split(".")
        return self._children.get(posixpath.join(folder, *packages), {}).get(name)

    def parents(self, path: str) -> list[str]:
        folder = posixpath.dirname(path)
        if _is_package(path):
            if not folder:
                return []
            folder = posixpath.dirname(folder)
        return [self._packages[folder]] if folder in self._packages else []

    def submodules(self, path: str) -> dict[str, str]:
        return self._children.get(posixpath.dirname(path).strip("/"), {}) if _is_package(path) else {}

    def constants(self, path: str) -> dict[str, tuple[str, ...]]:
        folder, filename = posixpath.split(path)
        root = self._import_root(folder)
        package = folder[len(root) :].strip("/").replace("/", ".")
        if not root and "" in self._packages:
            package = f"{self._root_name}.{package}".strip(".")
        name = package if _is_package(path) else f"{package}.{filename.partition('.')[0]}".strip(".")
        return {
            "__file__": ("${root}/" + path,),
            "__path__": ("${root}/" + folder,),
            "__name__": (name,),
            "__package__": (package,),
        }

    def is_builtin(self, name: str) -> bool:
        return name in BUILTINS


def _is_package(path: str) -> bool:
    return path.endswith("/") or posixpath.basename(path).startswith("__init__.")
