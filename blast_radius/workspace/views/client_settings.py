"""The policy's lists and the log's approvals, as Claude Code's `permissions`."""

import json

from blast_radius.model.errors import GateError
from blast_radius.workspace import log_layout
from blast_radius.workspace.agent_checks import lists_for, refusal_of
from blast_radius.workspace.approvals.excess import EVERY_TOOL
from blast_radius.workspace.approvals.reach import storable
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.approvals.verdicts import stops_of
from blast_radius.workspace.knowledge import CLAUDE_CODE
from blast_radius.workspace.records import Audit, Means
from blast_radius.workspace.tool_rules import MAIN, may_cover

_PROTECTS_THE_LOG = (f"Edit(/{log_layout.FOLDER}/**)", "Bash(mcp-blast-radius approve *)")


def claude_settings(audit: Audit, state: State | None, name: str = MAIN) -> str:
    """There, `allow` means without asking. So it gets only what a person named or approved, and never any code."""
    agent = next((each for each in audit.agents if each.name == name and each.definition.client == CLAUDE_CODE), None)
    if agent is None and name != MAIN:
        raise GateError(f"Claude Code has no agent named {name} here")
    tables = lists_for(name, audit.lists)
    deny = [rule for table in tables for rule in table.deny if not rule.startswith("can:")]
    deny += _PROTECTS_THE_LOG if state else ()
    is_listed = any(table.allow is not None for table in tables)
    allow = []
    for means in (*agent.means, *(Means(f"Agent({other})") for other in agent.hands_to)) if agent else ():
        is_approved = _is_approved(means, state) if state and means.server else None
        if is_approved is False or any(refusal_of(means, table) for table in tables):
            deny.append(means.name)
        elif (
            (is_listed or is_approved)
            and not {"any-code", "unknown"}.intersection(means.abilities)
            and "*" not in means.name
        ):
            allow.append(means.name)
    allow = [each for each in allow if not any(may_cover(rule, each) for rule in deny)]
    return json.dumps({"permissions": {"allow": sorted(set(allow)), "deny": sorted(set(deny))}}, indent=2) + "\n"


def _is_approved(means: Means, state: State) -> bool:
    thread = state.threads[storable(means.server)]
    return stops_of(thread).keys().isdisjoint({EVERY_TOOL, means.name.removeprefix(thread.prefix)})
