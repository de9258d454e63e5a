"""The verdict, and what it rests on."""

from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct

from blast_radius.model.changes import Change
from blast_radius.model.inventory import BlindSpot, CallStep, Inventory
from blast_radius.model.origin import Origin

GateMode = Literal["enforce", "advisory"]
Severity = Literal["error", "warning", "note"]


class Status(IntEnum):
    """Exit statuses."""

    PASSED = 0
    VIOLATION = 1
    ERROR = 2
    CANNOT_VOUCH = 3


def worst_status(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=(Status.ERROR, Status.VIOLATION, Status.CANNOT_VOUCH, Status.PASSED).index)


class Divergence(Struct, frozen=True):
    """A difference between the code and a declaration. Only an `error` fails the gate."""

    rule: str
    severity: Severity
    message: str
    """A phrase that follows `file:line`, such as `connects to evil.example, which is not declared`."""
    source_file: str
    line: int
    tools: tuple[str, ...] = ()
    fix: str = ""
    """The line that would allow it."""
    declaration: str = ""
    """The file (or annotation) that it breaks."""
    column: int = 0
    target: str = ""
    """What is touched, as a declaration spells it."""
    call_path: tuple[CallStep, ...] = ()
    """One way to get here."""
    introduced_at: CallStep | None = None
    """The line, new since the baseline, that most likely causes it. None if its own line is new."""


class Report(Struct, frozen=True):
    root: Path
    gate_mode: GateMode
    verdict: Status
    """The status that enforce mode gives."""
    inventory: Inventory
    declarations: tuple[str, ...] = ()
    """Names of the manifests and policies that were applied."""
    divergences: tuple[Divergence, ...] = ()
    blocking_spots: tuple[BlindSpot, ...] = ()
    """The blind spots that keep the scan from vouching for the code."""
    accepted_spots: tuple[BlindSpot, ...] = ()
    blocking_reasons: tuple[str, ...] = ()
    partial: dict[str, tuple[str, ...]] = {}
    """The declarations that speak of only some things, with what each was compared for."""
    label: str = ""
    """Tells it from the reports of other targets in the same run."""
    origin: Origin | None = None
    baseline: str = ""
    """What it was compared with, if anything."""
    changes: tuple[Change, ...] = ()
    folder_in_repository: str = ""
    """What goes before a path to make it relative to the top of the checkout. Empty, or ends in `/`."""
    scratch: object = None
    """Keeps a temporary `root` in place, so that its source can be quoted."""

    @property
    def gate_pass(self) -> bool:
        return self.verdict is Status.PASSED

    @property
    def complete(self) -> bool:
        """Whether all code in scope was read."""
        return not any(spot.is_unread_code for spot in self.inventory.blind_spots)

    @property
    def exit_status(self) -> Status:
        return self.verdict if self.gate_mode == "enforce" else Status.PASSED
