"""Finds the servers in a folder that holds several."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from blast_radius.declarations.source import read_source
from blast_radius.model.declaration import MANIFEST_NAME
from blast_radius.model.errors import GateError
from blast_radius.pipeline.version import Version

# Looked for in the bytes, since a fault in some other `manifest.json` deep in a project is none of the gate's business.
_MANIFESTS = {
    MANIFEST_NAME: re.compile(b""),
    "pyproject.toml": re.compile(rb"""^\s*\[+\s*tool\s*\.\s*["']?blast-radius\b(?!-)""", re.MULTILINE),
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


def folders_with_manifests(version: Version) -> list[str]:
    return [folder for folder in _code_folders(version) if has_manifest(version.root / folder)]


def projects_with_tools(version: Version, apart_from: Iterable[str]) -> list[str]:
    """Servers that have no manifest. There are none if the top is a server too, since then they are its parts."""
    taken = tuple(f"{folder}/" for folder in apart_from)
    projects = [
        folder
        for folder in _code_folders(version)
        if not f"{folder}/".startswith(taken) and _holds(version.root / folder, _PROJECTS)
    ]
    if not projects or len(projects) + len(taken) < 2:
        return []
    homes = {
        max((folder for folder in projects if tool.source_file.startswith(f"{folder}/")), key=len, default="")
        for tool in version.inventory(version.declarations).tools
        if not tool.source_file.startswith(taken)
    }
    return sorted(homes) if "" not in homes and len(homes) + len(taken) >= 2 else []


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
