"""Sorts paths into shipped code, peripheral code and environments.

A false skip hides code, so a name counts only where convention leaves no doubt: `docs/` beside
`pyproject.toml` is documentation, but `server/tools/docs/` may be the tools that edit documents.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from blast_radius.model.declaration import MANIFEST_NAME
from blast_radius.model.tree import Scope
from blast_radius.targets.files import MAX_FILE_BYTES
from blast_radius.targets.listing import Entry, Listing

_PROJECT_FILES = frozenset(
    {"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "package.json", "go.mod", "Cargo.toml"}
)
_OWN_FILES = frozenset({"pyproject.toml", MANIFEST_NAME})
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
_ENVIRONMENT_FOLDERS = re.compile(
    r"node_modules|__pypackages__|htmlcov"
    r"|\.(?:tox|nox|eggs|pixi|direnv|yarn|pnpm-store|hypothesis|ipynb_checkpoints|\w+_cache)"
)
_TEST_FOLDERS = re.compile(r"(?:(?:unit|integration|e2e|functional)[-_]?)?tests?|__tests__|testing|e2e|specs?")
_PERIPHERAL_FOLDERS = re.compile(
    r"(?:(?:unit|integration|e2e|functional)[-_]?)?tests?|__tests__|e2e|test[-_]?data|fixtures|coverage|cypress"
    r"|docs?|documentation|examples?|samples?|demos?|tutorials?|notebooks|bench|benchmarks?"
    r"|\.(?:github|gitlab|circleci|buildkite|ci|husky|githooks|devcontainer|vscode|idea|cursor|claude|storybook)"
)
_TEST_SUPPORT_FOLDERS = ("__mocks__", "__fixtures__", "__snapshots__")
_TEST_FILES = re.compile(
    r"(?:test_.*|.*_test|tests|conftest)\.py|.*_test\.go"
    r"|.*\.(?:test|spec|test-d|spec-d|e2e-spec|stories|bench|cy)\.[cm]?[jt]sx?"
)
_TOOLING_FILES = re.compile(
    r"(?:noxfile|toxfile|fabfile|dodo|locustfile)\.py|\.\w+rc\.[cm]?js"
    r"|(?:eslint|prettier|stylelint|commitlint|lint-staged|jest|vitest|playwright|cypress|karma|ava|stryker|knip"
    r"|vite|webpack|rspack|rollup|rolldown|tsup|tsdown|esbuild|babel|tailwind|postcss|next|nuxt|svelte|astro"
    r"|typedoc|release)(?:\.[\w-]+)?\.conf(?:ig)?(?:\.[\w-]+)?\.[cm]?[jt]s"
    r"|(?:gulpfile(?:\.babel)?|gruntfile|(?:jest|vitest)\.(?:setup|workspace)|webpack\.(?:common|dev|prod))\.[cm]?[jt]s"
)
_IMPORTS_TEST_RUNNER = re.compile(rb"^(?:import|from)[ \t]+(?:pytest|unittest)\b", re.MULTILINE)


class Layout:
    """What each folder of a target is for."""

    def __init__(self, root: Path, listing: Listing) -> None:
        self._root = root
        self._names = listing.folders
        top = self._names[""]
        self._is_wheel = top.isdisjoint(_PROJECT_FILES) and any(name.endswith(".dist-info") for name in top)
        self._above_tests = _folders_above_tests(listing)
        self._projects: set[str] = set()
        self._packages: set[str] = set()
        self._scopes: dict[str, Scope] = {}
        for folder in self._names:
            self._classify(folder)

    def is_project(self, folder: str) -> bool:
        """Whether the folder is the top of a source project, where `setup.py` is a build script."""
        return folder in self._projects

    def scope_of(self, entry: Entry) -> Scope:
        if entry.kind in ("outward-link", "closed-folder", "link-limit") and entry.path:
            if os.path.exists(self._root / entry.path / "pyvenv.cfg"):
                return "environment"
            if (scope := self._scope_of_folder(entry.path, frozenset())) != "shipped":
                return scope
        scope = self._scopes[entry.folder]
        return "peripheral" if scope == "shipped" and self._is_peripheral_file(entry) else scope

    def _classify(self, folder: str) -> None:
        names = self._names[folder]
        parent, _, name = folder.rpartition("/")
        self._scopes[folder] = self._scope_of_folder(folder, names) if folder else "shipped"
        has_project_file = not names.isdisjoint(_PROJECT_FILES)
        if not folder:
            is_bare = "PKG-INFO" not in names and names & _PROJECT_FILES <= {"setup.py"}
            is_package = self._is_wheel or ("__init__.py" in names and is_bare)
        else:
            is_package = "__init__.py" in names or (
                not has_project_file and (name == "src" or parent in self._packages)
            )
        if is_package or self._is_wheel:
            self._packages.add(folder)
        elif has_project_file or not folder:
            self._projects.add(folder)

    def _scope_of_folder(self, folder: str, names: frozenset[str]) -> Scope:
        parent, _, name = folder.rpartition("/")
        if self._scopes[parent] == "environment" or self._is_environment(folder, names):
            return "environment"
        name = name.lower()
        if name in _TEST_SUPPORT_FOLDERS or (parent in self._projects and _PERIPHERAL_FOLDERS.fullmatch(name)):
            return "peripheral"
        holds_tests = _TEST_FOLDERS.fullmatch(name) and folder in self._above_tests
        # Inside a package, `testing/test_connection.py` may well be a feature.
        if holds_tests and (parent not in self._packages or "tests" in name or "conftest.py" in names):
            return "peripheral"
        return self._scopes[parent]

    def _is_environment(self, folder: str, names: frozenset[str]) -> bool:
        name = folder.rpartition("/")[2]
        # Python acts on whatever an installer copies from a wheel.
        if "__init__.py" in names or (self._is_wheel and folder.partition("/")[0].endswith(".data")):
            return False
        is_marked = not names.isdisjoint(_ENVIRONMENT_MARKERS) and names.isdisjoint(_OWN_FILES)
        if is_marked or _ENVIRONMENT_FOLDERS.fullmatch(name):
            return True
        # `python -m venv .` mixes an environment with the project's own files.
        is_part = name == "site-packages" or (name in ("bin", "Scripts") and "activate" in names)
        return is_part and any("pyvenv.cfg" in self._names[each] for each in _folders_above(folder))

    def _is_peripheral_file(self, entry: Entry) -> bool:
        name = entry.name.lower()
        is_tooling = entry.folder in self._projects and _TOOLING_FILES.fullmatch(name)
        if is_tooling or (name.endswith(".ipynb") and not self._is_wheel):
            return True
        if not _TEST_FILES.fullmatch(name):
            return False
        is_plainly_a_test = entry.folder not in self._packages or name == "conftest.py" or not name.endswith(".py")
        if is_plainly_a_test and not self._is_wheel:
            return True
        return entry.kind == "file" and self._imports_test_runner(entry.path)

    def _imports_test_runner(self, path: str) -> bool:
        try:
            with open(self._root / path, "rb") as file:
                return _IMPORTS_TEST_RUNNER.search(file.read(MAX_FILE_BYTES)) is not None
        except OSError:
            return False


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _folders_above_tests(listing: Listing) -> set[str]:
    folders: set[str] = set()
    for entry in listing.entries:
        if _TEST_FILES.fullmatch(entry.name.lower()):
            folder = entry.folder
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
    return folders
