"""Finds the declarations that apply to a target."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from blast_radius.declarations.aos import read_aos
from blast_radius.declarations.source import read_source
from blast_radius.declarations.toml_format import read_toml
from blast_radius.model.declaration import EVERYTHING, MANIFEST_NAME, Bounds, Declaration, Entries, Role
from blast_radius.model.errors import GateError

AOS_NAMES = ("manifest.json", "agent_card.json")
TOML_NAMES = (MANIFEST_NAME, "pyproject.toml")


def load_declarations(
    root: Path, *, manifest: Path | None = None, policy: Path | None = None
) -> tuple[Declaration, ...]:
    """The target's manifests (or the one given), then the policy. Raises GateError if one is invalid."""
    if manifest is None:
        manifests = list(_found(root, AOS_NAMES + TOML_NAMES, root))
    else:
        manifests = [_required(manifest, root, "manifest")]
        if manifests[0].format == "aos":
            manifests += _found(manifest.parent, TOML_NAMES, root)
    if {declaration.format for declaration in manifests} == {"aos", "toml"}:
        manifests = [_as_one_of_a_pair(declaration) for declaration in manifests]
    policies = [] if policy is None else [_required(policy, root, "policy")]
    return (*manifests, *policies)


def _read(path: Path, root: Path, role: Role) -> Declaration | None:
    source = read_source(path, root)
    return read_aos(source, role) if path.suffix.lower() == ".json" else read_toml(source, role)


def _found(folder: Path, names: tuple[str, ...], root: Path) -> Iterator[Declaration]:
    for name in names:
        if os.path.lexists(folder / name) and (declaration := _read(folder / name, root, "manifest")):
            yield declaration


def _required(path: Path, root: Path, role: Role) -> Declaration:
    declaration = _read(path, root, role)
    if declaration is None:
        missing = "aos_compliant key" if path.suffix.lower() == ".json" else "[tool.blast-radius] table"
        raise GateError(f"{path}: is not a {role}: it has no {missing}")
    return declaration


def _as_one_of_a_pair(declaration: Declaration) -> Declaration:
    """Side by side, AOS speaks for files and TOML for the rest, so neither need repeat the other."""
    server = declaration.server or Bounds()
    if declaration.format == "aos":
        return replace(declaration, server=replace(server, others_allowed=True))
    left_to_aos: Entries = {"read": (EVERYTHING,), "write": (EVERYTHING,)}
    return replace(declaration, server=replace(server, entries=left_to_aos | server.entries))
