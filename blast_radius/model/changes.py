"""How one version of a server differs from another."""

from typing import Literal

from msgspec import Struct

ChangeKind = Literal["declaration", "reach", "control", "tool", "description", "annotation", "blind-spot", "dependency"]
Direction = Literal["added", "changed", "removed"]


class Change(Struct, frozen=True):
    kind: ChangeKind
    direction: Direction
    message: str
    """Such as `connects to evil.example` or `tool sync`."""
    source_file: str = ""
    """In the new version, or in the old one for what was removed."""
    line: int = 1
    column: int = 0
    tools: tuple[str, ...] = ()
    widens: bool = False
    """Whether the server, a tool or the model can now do more."""
    capability: str = ""
    action: str = ""
    target: str = ""
    """As a declaration spells it."""
    before: str = ""
    after: str = ""
    """The two texts of a description."""
