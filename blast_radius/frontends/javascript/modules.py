"""Resolves JavaScript imports over a target's list of files, as Node.js and TypeScript would."""

import posixpath
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from blast_radius.frontends.javascript.configs import Configs, entries, expand, leaves
from blast_radius.frontends.javascript.installed import Installed
from blast_radius.frontends.reading import TargetReader
from blast_radius.ir import Modules, Resolution
from blast_radius.model.tree import SourceTree

_SUFFIXES = ("", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".jsx", ".node")
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_OUTPUT_FOLDER = re.compile(r"(^|/)(?:dist|build|lib|out)(?:/(?:esm|cjs|src))?/")
_DATA = re.compile(r".*\.(?:json[c5]?|css|s[ac]ss|less|html|md|txt|ya?ml|toml|svg|png|jpe?g|gif|woff2?|sql|graphql)")
_ROOT = re.compile(r"(?:file:/*)?\$\{root\}/?")
_PACKAGE = re.compile(r"(?:node:|npm:|jsr:)?(?P<name>(?:@[^/]+/)?[^/@]+)(?:@[^/]*)?(?P<path>/.*)?", re.DOTALL)
# Steps of a path into a package that say only which build is meant.
_BUILD_STEPS = frozenset({"", "dist", "lib", "build", "src", "esm", "cjs", "index"})


class ModuleIndex(Modules):
    def __init__(self, tree: SourceTree, is_library: Callable[[str], bool], reader: TargetReader) -> None:
        self._is_library = is_library
        self._configs = Configs(reader)
        self._scopes = {file.path: file.scope for file in tree.files if file.language not in ("python", "shell")}
        self._reader = reader
        self._installed = Installed(tree, self._configs)
        self._resolved: dict[tuple[str, str], Resolution] = {}

    def resolve(self, module: str, importer: str) -> Resolution:
        if not module:
            return Resolution((importer,))
        key = (module, posixpath.dirname(importer))
        if key not in self._resolved:
            self._resolved[key] = self._resolve(*key)
        found = self._resolved[key]
        package = _PACKAGE.fullmatch(module) if self._installed and found.library and not found.paths else None
        if package and not self._is_library(package["name"].partition(".")[0]):
            path = self._first(self._installed.paths(package["name"], package["path"] or "", importer))
            return Resolution((path,)) if path else found
        return found

    def _resolve(self, module: str, folder: str) -> Resolution:
        if path := _path_of(module.partition("?")[0], folder):
            if found := self._file(path):
                return Resolution((found,))
            is_data = _DATA.fullmatch(path) or self._has_no_code(path)
            return (
                Resolution()
                if is_data
                else Resolution(library=module if module[0] == "." else f"./{module.lstrip('/')}")
            )
        package = _PACKAGE.fullmatch(module.replace("bun:", "bun/"))
        aliased = self._first(expand(self._configs.aliases(folder), module))
        if not package or "://" in module or module.startswith("data:"):
            return Resolution((aliased,)) if aliased else Resolution(library=f"./{module[:80]}")
        name, inner = package["name"], package["path"] or ""
        own = aliased or self._in_workspace(name, inner)
        is_library = self._is_library(name.partition(".")[0])
        steps = [step for step in _SCRIPT_SUFFIX.sub("", inner).split("/") if step not in _BUILD_STEPS]
        # An alias holds only where a compiler or bundler applies it, so the library may be what runs.
        library = ".".join([name, *steps]) if is_library or not own else ""
        return Resolution((own,) if own else (), library) if own or not _DATA.fullmatch(inner) else Resolution()

    def _has_no_code(self, path: str) -> bool:
        stem = _SCRIPT_SUFFIX.sub("", path)
        return any(self._reader.is_file(stem + suffix) for suffix in (".json", ".d.ts", "/index.d.ts"))

    def _file(self, path: str, depth: int = 0) -> str | None:
        """`a.js` may mean `a.ts`, and a file that is not built yet may mean its source."""
        path = posixpath.normpath(path)
        for stem in (path, _SCRIPT_SUFFIX.sub("", path)):
            for suffix in _SUFFIXES:
                if stem + suffix in self._scopes:
                    return stem + suffix
        if depth > 2:
            return None
        folder = path.removeprefix(".") if path == "." else path
        others = [*(posixpath.join(folder, main) for main in leaves(self._configs.package(folder).get("main")))]
        others += [posixpath.join(folder, "index"), _OUTPUT_FOLDER.sub(r"\1src/", path)]
        return next((found for other in others if other != path and (found := self._file(other, depth + 1))), None)

    def _first(self, paths: Iterable[str]) -> str | None:
        return next((found for path in paths if (found := self._file(path))), None)

    @cached_property
    def _workspace(self) -> dict[str, str]:
        """The folder of each package that the target itself holds."""
        shipped = [path.split("/")[:-1] for path, scope in self._scopes.items() if scope == "shipped"]
        folders = {"/".join(steps[:count]) for steps in shipped for count in range(len(steps) + 1)}
        return {str(self._configs.package(folder).get("name")): folder for folder in sorted(folders, reverse=True)}

    def _in_workspace(self, name: str, inner: str) -> str | None:
        if (folder := self._workspace.get(name)) is None:
            return None
        exports = self._configs.package(folder).get("exports")
        by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
        paths = [*expand(entries(exports if by_path else {".": exports}), "." + inner), "." + inner, "src" + inner]
        return self._first(posixpath.join(folder, path) for path in paths)

    def matching(self, pattern: str, importer: str) -> list[str] | None:
        path = _path_of(pattern, posixpath.dirname(importer))
        if path is None:
            return None
        stem = _SCRIPT_SUFFIX.sub("", posixpath.normpath(path))
        candidates = [file for file, scope in self._scopes.items() if scope == "shipped" and file != importer]
        return [file for file in candidates if fnmatchcase(_SCRIPT_SUFFIX.sub("", file), stem)] or None

    def constants(self, path: str) -> dict[str, tuple[str, ...]]:
        return {"__file__": ("${root}/" + path,), "__path__": (("${root}/" + posixpath.dirname(path)).rstrip("/"),)}


def _path_of(specifier: str, folder: str) -> str | None:
    """From the target's root, if the specifier is a path and not a package's name."""
    if root := _ROOT.match(specifier):
        return specifier[root.end() :] or "."
    is_path = specifier in (".", "..") or specifier.startswith(("./", "../", "/"))
    return posixpath.join(folder, specifier) if is_path else None
