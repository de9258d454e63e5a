"""Finds the Python package that provides a module. Only what is declared is ever looked up in an index."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import Dependency
from blast_radius.model.tree import SITE_PACKAGES, CodeFile
from blast_radius.pipeline.dependencies.packages import Package, Supply
from blast_radius.sources.parts import python_part
from blast_radius.targets import discover
from blast_radius.targets.files import code_file
from blast_radius.targets.listing import Entry, Listing
from blast_radius.targets.metadata.record import canonical_name

_PLACE = f"{SITE_PACKAGES}/"
_SITES = ("lib/python*/site-packages", "Lib/site-packages")
_POETRY_SOURCES = ("git", "path", "url", "source")
_POETRY_RANGE = re.compile(r"(?P<name>\S+) \((?P<operator>[\^~]?)(?P<version>\d+(?:\.\d+)*)\)")


def packages_for(
    module: str, declared: Sequence[Dependency], is_called: bool, root: Path, supply: Supply
) -> Iterator[Package]:
    """Raises GateError, after those that could be had, if a likely one could not."""
    if installed := _installed(module, supply):
        yield installed
        return
    candidates = [each for each in declared if each.language == "python" and not each.known and supply.may_fetch]
    likely = _alike(candidates, module)
    # A name need not resemble its module's, as with `bs4`, and only the files can tell.
    others = [each for each in candidates if each not in likely and not each.optional and is_called]
    failure, is_found = None, False
    while likely or (others and not is_found):
        is_likely = bool(likely)
        dependency = (likely or others).pop(0)
        try:
            package = _fetched(dependency, module, root, supply)
        except GateError as error:
            failure = failure or (error if is_likely else None)
            continue
        if package.files:
            is_found = True
            yield package
        elif is_likely and dependency in candidates:  # It may only gather others.
            likely += _alike(package.declared, module)
    if failure and not is_found:
        raise failure


def _alike(declared: Sequence[Dependency], module: str) -> list[Dependency]:
    exact = [each for each in declared if each.name == canonical_name(module)]
    return exact or [each for each in declared if _is_alike(each.name, module)]


def _is_alike(distribution: str, module: str) -> bool:
    first, second = (re.sub(r"[-_.]", "", name).lower() for name in (distribution, module))
    return first in second or second in first


def _installed(module: str, supply: Supply) -> Package | None:
    for environment in supply.environments:
        sites = [site for start in ("", ".venv/", "venv/") for end in _SITES for site in environment.glob(start + end)]
        sites += [environment] * any(environment.glob("*.dist-info"))
        for site in filter(supply.is_within_reach, sorted(sites)):
            if files := _files_of(module, site):
                name, version = _installed_as(module, site)
                return Package(
                    module, "python", name, f"{name} {version}".strip(), site, _PLACE, files, is_installed=True
                )
    return None


def _installed_as(module: str, site: Path) -> tuple[str, str]:
    listed = re.compile(rb"^%s[/.]" % re.escape(module.replace(".", "/").encode()), re.MULTILINE)
    for record in sorted(site.glob("*.dist-info/RECORD")):
        if record.is_file() and not record.is_symlink() and listed.search(record.read_bytes()):
            name, _, version = record.parent.stem.partition("-")
            return canonical_name(name), version
    return canonical_name(module), ""


def _files_of(module: str, site: Path) -> tuple[CodeFile, ...]:
    """With their paths from `site`. Links are left out, and so stay unknown."""
    *namespace, top = module.split(".")
    above = "".join(f"{step}/" for step in namespace)
    if (folder := site / above).resolve() != site.resolve() / above:
        return ()
    files: list[CodeFile | None] = []
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        path = folder / name
        if name == top and path.is_dir() and not path.is_symlink():
            files += [replace(file, path=f"{top}/{file.path}") for file in discover(path).files]
        elif name.partition(".")[0] == top and name.endswith((".py", ".so", ".pyd")) and not path.is_symlink():
            entry = Entry(name, "file" if path.is_file() else "special")
            files.append(code_file(folder, entry, "shipped", Listing([entry], {"": frozenset()}), None))
    return tuple(replace(file, path=above + file.path) for file in files if file)


def _fetched(dependency: Dependency, module: str, root: Path, supply: Supply) -> Package:
    if _has_own_source(dependency, root):
        raise GateError("the project takes it from a source of its own")
    opened = supply.fetch(python_part(_as_requirement(dependency.requirement)))
    assert opened.origin
    tree = discover(opened.root)
    is_wheel = opened.origin.artifact.endswith(".whl")
    folders = [opened.root, *(opened.root.glob("*.data/p*lib") if is_wheel else [opened.root / "src"])]
    folder, files = next(((each, found) for each in folders if (found := _files_of(module, each))), (opened.root, ()))
    unread = "" if is_wheel else "it has no wheel, and what builds it was not read"
    if any(file.language == "pth" for file in tree.files):
        unread = "its .pth file, which Python runs at every start, was not read"
    required = tuple(each for each in tree.dependencies if not each.optional)
    return Package(module, "python", dependency.name, opened.origin.pin, folder, _PLACE, files, required, unread=unread)


def _as_requirement(text: str) -> str:
    """Poetry has ranges of its own."""
    if not (poetry := _POETRY_RANGE.fullmatch(text)):
        return text
    steps = poetry["version"].split(".")
    first_significant = next((index for index, step in enumerate(steps, 1) if int(step)), len(steps))
    fixed = steps[: first_significant if poetry["operator"] == "^" else 2]
    bounds = f">={poetry['version']},=={'.'.join(fixed)}.*" if poetry["operator"] else f"=={poetry['version']}"
    return poetry["name"] + bounds


def _has_own_source(dependency: Dependency, root: Path) -> bool:
    """Then the package of that name in the index may be a stranger's."""
    names: list[str] = []
    with suppress(OSError, ValueError, AttributeError):
        if dependency.source_file.endswith("pyproject.toml"):
            tool = tomllib.loads((root / dependency.source_file).read_text("utf-8-sig")).get("tool", {})
            names = [*tool.get("uv", {}).get("sources", {})]
            poetry = tool.get("poetry", {}).get("dependencies", {}).items()
            names += [name for name, how in poetry if isinstance(how, dict) and how.keys() & _POETRY_SOURCES]
    return dependency.name in map(canonical_name, names)
