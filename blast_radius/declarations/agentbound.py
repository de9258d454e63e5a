"""Reads an AgentBound manifest, which grants whole capabilities and denies the rest."""

from typing import Literal

from blast_radius.declarations.document import Node
from blast_radius.declarations.source import likely_spelling
from blast_radius.model.declaration import NOT_FILES, Declaration, Key, Promise, Role

_PREFIX = "mcp.ac."
_NEEDS: dict[Key | Literal["delete"], str] = {
    "hosts": "network.client",
    "listen": "network.server",
    "programs": "system.exec",
    "shell": "system.exec",
    "read": "filesystem.read",
    "write": "filesystem.write",
    "delete": "filesystem.delete",
    "env": "system.env.read",
    "set-env": "system.env.write",
}
# The permissions are about the host's files, which these are not.
_FREE = {"read": ("${root}/", *NOT_FILES), "write": NOT_FILES}


def read_agentbound(top: Node, role: Role) -> Declaration | None:
    permissions = top.get("permissions", "capabilities")
    if not any(item.text().lower().startswith(_PREFIX) for item in permissions.children()):
        return None
    return _declaration(permissions, role)


def read_empty_agentbound(top: Node, role: Role) -> Declaration | None:
    """One that grants nothing has no mark of its own, so it counts only where the user names the file."""
    permissions = top.get("permissions", "capabilities")
    return _declaration(permissions, role) if permissions.value == [] and "manifest_version" not in top else None


def _declaration(permissions: Node, role: Role) -> Declaration:
    granted = {text.lower().removeprefix(_PREFIX) for text in permissions.texts()}
    # Others, such as the camera's, grant nothing that the scan looks for.
    for name in sorted(granted.difference(_NEEDS.values())):
        if meant := likely_spelling(name, _NEEDS.values(), cutoff=0.85):
            raise permissions.error(f"unknown permission {_PREFIX + name!r}; did you mean {_PREFIX + meant!r}?")
    promises = (
        Promise(about, _FREE.get(about, ()), binding=True, fix=f'"{_PREFIX}{name}"  # add to {permissions.key}')
        for about, name in _NEEDS.items()
        if name not in granted
    )
    return Declaration(permissions.source.name, role, "agentbound", promises=tuple(promises))
