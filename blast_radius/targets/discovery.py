"""Puts a target's files, their scopes and its packaging metadata together."""

import os
import posixpath
import re
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.tree import CodeFile, EntryPoint, Scope, SourceTree
from blast_radius.targets.files import code_file
from blast_radius.targets.listing import MAX_LINKED_ENTRIES, Entry, list_folder
from blast_radius.targets.metadata import read_metadata
from blast_radius.targets.metadata.record import canonical_name
from blast_radius.targets.scope import Layout
from blast_radius.targets.submodules import missing_submodules

_BUILD_SCRIPTS = ("setup.py", "hatch_build.py", "pdm_build.py")
_BUILD_COPY = re.compile(r"(?P<project>(?:.*/)?)build/lib(?:\.[^/]+)?/(?P<module>.+)")
_BUILT_WHEEL = re.compile(r"(?:.*/)?dist/(?P<distribution>[^/-]+)-[^/]+\.(?:whl|egg)")


def discover(root: Path, *, include_peripheral: bool = False) -> SourceTree:
    """List the files under `root` that hold code, with what its packaging metadata says."""
    if not os.path.exists(root):
        raise GateError(f"{root}: no such folder")
    if not os.path.isdir(root):
        raise GateError(f"{root}: not a folder; give the folder that holds the server's source")
    resolved = root.resolve()
    listing = list_folder(resolved)
    if not listing.folders:
        raise GateError(f"{root}: the folder cannot be listed")
    layout = Layout(resolved, listing)

    def scope_of(entry: Entry) -> Scope:
        scope = layout.scope_of(entry)
        return "shipped" if include_peripheral and scope == "peripheral" else scope

    scoped = [(entry, scope_of(entry)) for entry in listing.entries]
    regular = frozenset(entry.path for entry in listing.entries if entry.kind == "file")
    metadata = read_metadata(resolved, [entry for entry, scope in scoped if scope == "shipped"], regular)
    exported = re.compile("|".join(sorted(metadata.script_patterns)))
    exposed = {*metadata.scripts, *(path for point in metadata.entry_points for path in _files_of(point))}
    files: list[CodeFile] = []
    for entry, scope in scoped:
        if entry.kind in ("closed-folder", "link-limit"):
            if scope == "shipped":
                metadata.blind_spots.append(_unlisted_folder(entry))
            continue
        installs = entry.path in metadata.build_scripts or entry.path in metadata.installers
        install_time = installs or (entry.name in _BUILD_SCRIPTS and layout.is_project(entry.folder))
        if installs or entry.path in exposed or (scope == "peripheral" and exported.fullmatch(entry.path)):
            scope = "shipped"
        if file := code_file(resolved, entry, scope, listing, metadata.installers.get(entry.path)):
            files.append(replace(file, install_time=install_time, is_exposed=entry.path in exposed))
        elif (entry.path in metadata.commands or entry.path in metadata.build_scripts) and not entry.name.endswith(
            ".json"
        ):
            message = "is run, but neither its name nor its first line tells its language"
            metadata.blind_spots.append(BlindSpot("unsupported-language", entry.path, message, entry.path))
    empty = (Entry(folder, "closed-folder") for folder, names in listing.folders.items() if folder and not names)
    metadata.blind_spots += missing_submodules(resolved, [each.path for each in empty if scope_of(each) == "shipped"])
    if not include_peripheral:
        files = _set_aside_build_output(files, metadata.distributions)
    return SourceTree(
        root=resolved,
        files=tuple(files),
        entry_points=tuple(dict.fromkeys(metadata.entry_points)),
        dependencies=metadata.distinct_dependencies(),
        blind_spots=tuple(dict.fromkeys(metadata.blind_spots)),
    )


def _files_of(point: EntryPoint) -> list[str]:
    """Where its module lies in the plainest layout. Elsewhere, the front end finds it."""
    module = posixpath.join(posixpath.dirname(point.source_file), *point.module.split("."))
    return [f"{module}.py", f"{module}/__init__.py"] if point.language == "python" else []


def _unlisted_folder(entry: Entry) -> BlindSpot:
    if entry.kind == "link-limit":
        message = f"not listed: links lead to more than the limit of {MAX_LINKED_ENTRIES:,} entries"
        return BlindSpot("limit", entry.path, message, entry.path)
    return BlindSpot("unreadable", entry.path, "a folder that cannot be listed", entry.path)


def _set_aside_build_output(files: list[CodeFile], distributions: set[str]) -> list[CodeFile]:
    """Skip what building the project leaves behind, as long as the source is there too."""
    sources: dict[str, list[str]] = defaultdict(list)
    for file in files:
        if file.scope == "shipped" and not file.install_time and not _BUILD_COPY.fullmatch(file.path):
            sources[file.path.rpartition("/")[2]].append(file.path)
    has_python = any(name.endswith(".py") for name in sources)

    def is_build_output(file: CodeFile) -> bool:
        if copy := _BUILD_COPY.fullmatch(file.path):
            return any(
                path.startswith(copy["project"]) and f"/{path}".endswith(f"/{copy['module']}")
                for path in sources[file.path.rpartition("/")[2]]
            )
        wheel = _BUILT_WHEEL.fullmatch(file.path)
        return wheel is not None and has_python and canonical_name(wheel["distribution"]) in distributions

    return [
        replace(file, scope="peripheral") if file.scope == "shipped" and is_build_output(file) else file
        for file in files
    ]
