"""What installing a fetched package brings in from outside its own files, other than ordinary dependencies."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import tomli
from msgspec.structs import replace

from blast_radius.model.inventory import BlindSpot, Dependency, Inventory
from blast_radius.model.rules_folder import RULES_FOLDER
from blast_radius.model.tree import SourceTree
from blast_radius.targets.files import MAX_FILE_BYTES
from blast_radius.targets.metadata.record import canonical_name

_NAME = re.compile(r"\s*([\w.-]*)")
_PYTHON_URL = re.compile(r"[^;]*@|[\w+]+:")
_NPM_ELSEWHERE = re.compile(r"(?!(?:npm|jsr|catalog):)(?:\.|.*[:/]|.*\.(?:tgz|tar|tar\.gz)$)")
_PLATFORM = re.compile(r"(?i).*\b(?:linux|darwin|macos|win32|windows)[-_](?:x64|x86|amd64|arm|aarch64|universal).*")
_AT_THE_TOP = re.compile(r"[^/]+|[^/]+\.dist-info/METADATA")


def with_unread_installs(inventory: Inventory, tree: SourceTree) -> Inventory:
    own = [each for each in inventory.dependencies if _AT_THE_TOP.fullmatch(each.source_file)]
    pyproject = _document(tree.root / "pyproject.toml", tomli.loads)
    spots = [
        *_build_requirements(pyproject, _document(tree.root / "hatch.toml", tomli.loads)),
        *_from_elsewhere(own, pyproject, tree),
        *_aliases(own),
        *_bundled(tree),
        *(() if inventory.tools else _platform_binaries(own)),
    ]
    return replace(inventory, blind_spots=(*inventory.blind_spots, *dict.fromkeys(spots)))


def _build_requirements(pyproject: object, hatch_toml: object) -> Iterator[BlindSpot]:
    requirements = [*_at(pyproject, list, "build-system", "requires")]
    stages = [_at(pyproject, dict, "tool", "hatch", "build"), _at(hatch_toml, dict, "build")]
    for stage in stages:  # Each of Hatch's targets and hooks can ask for more.
        requirements += _at(stage, list, "dependencies")
        stages += [*_at(stage, dict, "targets").values(), *_at(stage, dict, "hooks").values()]
    for requirement in requirements:
        name = canonical_name(_NAME.findall(str(requirement))[0])
        if _PYTHON_URL.match(str(requirement)):
            message = f"building it runs {name}, which comes from a URL and was not read"
            yield BlindSpot("unreadable", name, message, "pyproject.toml")
        elif name not in _build_tools():
            message = f"building it runs {name}, which is not one of the usual build tools"
            yield BlindSpot("unknown-package", name, message, "pyproject.toml", language="python")


@cache
def _build_tools() -> frozenset[str]:
    return frozenset(tomli.loads((RULES_FOLDER / "build-tools.toml").read_text("utf-8"))["python"])


def _from_elsewhere(dependencies: list[Dependency], pyproject: object, tree: SourceTree) -> Iterator[BlindSpot]:
    """Rules describe the registry's package of that name, and an installer builds what comes from a repository."""
    sources = _at(pyproject, dict, "tool", "uv", "sources") | _at(pyproject, dict, "tool", "poetry", "dependencies")
    redirected = {
        canonical_name(name)
        for name, choices in sources.items()
        for source in (choices if isinstance(choices, list) else [choices])
        if isinstance(source, dict) and source.keys() & {"git", "url"}
    }
    for each in dependencies:
        if each.language == "python":
            is_elsewhere = not each.optional and (each.name in redirected or _PYTHON_URL.match(each.requirement))
        else:
            wanted = each.requirement[1:].partition("@")[2]
            folder = posixpath.normpath(wanted.removeprefix("file:").removeprefix("link:")) + "/"
            is_elsewhere = _NPM_ELSEWHERE.match(wanted) and not any(
                file.scope == "shipped" and file.path.startswith(folder) for file in tree.files
            )
        if is_elsewhere:
            message = f"installs {each.name} from a URL, repository or path instead of the registry; scan that too"
            yield BlindSpot("unreadable", each.name, message, each.source_file)


def _aliases(dependencies: list[Dependency]) -> Iterator[BlindSpot]:
    """The code imports it by the other name, whose rules then describe the wrong package."""
    for each in dependencies:
        alias, is_alias, _ = each.requirement.partition("@npm:")
        if is_alias and alias != each.name and not each.known and not each.read:
            message = f"installs {each.name}, which has no rules, under the name {alias}"
            yield BlindSpot("unknown-package", each.name, message, each.source_file, language=each.language)


def _bundled(tree: SourceTree) -> Iterator[BlindSpot]:
    package = _document(tree.root / "package.json", json.loads)
    is_bundling = isinstance(package, dict) and (
        package.get("bundleDependencies") or package.get("bundledDependencies")
    )
    if is_bundling and any(file.path.startswith("node_modules/") for file in tree.files):
        message = "npm installs the copies in node_modules and runs their install scripts; they may not be as published"
        yield BlindSpot("unreadable", "node_modules", message, "package.json")


def _platform_binaries(dependencies: list[Dependency]) -> Iterator[BlindSpot]:
    if names := [each.name for each in dependencies if each.language != "python" and _PLATFORM.fullmatch(each.name)]:
        message = f"has no tools of its own, and installs a program for each platform, such as {names[0]}"
        yield BlindSpot("native-binary", names[0], message, "package.json")


def _document(file: Path, parse: Callable[[str], object]) -> object:
    """One that does not parse is a blind spot already."""
    with suppress(OSError, ValueError, RecursionError):
        if file.stat().st_size <= MAX_FILE_BYTES:
            return parse(file.read_text(encoding="utf-8-sig"))
    return None


def _at(document: object, kind: type, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, kind) else kind()
