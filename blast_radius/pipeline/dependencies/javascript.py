"""Finds the npm package that an import names. Only what is declared is ever looked up in a registry."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from blast_radius.model.inventory import Dependency
from blast_radius.pipeline.dependencies.packages import Package, Supply
from blast_radius.sources.parts import npm_part
from blast_radius.targets import discover

_NAME = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*(?=/|\Z)")


def name_in(module: str) -> str:
    return found[0] if (found := _NAME.match(module)) else ""


def package_for(
    name: str, declared: Sequence[Dependency], importer: Path, place: str, supply: Supply
) -> Package | None:
    """`importer` is the folder of the code that imports it, and `place` that package's in the workspace."""
    place = f"{place}node_modules/{name}/"
    for folder in _installed(name, importer, supply):
        return _package(name, name, f"{name} {_manifest(folder).get('version', '')}".strip(), folder, place, True)
    wanted = [each for each in declared if each.language == "javascript"]
    dependency = next((each for each in wanted if f"{each.requirement}@".startswith(f"{name}@")), None)
    if dependency is None or dependency.known or not supply.may_fetch:
        return None
    opened = supply.fetch(npm_part(dependency.requirement))
    assert opened.origin
    return _package(name, dependency.name, opened.origin.pin, opened.root, place, False)


def _installed(name: str, importer: Path, supply: Supply) -> Iterator[Path]:
    """As Node.js looks, from the real folder upwards, which is how pnpm's links work."""
    nearby = [folder / "node_modules" for folder in (importer, *importer.parents)]
    given = [each if each.name == "node_modules" else each / "node_modules" for each in supply.environments]
    for folder in (each / name for each in (*nearby, *given)):
        if supply.is_within_reach(folder / "package.json") and supply.is_within_reach(folder):
            yield Path(os.path.realpath(folder))
    manifest = _manifest(importer)
    bundled = manifest.get("bundleDependencies") or manifest.get("bundledDependencies")
    folder = importer / "node_modules" / name
    if (bundled is True or (isinstance(bundled, list) and name in bundled)) and folder.is_dir():
        yield from [folder] * (folder.resolve() == folder)


def _package(name: str, distribution: str, release: str, folder: Path, place: str, is_installed: bool) -> Package:
    tree = discover(folder)
    files = tuple(file for file in tree.files if "node_modules/" not in file.path and file.language != "npm-scripts")
    declared = tuple(each for each in tree.dependencies if each.source_file == "package.json")
    installs = any(file.install_time and "/" not in file.path for file in tree.files)
    unread = "its install script was not read" if installs else ""
    return Package(name, "javascript", distribution, release, folder, place, files, declared, is_installed, unread)


def _manifest(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if (file := folder / "package.json").is_file() and isinstance(found := json.loads(file.read_bytes()), dict):
            return found
    return {}
