"""The state as the hook reads it: a row for each server, worked out whenever the log grows."""

from collections.abc import Iterator

from blast_radius.workspace.approvals.excess import EVERY_TOOL
from blast_radius.workspace.approvals.state import State, Thread
from blast_radius.workspace.log_layout import TERMS

_WHOLE_STOPS = {
    "error": "its last scan failed, so what it can touch is not known",
    "rejected": "it was rejected",
    "new": "it has not been approved",
}


def stops_of(thread: Thread) -> dict[str, str]:
    """Why each caller is stopped. `EVERY_TOOL` stands for all of them."""
    if (standing := thread.standing) in _WHOLE_STOPS:
        return {EVERY_TOOL: _WHOLE_STOPS[standing]}
    return {excess.stops: f"it has widened since it was approved ({excess})" for excess in reversed(thread.excess)}


def verdicts_of(state: State) -> Iterator[tuple[str, object]]:
    if audit := state.last_audit:
        files = [name for name in (*audit.policies, *audit.rule_files) if "/" in name]
        yield TERMS, {"lists": audit.lists, "write_bounds": audit.write_bounds, "policy_files": files}
    for server, thread in state.threads.items():
        if thread.is_present and thread.prefix:
            callers = thread.reach.callers if thread.reach else {}
            tools = {
                name: (each.abilities, each.path_arguments, each.path_parts)
                for name, each in callers.items()
                if name[:1] != "("
            }
            yield thread.prefix, {"server": server, "stops": stops_of(thread), "tools": tools}
