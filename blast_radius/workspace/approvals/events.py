"""What the log holds. Users keep it, so a field here may be added, with a default, but never changed or removed."""

from msgspec import Struct

VERSION = 1
"""Of each type of event. One that changes its meaning gets a higher number, and keeps a reader for this one."""

WHOLE_SERVER = ("(start-up)", "(install)", "(no known caller)")
"""The callers that are no tool, and run whichever tool is called."""


class Grant(Struct, frozen=True, array_like=True):
    key: str
    action: str
    entry: str
    """As a manifest spells it."""
    is_controlled: bool
    deed: str
    """In words."""


class Caller(Struct, frozen=True, omit_defaults=True):
    grants: tuple[Grant, ...] = ()
    abilities: tuple[str, ...] = ()
    path_arguments: tuple[str, ...] = ()
    """Those that are a path that it writes to."""
    path_parts: tuple[str, ...] = ()
    """Those that are joined to something else to make one."""


class Unread(Struct, frozen=True):
    kind: str
    name: str
    seal: str
    """Changes when the code does, as far as that can be told."""
    message: str


class Reach(Struct, frozen=True):
    """All that a person is shown of a server, and so all that they can approve."""

    launch: str
    setup: str
    """A one-way digest of what is launched, less its version, and of its arguments and variables."""
    callers: dict[str, Caller]
    """Tools by name, other entry points as `resource:NAME`, and `WHOLE_SERVER`."""
    unread: tuple[Unread, ...] = ()


class Lists(Struct, frozen=True):
    names: tuple[str, ...]
    allow: tuple[str, ...] | None
    deny: tuple[str, ...]


class WriteBounds(Struct, frozen=True):
    """An AOS manifest."""

    manifest: str
    """From the workspace."""
    agent: str
    permitted: tuple[str, ...]
    oracle: tuple[str, ...]
    is_valid: bool = True


class _Event(Struct, frozen=True, kw_only=True, tag_field="type"):
    at: str
    server: str = ""


class Audited(_Event, frozen=True, tag="audited"):
    """Ends each recorded audit."""

    policies: tuple[str, ...] = ()
    lists: tuple[Lists, ...] = ()
    write_bounds: tuple[WriteBounds, ...] = ()
    targets: int = 0
    findings: int = 0
    pending: int = 0
    rule_files: tuple[str, ...] = ()
    """Those that the policies name."""


class Scanned(_Event, frozen=True, tag="scanned"):
    digest: str
    prefix: str = ""
    """How its tools' names start in Claude Code. Empty if only other clients have it."""
    reach: Reach | None = None
    """Left out if an earlier event has it."""


class Failed(_Event, frozen=True, tag="error"):
    message: str
    prefix: str = ""


class Removed(_Event, frozen=True, tag="removed"):
    pass


class Widened(_Event, frozen=True, tag="widened"):
    digest: str
    evidence: tuple[str, ...] = ()


class Requested(_Event, frozen=True, tag="approval-requested"):
    digest: str


class _Decision(_Event, frozen=True):
    digest: str
    by: str
    reason: str


class Approved(_Decision, frozen=True, tag="approved"):
    pass


class Rejected(_Decision, frozen=True, tag="rejected"):
    pass


class HandedOver(_Decision, frozen=True, tag="handed-over"):
    to: str
    evidence: tuple[str, ...] = ()


Decision = Approved | Rejected | HandedOver
Event = Audited | Scanned | Failed | Removed | Widened | Requested | Approved | Rejected | HandedOver


def type_of(event: Event) -> str:
    return str(event.__struct_config__.tag)
