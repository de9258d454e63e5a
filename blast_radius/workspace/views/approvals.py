"""What reports say of the log."""

from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec import to_builtins

from blast_radius.divergence.wording import listing
from blast_radius.reports.text.page import Page, Style
from blast_radius.reports.text.wording import count
from blast_radius.workspace.approvals import events
from blast_radius.workspace.approvals.deciding import SHOWN_DIGITS
from blast_radius.workspace.approvals.excess import EVERY_TOOL, Excess, beyond
from blast_radius.workspace.approvals.state import Standing, State, Thread
from blast_radius.workspace.approvals.verdicts import stops_of
from blast_radius.workspace.views.section import Cell, Section, row

MOST_WEEKS = 26

_ORDER: tuple[Standing, ...] = get_args(Standing)
_TONES: dict[Standing, Style] = {"widened": "red", "new": "yellow", "approved": "green", "error": "red"}


def escalations(state: State) -> Section:
    rows = [
        row(Cell(name, "red"), f"{thread.errors} errors in a row: {thread.error}")
        for name, thread in sorted(state.threads.items())
        if thread.is_escalated
    ]
    return Section("Escalated", ("server", "why"), rows)


def approvals(state: State) -> Section:
    threads = sorted(state.threads.items(), key=lambda each: (_ORDER.index(each[1].standing), each[0]))
    rows = [
        row(
            Cell(name, "bold"),
            _standing(thread),
            _summary(thread),
            details=list(map(str, thread.excess)) * (thread.standing == "widened"),
        )
        for name, thread in threads
        if thread.standing not in ("approved", "removed")
    ]
    return Section("Not approved", ("server", "standing", "why"), rows, "mcp-blast-radius approve SERVER shows more")


def weeks(state: State) -> Section:
    rows = [
        row(week, str(audit.targets), str(audit.findings), str(audit.pending))
        for week, audit in sorted(state.weeks.items(), reverse=True)[:MOST_WEEKS]
    ]
    return Section(
        "Weeks", ("week", "targets reached", "findings", "pending approvals"), rows, "as of each one's last audit", 4
    )


def approvals_document(state: State) -> dict[str, object]:
    return {
        "servers": [
            {
                "id": name,
                "standing": thread.standing,
                "escalated": thread.is_escalated,
                "errors_in_a_row": thread.errors,
                "reach": thread.digest or None,
                "beyond_approval": list(map(str, thread.excess)),
                "last_decision": to_builtins(thread.decision),
            }
            for name, thread in sorted(state.threads.items(), key=lambda each: (not each[1].is_escalated, each[0]))
        ],
        "weeks": [
            {"week": week, "targets": audit.targets, "findings": audit.findings, "pending": audit.pending}
            for week, audit in sorted(state.weeks.items())
        ],
    }


def write_difference(page: Page, name: str, thread: Thread) -> None:
    """Nothing is left out, since an approval covers what was shown."""
    page.line(
        (name, "bold"),
        ": ",
        _standing(thread),
        (f"  reach {thread.digest[:SHOWN_DIGITS]}" * bool(thread.digest), "dim"),
    )
    if thread.decision:
        page.paragraph("", _decision(thread.decision), "dim")
    if thread.errors:
        page.paragraph("", thread.error)
    approved = thread.reaches.get(thread.approved)
    if thread.reach is None or thread.errors:
        return
    if approved and approved.launch != thread.reach.launch:
        page.line(f"{approved.launch} -> {thread.reach.launch}")
    _write_excess(page, "+", thread.excess, "red" if approved else "plain")
    if approved:
        _write_excess(page, "-", [each for each in beyond(approved, thread.reach) if each.caller], "dim")


def write_history(page: Page, log: Iterable[events.Event]) -> None:
    for event in log:
        if isinstance(event, events.Audited):
            continue
        digest = getattr(event, "digest", "")[:SHOWN_DIGITS]
        page.line((event.at, "dim"), f"  {event.server}  ", (events.type_of(event), "bold"), (f"  {digest}", "dim"))
        if isinstance(event, events.Decision):
            page.paragraph("    ", _decision(event))
        for line in (event.message,) if isinstance(event, events.Failed) else getattr(event, "evidence", ()):
            page.paragraph("    ", line, "dim")


def _write_excess(page: Page, mark: str, excess: Sequence[Excess], tone: Style) -> None:
    """Tools that share a helper share its deeds, which are then said once."""
    callers: dict[str, list[str]] = {}
    for each in excess:
        callers.setdefault(each.deed, []).append(each.caller)
    deeds: dict[str, list[str]] = {}
    for deed, names in callers.items():
        deeds.setdefault(", ".join(names), []).append(deed)
    for whose, theirs in deeds.items():
        page.gap()
        page.paragraph("", whose or "The server", "bold")
        for deed in theirs:
            page.paragraph(f"  {mark} ", deed, tone)


def _standing(thread: Thread) -> Cell:
    return Cell(thread.standing + ", needs approval" * thread.is_pending, _TONES.get(thread.standing, "dim"))


def _summary(thread: Thread) -> str:
    if thread.standing == "error":
        return thread.error
    if thread.standing == "widened":
        stops, excess = stops_of(thread), thread.excess
        paused = "all its tools" if EVERY_TOOL in stops else listing(sorted(stops))
        text = f"{excess[0]}{f' (and {len(excess) - 1} more)' * (len(excess) > 1)}. Paused: {paused}"
    else:
        tools = [name for name in thread.reach.callers if name[:1] != "(" and ":" not in name] if thread.reach else []
        text = "its tools are not known" if tools == ["*"] else count(len(tools), "tool")
    if thread.decision and not isinstance(thread.decision, events.Approved):
        return f"{text}. {_decision(thread.decision)}"
    return text


def _decision(decision: events.Decision) -> str:
    verb = (
        f"Handed to {decision.to}" if isinstance(decision, events.HandedOver) else events.type_of(decision).capitalize()
    )
    return f"{verb} by {decision.by} on {decision.at.partition('T')[0]}: {decision.reason}"
