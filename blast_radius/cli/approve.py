"""`mcp-blast-radius approve`: look at what a server can now touch, and decide on it."""

import argparse
import getpass
from typing import TYPE_CHECKING, Literal

from blast_radius.cli import console, options
from blast_radius.model.errors import GateError

if TYPE_CHECKING:
    from blast_radius.reports.text.page import Page
    from blast_radius.workspace.approvals.events import Event
    from blast_radius.workspace.approvals.log import Log
    from blast_radius.workspace.approvals.state import State


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --reason it only shows: one server's difference, or all servers that wait."
    parser.add_argument("server", metavar="SERVER", nargs="?", help="as the audit names it")
    parser.add_argument("--reason", metavar="TEXT", type=options.target, help="why; this makes it a decision")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--reject", action="store_true", help="stop all its tools, and withdraw any earlier approval")
    other.add_argument("--hand-over", metavar="NAME", type=options.target, help="leave it to another reviewer")
    other.add_argument("--history", action="store_true", help="list its events, or those of all servers")
    parser.add_argument("--reach", metavar="ID", help="decide only if this is still the reach that was last recorded")
    parser.add_argument("--by", metavar="NAME", type=options.target, help="who decides (default: your login name)")
    parser.add_argument("--workspace", metavar="DIR", type=options.path, default=".", help="(default: .)")


def run(parsed: argparse.Namespace) -> int:
    from blast_radius.reports.text.page import Page
    from blast_radius.workspace.approvals.deciding import thread_of
    from blast_radius.workspace.approvals.log import Log
    from blast_radius.workspace.approvals.state import State
    from blast_radius.workspace.views import approvals
    from blast_radius.workspace.views.text import write_section

    if (parsed.reject or parsed.hand_over) and not parsed.reason:
        raise GateError("give a --reason")
    if parsed.reason and (parsed.history or not parsed.server):
        raise GateError("--history takes no --reason" if parsed.history else "name the SERVER to decide on")
    log = Log(parsed.workspace)
    if not log.exists():
        raise GateError(f"there is no {log.file}; run `mcp-blast-radius audit --record` first, or give --workspace")
    page = Page(colour=console.wants_colour(), verbose=True)
    if parsed.reason:
        _decide(log, parsed, page)
    else:
        events = log.events()
        state = State().apply(events)
        thread = thread_of(state, parsed.server) if parsed.server else None
        if parsed.history:
            approvals.write_history(page, (event for event in events if parsed.server in (None, event.server)))
        elif thread:
            approvals.write_difference(page, parsed.server, thread)
            if thread.standing in ("new", "widened", "rejected"):
                page.gap()
                page.line(
                    f"Nothing was decided. To approve exactly this, add: --reach {thread.digest[:12]} --reason TEXT"
                )
        elif (waiting := approvals.approvals(state)).rows:
            write_section(page, waiting)
        else:
            page.line("Every server is approved.")
    console.write_stdout(page.text())
    return 0


def _decide(log: "Log", parsed: argparse.Namespace, page: "Page") -> None:
    from blast_radius.workspace.approvals.deciding import decide
    from blast_radius.workspace.views.approvals import write_difference

    verb: Literal["approve", "reject", "hand-over"] = (
        "reject" if parsed.reject else "hand-over" if parsed.hand_over else "approve"
    )
    try:
        by = parsed.by or getpass.getuser()
    except (OSError, KeyError):
        raise GateError("your login name is not known; give --by NAME") from None

    def show_and_decide(state: "State") -> list["Event"]:
        """In one transaction, so that what is shown is what is decided on."""
        decision = decide(
            state, parsed.server, verb, by=by, reason=parsed.reason, to=parsed.hand_over or "", reach=parsed.reach
        )
        write_difference(page, parsed.server, state.threads[parsed.server])
        return [decision]

    log.append(show_and_decide)
    page.gap()
    outcomes = {
        "approve": "Approved. The approval covers this reach, and nothing wider.",
        "reject": "Rejected. All its tools are stopped until someone approves it.",
        "hand-over": f"Handed to {parsed.hand_over}, with this evidence. Nothing more is approved.",
    }
    page.line((outcomes[verb], "bold"))
