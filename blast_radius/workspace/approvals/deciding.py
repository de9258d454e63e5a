"""A person's decisions on a server."""

from typing import Literal

from blast_radius.model.errors import GateError
from blast_radius.workspace.approvals.events import Approved, Decision, HandedOver, Rejected
from blast_radius.workspace.approvals.reach import storable
from blast_radius.workspace.approvals.recording import MOST_EVIDENCE
from blast_radius.workspace.approvals.state import State, Thread
from blast_radius.workspace.scheduling import now

SHOWN_DIGITS = 12


def thread_of(state: State, server: str) -> Thread:
    if server not in state.threads:
        known = ", ".join(sorted(state.threads)) or "none"
        raise GateError(f"the log has no server named {server}. It has: {known}")
    return state.threads[server]


def decide(
    state: State,
    server: str,
    verb: Literal["approve", "reject", "hand-over"],
    *,
    by: str,
    reason: str,
    to: str = "",
    reach: str | None = None,
) -> Decision:
    """It is about the reach that was last recorded, which must be the one given, if any."""
    thread = thread_of(state, server)
    if reach is not None and not (len(reach) >= SHOWN_DIGITS and thread.digest.startswith(reach)):
        raise GateError(
            f"the last recorded reach of {server} is {thread.digest[:SHOWN_DIGITS]}, not {reach}; look at it again"
        )
    fields = thread.digest, storable(by), storable(reason)
    if verb == "reject":
        return Rejected(*fields, at=now(), server=server)
    if verb == "hand-over":
        evidence = [thread.error] if thread.errors else list(map(str, thread.excess[:MOST_EVIDENCE]))
        return HandedOver(*fields, storable(to), tuple(evidence), at=now(), server=server)
    if thread.standing in ("error", "removed"):
        why = (
            f"its last scan failed ({thread.error})" if thread.is_present else "the last recorded audit did not find it"
        )
        raise GateError(f"{server} cannot be approved, since {why}. Run `mcp-blast-radius audit --record` again")
    return Approved(*fields, at=now(), server=server)
