"""Reads the files that define agents: Claude Code's sub-agents, and folders with a `SOUL.md`."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from blast_radius.declarations.document import Node
from blast_radius.declarations.front_matter import read_front_matter, words_of
from blast_radius.workspace.configs import entry_of
from blast_radius.workspace.knowledge import CLAUDE_CODE
from blast_radius.workspace.records import Definition, Entry, Scope
from blast_radius.workspace.survey import Survey

SOUL = "SOUL.md"


def read_definition(survey: Survey, path: Path, scope: Scope) -> tuple[Definition, list[Entry]] | None:
    """With the servers that it defines for itself. None for a file, such as a README, that defines no agent."""
    top, body = read_front_matter(survey.read(path, scope))
    is_soul = path.name == SOUL
    if not is_soul and top.value is None:
        return None
    name = top.get("name").text() or (path.parent.name if is_soul else path.stem)
    blank = Entry("", CLAUDE_CODE, scope, survey.shown(path), survey.root, owner=name)
    servers = list(_servers(top.get("mcpServers")))
    definition = Definition(
        name,
        "soul" if is_soul else "sub-agent",
        CLAUDE_CODE,
        blank.source_file,
        path.parent if is_soul else None,
        top.get("description").text(),
        top.get("model").text(),
        # An empty `tools:` counts as left out, which is the wider reading.
        None if top.get("tools").value in (None, "") else words_of(top.get("tools")),
        words_of(top.get("disallowedTools")),
        words_of(top.get("skills")),
        tuple(server for server, _ in servers),
        top.get("permissionMode").text(),
        top.get("maxTurns").text(),
        body,
    )
    return definition, [entry_of(fields, replace(blank, name=each)) for each, fields in servers if fields is not None]


def _servers(node: Node) -> Iterator[tuple[str, object]]:
    """An item is the name of a configured server, or names and entries."""
    for item in node.value if isinstance(node.value, list) else [node.value]:
        if isinstance(item, dict):
            yield from item.items()
        elif isinstance(item, str):
            yield from ((name.strip(), None) for name in item.split(","))
