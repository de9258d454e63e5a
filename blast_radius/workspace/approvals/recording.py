"""The events that an audit adds to the log."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

from blast_radius.declarations import policy_file
from blast_radius.declarations.formats import read_found
from blast_radius.declarations.source import read_source
from blast_radius.model.declaration import Declaration
from blast_radius.model.errors import GateError
from blast_radius.workspace.approvals.events import (
    Audited,
    Event,
    Failed,
    Lists,
    Removed,
    Requested,
    Scanned,
    Widened,
    WriteBounds,
)
from blast_radius.workspace.approvals.reach import digest_of_reach, reach_of_server, storable
from blast_radius.workspace.approvals.state import State, Thread
from blast_radius.workspace.knowledge import CLAUDE_CODE
from blast_radius.workspace.records import Audit, Server
from blast_radius.workspace.scheduling import now
from blast_radius.workspace.tool_rules import prefix_of

MOST_EVIDENCE = 200
"""Lines in one event. The reach that it names has them all."""


def events_of(audit: Audit, state: State, policies: Sequence[str] = ()) -> list[Event]:
    at = now()
    servers = {storable(server.id): server for server in audit.servers if server.state != "disabled"}
    events: list[Event] = []
    pending = 0
    for name, server in servers.items():
        thread = copy(state.threads.get(name, Thread()))
        thread.reaches = dict(thread.reaches)
        events += _of_server(at, name, server, thread)
        pending += thread.is_pending
    for name, thread in state.threads.items():
        if thread.is_present and name not in servers:
            if audit.unread_configs:
                message = storable(f"it was not found, and {audit.unread_configs[0]} could not be read")
                events.append(Failed(message, thread.prefix, at=at, server=name))
            else:
                events.append(Removed(at=at, server=name))
    summary = Audited(
        tuple(_from_workspace(policy, audit.root) for policy in policies),
        tuple(Lists(table.names, table.allow, table.deny) for table in audit.lists),
        tuple(_write_bounds(audit)),
        sum(len(entries) for server in audit.servers for entries in server.whole.reach.values()),
        len(audit.findings),
        pending,
        tuple(_from_workspace(file, audit.root) for policy in audit.policies for file in policy.rule_files),
        at=at,
    )
    return [*events, summary]


def recorded_policies(state: State, root: Path) -> list[str]:
    given = state.last_audit.policies if state.last_audit else ()
    return [str(root / policy) if "/" in policy else policy for policy in given]


def _from_workspace(policy: str | Path, root: Path) -> str:
    if (file := policy_file(policy)) is None:
        return str(policy)
    file = file.parent.resolve() / file.name
    return f"./{file.relative_to(root).as_posix()}" if file.is_relative_to(root) else file.as_posix()


def _of_server(at: str, name: str, server: Server, thread: Thread) -> Iterator[Event]:
    prefix = prefix_of(server.name) if any(entry.client == CLAUDE_CODE for entry in server.entries) else ""
    if server.state == "error":
        thread.apply(failed := Failed(storable(server.reason), prefix, at=at, server=name))
        yield failed
        return
    reach = reach_of_server(server)
    digest = digest_of_reach(reach)
    has_changed = digest != thread.digest
    thread.apply(scanned := Scanned(digest, prefix, None if digest in thread.reaches else reach, at=at, server=name))
    yield scanned
    if has_changed and thread.standing == "widened":
        yield Widened(digest, tuple(map(str, thread.excess[:MOST_EVIDENCE])), at=at, server=name)
    if thread.is_pending and thread.requested != digest:
        yield Requested(digest, at=at, server=name)


def _write_bounds(audit: Audit) -> Iterator[WriteBounds]:
    agents = {agent.definition.folder: agent.name for agent in audit.agents}
    for file in audit.manifests:
        name, agent = (
            storable(file.relative_to(audit.root).as_posix()),
            storable(agents.get(file.parent, file.parent.name)),
        )
        source = None
        try:
            source = read_source(file, audit.root)
            if (manifest := read_found(source)) and manifest.format == "aos":
                yield _bounds(manifest, name, agent)
        except GateError:
            # Other kinds of file have these names too.
            if b"aos_complian" in source.content if source else file.parent == audit.root:
                yield WriteBounds(name, agent, (), ("./",), is_valid=False)
    yield from (_bounds(each, Path(each.name).name, "") for each in audit.policies if each.format == "aos")


def _bounds(manifest: Declaration, name: str, agent: str) -> WriteBounds:
    assert manifest.server
    return WriteBounds(name, agent, manifest.server.entries["write"], manifest.oracle_paths)
