"""Finds the servers in a folder that holds several."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from blast_radius.declarations import load_declarations
from blast_radius.declarations.source import read_source
from blast_radius.model.declaration import MANIFEST_NAME
from blast_radius.model.errors import GateError
from blast_radius.pipeline.version import Version

# Looked for in the bytes, since a fault in some other `manifest.json` deep in a project is none of the gate's business.
_MANIFESTS = {
    MANIFEST_NAME: re.compile(b""),
    "pyproject.toml": re.compile(rb"""^[^\w\n#]*(?:tool[^\w\n]+)?blast-radius["' \t]*[.=\]]""", re.MULTILINE),
    "manifest.json": re.compile(rb'"aos_complian'),
    "agent_card.json": re.compile(rb'"aos_complian'),
}
_PROJECTS = {
    "pyproject.toml": re.compile(b""),
    "setup.py": re.compile(rb"\bsetup\("),
    "requirements.txt": re.compile(b""),
    "package.json": re.compile(rb'"name"'),
}


def has_manifest(root: Path) -> bool:
    return _holds(root, _MANIFESTS)


def is_declared(version: Version) -> bool:
    """Whether its top has a declaration in any format."""
    try:
        return bool(load_declarations(version.root))
    except GateError:
        return True  # Its own scan says what is wrong with it.


def folders_with_manifests(version: Version) -> list[str]:
    return [folder for folder in _code_folders(version) if has_manifest(version.root / folder)]


def projects_with_tools(version: Version, with_manifests: Sequence[str]) -> list[str]:
    """Servers that have no manifest. Projects inside a server are its parts, so there are none if the top is one."""
    projects = [
        folder
        for folder in _code_folders(version)
        if not is_within(folder, with_manifests) and _holds(version.root / folder, _PROJECTS)
    ]
    if len(projects) + len(with_manifests) < 2:
        return []
    servers: list[str] = []
    for folder in reversed(projects):  # The inner ones first.
        inner = [other for other in (*servers, *with_manifests) if is_within(other, [folder])]
        if _has_tools(version.subfolder(folder).without([other.removeprefix(f"{folder}/") for other in inner])):
            servers = [*(other for other in servers if other not in inner), folder]
    everyone = [*servers, *with_manifests]
    return servers if servers and len(everyone) >= 2 and not _has_tools(version.without(everyone)) else []


def servers_of(version: Version) -> list[str]:
    folders = folders_with_manifests(version)
    return folders if is_declared(version) else sorted([*folders, *projects_with_tools(version, folders)])


def earlier_names(old: Version, gone: Sequence[str], new: Version, folders: Sequence[str]) -> dict[str, str]:
    """For each folder that is new, the server that is `gone` and had most of its tools."""
    arrived = [folder for folder in folders if not old.has_code_in(folder)]
    unclaimed = {folder: _tool_names(old.subfolder(folder)) for folder in gone} if arrived else {}
    names = {}
    for folder in arrived:
        tools = _tool_names(new.subfolder(folder)) if unclaimed else set()
        shared, earlier = max(((len(tools & had), name) for name, had in unclaimed.items()), default=(0, ""))
        if 2 * shared > len(tools):
            names[folder] = earlier
            del unclaimed[earlier]
    return names


def callers_of_siblings(version: Version, folders: Sequence[str]) -> list[str]:
    """Those that call code which is unknown within their own folder, but is read with the whole target."""
    unknown = {folder: _unknown_packages(version.subfolder(folder)) for folder in folders}
    outside = _unknown_packages(version) if any(unknown.values()) else set()
    return [folder for folder in folders if unknown[folder] - outside]


def _unknown_packages(version: Version) -> set[str]:
    return {spot.name for spot in version.inventory().blind_spots if spot.kind == "unknown-package"}


def _tool_names(version: Version) -> set[str]:
    return {tool.name for tool in version.inventory().tools}


def _has_tools(version: Version) -> bool:
    return version.has_code_in("") and bool(version.inventory().tools)


def is_within(folder: str, others: Sequence[str]) -> bool:
    return any(f"{folder}/".startswith(f"{other}/") for other in others)


def _code_folders(version: Version) -> list[str]:
    files = (file.path for file in version.tree.files if file.scope == "shipped")
    nearest = {PurePosixPath(path.rpartition("/")[0]) for path in files}
    return sorted({str(folder) for each in nearest for folder in (each, *each.parents)} - {"."})


def _holds(folder: Path, signs: dict[str, re.Pattern[bytes]]) -> bool:
    for name, sign in signs.items():
        if (folder / name).is_symlink() or (folder / name).exists():
            try:
                if sign.search(read_source(folder / name, folder).content):
                    return True
            except GateError:
                if name == MANIFEST_NAME:
                    return True  # Its own scan says what is wrong with it.
    return False
