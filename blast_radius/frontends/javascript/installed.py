"""Finds the file that an import loads in a package that was brought in to be read."""

import posixpath
import re
from collections.abc import Iterator

from blast_radius.frontends.javascript.configs import Configs, expand
from blast_radius.model.tree import SourceTree

_PACKAGE_FOLDER = re.compile(r"(?:node_modules/(?:@[^/]+/)?[^/]+/)+")


class Installed:
    """A package's own dependencies lie in its own `node_modules`, so each gets the version that it asks for."""

    def __init__(self, tree: SourceTree, configs: Configs) -> None:
        self._configs = configs
        self._folders = {_package_of(file.path) for file in tree.files if file.scope == "dependency"} - {""}

    def __bool__(self) -> bool:
        return bool(self._folders)

    def paths(self, name: str, inner: str, importer: str) -> Iterator[str]:
        holder = _package_of(importer)
        is_itself = holder and self._configs.package(holder).get("name") == name
        folder = holder if is_itself else f"{holder}node_modules/{name}/"
        if folder not in self._folders:
            return
        exports = self._configs.package(folder).get("exports")
        if exports is None:
            yield folder + inner.lstrip("/")
            return
        is_by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
        table = exports if is_by_path else {".": exports}
        conditions = ("node", "import" if self._is_module(importer) else "require", "default")
        # An exact entry comes before a pattern, and a longer pattern before a shorter.
        patterns = sorted(table, key=lambda pattern: ("*" in pattern, -pattern.find("*")))
        # `import()` and `createRequire` load the other kind, which may be all that there is.
        for allowed in (conditions, (*conditions, "import", "require")):
            aliases = [(pattern, path) for pattern in patterns for path in _under(table[pattern], allowed)]
            yield from (folder + path for path in expand(aliases, f".{inner}"))

    def _is_module(self, path: str) -> bool:
        if path.endswith((".mjs", ".mts", ".cjs", ".cts")):
            return path[-3] == "m"
        while path:
            path = posixpath.dirname(path)
            if package := self._configs.package(path):
                return package.get("type") == "module"
        return False


def _package_of(path: str) -> str:
    return found[0] if (found := _PACKAGE_FOLDER.match(path)) else ""


def _under(target: object, conditions: tuple[str, ...]) -> Iterator[str]:
    if isinstance(target, str):
        yield target
    elif isinstance(target, dict | list):
        for each in target if isinstance(target, list) else [target[key] for key in target if key in conditions]:
            yield from _under(each, conditions)
