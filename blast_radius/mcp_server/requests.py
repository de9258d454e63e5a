"""What the server asks of a worker."""

from msgspec import Struct

from blast_radius.model.report import GateMode


class _Paged(Struct, frozen=True, kw_only=True, tag=True):
    section: str | None = None
    """The one list to show, from `offset` on."""
    offset: int = 0


class Scan(_Paged, frozen=True):
    target: str
    gate_mode: GateMode
    policies: list[str]
    server: str | None


class Explain(_Paged, frozen=True):
    target: str
    tool: str


class Diff(_Paged, frozen=True):
    old: str
    new: str
    policies: list[str]


Request = Scan | Explain | Diff
