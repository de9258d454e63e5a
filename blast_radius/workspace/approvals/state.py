"""The current state, which is a fold over the log."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from blast_radius.workspace.approvals.events import (
    Approved,
    Audited,
    Decision,
    Event,
    Failed,
    HandedOver,
    Reach,
    Rejected,
    Removed,
    Requested,
    Scanned,
)
from blast_radius.workspace.approvals.excess import Excess, beyond

Standing = Literal["error", "rejected", "widened", "new", "approved", "removed"]
"""Most urgent first."""
ERRORS_TO_ESCALATE = 3


class Thread(Struct):
    """All that is known of one server."""

    reaches: dict[str, Reach] = {}
    digest: str = ""
    """Of the reach that was last scanned."""
    prefix: str = ""
    is_present: bool = False
    errors: int = 0
    error: str = ""
    approved: str = ""
    requested: str = ""
    rejected: str = ""
    decision: Decision | None = None

    @property
    def reach(self) -> Reach | None:
        return self.reaches.get(self.digest)

    @property
    def excess(self) -> list[Excess]:
        """Worked out from the two reaches, so that no event can say otherwise."""
        return list(beyond(self.reach, self.reaches.get(self.approved))) if self.reach else []

    @property
    def standing(self) -> Standing:
        if not self.is_present:
            return "removed"
        if self.errors or self.reach is None:
            return "error"
        if self.approved not in self.reaches:
            return "rejected" if self.rejected == self.digest else "new"
        return "widened" if self.excess else "approved"

    @property
    def is_pending(self) -> bool:
        return self.standing in ("new", "widened")

    @property
    def is_escalated(self) -> bool:
        return self.is_present and self.errors >= ERRORS_TO_ESCALATE

    def apply(self, event: Event) -> None:
        match event:
            case Scanned():
                if event.reach:
                    self.reaches[event.digest] = event.reach
                self.digest, self.prefix, self.is_present, self.errors = event.digest, event.prefix, True, 0
            case Failed():
                self.prefix, self.is_present, self.error = event.prefix, True, event.message
                self.errors += 1
            case Removed():
                self.is_present, self.errors = False, 0
            case Requested():
                self.requested = event.digest
            case Approved():
                self.approved, self.requested, self.rejected, self.decision = event.digest, "", "", event
            case Rejected():
                self.approved, self.rejected, self.decision = "", event.digest, event
            case HandedOver():
                self.decision = event


class State(Struct):
    threads: dict[str, Thread] = {}
    last_audit: Audited | None = None
    weeks: dict[str, Audited] = {}
    """The last audit of each."""

    def apply(self, events: Iterable[Event]) -> "State":
        for event in events:
            if isinstance(event, Audited):
                self.last_audit = self.weeks[datetime.fromisoformat(event.at).strftime("%G-W%V")] = event
            else:
                self.threads.setdefault(event.server, Thread()).apply(event)
        return self
