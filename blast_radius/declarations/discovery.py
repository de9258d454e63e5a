"""Finds the declarations that apply to a target."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.declarations.formats import FILE_NAMES, SHARED_NAMES, TOML_NAMES, read_found, read_given
from blast_radius.declarations.policies import load_policies
from blast_radius.declarations.source import Source, read_source
from blast_radius.model.declaration import EVERYTHING, Bounds, Declaration, Entries
from blast_radius.model.errors import GateError


def load_declarations(
    root: Path,
    *,
    manifest: Path | None = None,
    policy: str | Path | Sequence[str | Path] | None = None,
    foreign: bool = False,
) -> tuple[Declaration, ...]:
    """The target's manifests (or the one given), then the policies. Raises GateError if one is invalid.

    A policy given as text may be the name of a ready-made one. `foreign` is for a downloaded or archived target.
    """
    if manifest is None:
        manifests = read_manifests(manifest_sources(root))
    else:
        given = read_given(read_source(manifest, root), "manifest")
        beside = _sources(manifest.parent, TOML_NAMES, root) if given.format == "aos" else ()
        manifests = _paired([given, *filter(None, map(read_found, beside))])
    if foreign and (manifest is None or Path(os.path.realpath(manifest)).is_relative_to(os.path.realpath(root))):
        manifests = tuple(replace(declaration, foreign=True) for declaration in manifests)
    return (*manifests, *load_policies([policy] if isinstance(policy, str | Path) else policy or (), root))


def manifest_sources(root: Path, *, skip: str = "") -> list[Source]:
    """The files at the target's root that may hold a manifest."""
    return list(_sources(root, (name for name in FILE_NAMES if name != skip), root))


def read_manifests(sources: Iterable[Source]) -> tuple[Declaration, ...]:
    return _paired(list(filter(None, map(read_found, sources))))


def _sources(folder: Path, names: Iterable[str], root: Path) -> Iterator[Source]:
    for name in names:
        if os.path.lexists(folder / name):
            try:
                yield read_source(folder / name, root)
            except GateError:
                # A huge server.json is somebody's database.
                if name not in SHARED_NAMES:
                    raise


def _paired(manifests: list[Declaration]) -> tuple[Declaration, ...]:
    if {declaration.format for declaration in manifests} >= {"aos", "toml"}:
        return tuple(map(_as_one_of_a_pair, manifests))
    return tuple(manifests)


def _as_one_of_a_pair(declaration: Declaration) -> Declaration:
    """Side by side, AOS speaks for files and TOML for the rest, so neither need repeat the other."""
    if declaration.is_partial:
        return declaration
    server = declaration.server or Bounds()
    if declaration.format == "aos":
        return replace(declaration, server=replace(server, others_allowed=True))
    left_to_aos: Entries = {"read": (EVERYTHING,), "write": (EVERYTHING,)}
    return replace(declaration, server=replace(server, entries=left_to_aos | server.entries))
