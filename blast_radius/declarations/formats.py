"""Tells a declaration's format from its content."""

import re
from collections.abc import Callable, Iterable

from blast_radius.declarations.agentbound import read_agentbound, read_empty_agentbound
from blast_radius.declarations.aos import read_aos
from blast_radius.declarations.docker import DOCKER_SIGNS, read_docker
from blast_radius.declarations.document import Node, parse_json
from blast_radius.declarations.mcpb import read_mcpb
from blast_radius.declarations.registry import REGISTRY_SIGNS, read_registry
from blast_radius.declarations.source import Source
from blast_radius.declarations.toml_format import read_toml
from blast_radius.declarations.toolhive import read_toolhive
from blast_radius.model.declaration import MANIFEST_NAME, Declaration, Role
from blast_radius.model.errors import GateError

TOML_NAMES = (MANIFEST_NAME, "pyproject.toml")
SHARED_NAMES = {"server.json": REGISTRY_SIGNS, "server.yaml": DOCKER_SIGNS, "server.yml": DOCKER_SIGNS}
"""Names that all sorts of programs use. A fault in such a file counts only if it shows these signs."""
FILE_NAMES = ("manifest.json", "agent_card.json", *TOML_NAMES, *SHARED_NAMES)

_Reader = Callable[[Node, Role], Declaration | None]
_READERS: dict[str, tuple[_Reader, ...]] = {
    "manifest.json": (read_aos, read_mcpb, read_agentbound),
    "agent_card.json": (read_aos,),
    "server.json": (read_registry,),
    **dict.fromkeys(("server.yaml", "server.yml"), (read_docker,)),
}
_ALL_READERS = (read_aos, read_mcpb, read_agentbound, read_docker, read_registry, read_toolhive, read_empty_agentbound)
_STARTS_AN_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")


def read_found(source: Source) -> Declaration | None:
    """A file that has one of `FILE_NAMES`. None if it is of another kind, or promises nothing."""
    name = source.path.name
    if name in TOML_NAMES:
        return read_toml(source, "manifest")
    try:
        declaration = _first_fit(source, "manifest", _READERS[name])
    except GateError:
        if name in SHARED_NAMES and not SHARED_NAMES[name].search(source.content):
            return None
        raise
    return None if declaration and declaration.is_partial and not declaration.promises else declaration


def read_given(source: Source, role: Role) -> Declaration:
    """A file that the user named, in any format."""
    suffix = source.path.suffix.lower()
    if source.path.name.lower() == "skill.md":
        declaration, reason = None, "a skill's allowed-tools pre-approves tools and rules out none"
    elif suffix in (".json", ".yaml", ".yml") or _STARTS_AN_OBJECT.match(source.content):
        declaration = _first_fit(source, role, _ALL_READERS)
        reason = "it is no AOS, MCPB or AgentBound manifest, server.json, Docker server.yaml or ToolHive profile"
    elif suffix != ".toml" and DOCKER_SIGNS.search(source.content):
        declaration, reason = _first_fit(source, role, (read_docker,)), "it is no Docker server.yaml"
    else:
        declaration, reason = read_toml(source, role), "it has no [tool.blast-radius] table"
    if declaration is None:
        raise GateError(f"{source.path}: is not a {role}: {reason}")
    return declaration


def _first_fit(source: Source, role: Role, readers: Iterable[_Reader]) -> Declaration | None:
    if source.path.suffix.lower() == ".json" or _STARTS_AN_OBJECT.match(source.content):
        top = parse_json(source)
    else:
        from blast_radius.declarations.yaml_document import parse_yaml

        top = parse_yaml(source)
    return next(filter(None, (read(top, role) for read in readers)), None)
