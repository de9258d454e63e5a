"""Finds the JavaScript files that are copies of others: a build of its source, or one build in two formats."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from blast_radius.inventory.twins import Twins
from blast_radius.model.tree import SourceTree

_SCRIPT = re.compile(r"(?P<stem>.+?)(?P<suffix>(?:\.(?:esm|cjs|umd|min))*\.[cm]?[jt]sx?)", re.DOTALL)
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_FORMAT = r"(?:esm?|cjs|mjs|commonjs|umd)"
_FORMAT_FOLDER = re.compile(rf"{_FORMAT}/")
_OUTPUT_FOLDER = re.compile(rf"(?:dist|build|lib|out)(?:[-_.]{_FORMAT})?|esm|cjs")
_SECOND_CHOICE = re.compile(r"cjs|commonjs|umd|\.min")
_SOURCE_FOLDERS = ("src/", "source/")
_TSCONFIG = re.compile(r"tsconfig(?:\.[\w.-]+)?\.json")
# Not parsed, as a tsconfig may hold comments.
_OUT_DIR = re.compile(rb'^(?![ \t]*/[/*])[^\n]*?"outDir"\s*:\s*"([^"\n]+)"', re.MULTILINE)
_BUNDLER_CONFIG = re.compile(r"(?:webpack|rollup|rolldown|rspack|vite|tsup|tsdown|esbuild)\.config\.\w+")
_NEVER_PUBLISHED = frozenset(
    {".git", ".gitignore", ".npmignore", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"}
)
_MAX_CONFIG_BYTES = 64 * 1024
_MAX_SCRIPT_BYTES = 64 * 1024 * 1024


class _Script(NamedTuple):
    path: str
    output: str
    """The folder, below its project, that it may have been built into. Like all folders here, it ends in `/`."""
    variant: str
    """What it shares with the rest of its build, but not with a build in another format."""
    stem: str
    """The path within the project or the build, without a suffix."""

    @property
    def is_typescript(self) -> bool:
        return self.path.endswith(_TYPESCRIPT)


def find_twins(tree: SourceTree) -> list[Twins]:
    layout = _Layout(tree.root)
    paths = [
        file.path
        for file in tree.files
        if file.scope == "shipped" and not file.obstacle and _SCRIPT.fullmatch(file.path) and ".d." not in file.path
    ]
    outputs = layout.configured_outputs(paths)
    projects: dict[str, list[_Script]] = defaultdict(list)
    for path in paths:
        project, output = layout.project_and_output(path, outputs)
        projects[project].append(_script(path, project, output))
    return [twins for project, scripts in projects.items() for twins in _twins(layout, project, scripts, outputs)]


def _script(path: str, project: str, output: str) -> _Script:
    if path.endswith(_TYPESCRIPT):
        output = ""
    within = path.removeprefix(output or project)
    format_folder = found[0] if output and (found := _FORMAT_FOLDER.match(within)) else ""
    named = _SCRIPT.fullmatch(within.removeprefix(format_folder))
    stem, suffix = named.groups() if named else (within, "")
    return _Script(path, output, output + format_folder + suffix, stem)


def _twins(layout: "_Layout", project: str, scripts: list[_Script], outputs: dict[str, str]) -> Iterator[Twins]:
    sources, built = _sources_and_built(layout, project, scripts, outputs)
    # Formats are twins even where no source came with them.
    main, *others = _builds([script for script in scripts if script.output or script.path in built], sources)
    yield from (Twins(main, other) for other in others)
    if not sources or not built:
        return
    if layout.is_checkout(project):
        yield from (Twins(sources, build & built) for build in (main, *others) if build & built)
    else:
        yield Twins(main & built, sources)


def _sources_and_built(
    layout: "_Layout", project: str, scripts: list[_Script], outputs: dict[str, str]
) -> tuple[frozenset[str], frozenset[str]]:
    """The source files, and the files for which there is evidence that they were built from those."""
    origins = _origins(project, scripts)
    written = [script for script in scripts if not script.output and script.path not in origins]
    sources = {script.path for script in written if script.stem.startswith(_SOURCE_FOLDERS)} or {
        script.path for script in written if script.is_typescript and not script.stem.endswith(".config")
    }
    sources |= set(origins.values())
    has_build_step = any(path.endswith(_TYPESCRIPT) for path in sources) or layout.has_bundler(project)
    typescript = [script.path for script in scripts if script.is_typescript]
    # `lib/` is as often written by hand, so its name is not enough.
    plain_outputs = {
        output
        for output in {script.output for script in scripts}
        if has_build_step and output != f"{project}lib/" and not any(path.startswith(output) for path in typescript)
    }
    built = {
        script.path
        for script in scripts
        if sources
        and script.output
        and script.path not in sources
        and script.path not in origins
        and (script.output in outputs or script.output in plain_outputs or layout.names_source_map(script.path))
    }
    built |= origins.keys()
    return frozenset(sources - built), frozenset(built)


def _origins(project: str, scripts: list[_Script]) -> dict[str, str]:
    """For each JavaScript file that has one, the source file of the same relative stem."""
    by_stem = {
        (script.output.removeprefix(project) + script.stem): script
        for script in sorted(scripts, key=lambda script: script.is_typescript)
    }
    origins = {}
    for script in scripts:
        for folder in (*_SOURCE_FOLDERS, "lib/", "") if script.output else ("",):
            source = by_stem.get(folder + script.stem)
            if script.is_typescript or not source or (script.output and source.output == script.output):
                continue
            # An `index.js` at the top only loads `dist/index.js`.
            if source.is_typescript or (script.output and (folder or script.stem.startswith(_SOURCE_FOLDERS))):
                origins[script.path] = source.path
                break
    return origins


def _builds(scripts: list[_Script], sources: frozenset[str]) -> list[frozenset[str]]:
    """The main build, then each that repeats one of its files in another format."""
    variants: dict[str, list[_Script]] = defaultdict(list)
    for script in scripts:
        if script.path not in sources:
            variants[script.variant].append(script)
    main: list[_Script] = []
    others = []
    for name in sorted(variants, key=lambda name: (bool(_SECOND_CHOICE.search(name)), name)):
        if {script.stem for script in main}.isdisjoint(script.stem for script in variants[name]):
            main += variants[name]
        else:
            others.append(variants[name])
    return [frozenset(script.path for script in build) for build in (main, *others)]


class _Layout:
    """What a target's other files say about its scripts."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, frozenset[str]] = {}

    def configured_outputs(self, paths: list[str]) -> dict[str, str]:
        """Each `outDir`, with the project that it belongs to."""
        outputs = {}
        for folder in sorted({folder for path in paths for folder in _folders_above(path)}):
            for name in sorted(filter(_TSCONFIG.fullmatch, self._names(folder))):
                for value in _OUT_DIR.findall(self._read(folder + name, _MAX_CONFIG_BYTES)):
                    output = posixpath.normpath(folder + value.decode(errors="replace")) + "/"
                    if not folder.startswith(output):
                        outputs[output] = self._project_of(output.rstrip("/"))
        return outputs

    def project_and_output(self, path: str, configured: dict[str, str]) -> tuple[str, str]:
        parent = ""
        for folder in _folders_above(path)[1:]:
            if folder in configured:
                return configured[folder], folder
            if _OUTPUT_FOLDER.fullmatch(folder[len(parent) : -1]) and self._is_project(parent):
                return parent, folder
            parent = folder
        return self._project_of(path), ""

    def is_checkout(self, project: str) -> bool:
        return any(self._names(folder) & _NEVER_PUBLISHED for folder in _folders_above(project))

    def has_bundler(self, project: str) -> bool:
        return any(map(_BUNDLER_CONFIG.fullmatch, self._names(project)))

    def names_source_map(self, path: str) -> bool:
        return b"//# sourceMappingURL=" in self._read(path, _MAX_SCRIPT_BYTES)

    def _is_project(self, folder: str) -> bool:
        return not folder or "package.json" in self._names(folder)

    def _project_of(self, path: str) -> str:
        if path.startswith(("/", "../")):
            return ""
        return next(filter(self._is_project, reversed(_folders_above(path))))

    def _names(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(self._root / folder))
            except (OSError, ValueError):
                self._listings[folder] = frozenset()
        return self._listings[folder]

    def _read(self, path: str, limit: int) -> bytes:
        """Nothing, unless it is a regular file within the target."""
        location = Path(os.path.realpath(self._root / path))
        try:
            if location.is_relative_to(self._root) and location.is_file():
                with location.open("rb") as file:
                    return file.read(min(limit, location.stat().st_size))
        except OSError:
            pass
        return b""


def _folders_above(path: str) -> list[str]:
    """From the root, which is the empty text, downwards."""
    return ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
