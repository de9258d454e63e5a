"""What a run of the evaluator observes, kept on the activation that observed it."""

from msgspec import Struct

from blast_radius.catalog.schema import EntryRole, EntryRowKind
from blast_radius.engine.values import Origin, Values
from blast_radius.model.inventory import Capability

# Many a validator or logger reads a variable or compiles code, and that says little about those who call it.
WEAK_CAPABILITIES = frozenset({"env", "dynamic-code"})


class Touch(Struct, frozen=True, cache_hash=True):
    """An effect, at the call where it leaves the target's code."""

    capability: Capability
    action: str
    targets: tuple[str, ...]
    detail: str
    rule: str
    path: str
    line: int
    proven: bool = True
    controls: frozenset[Origin] = frozenset()
    """What flows into the host, path, program or its arguments."""
    sends: frozenset[Origin] = frozenset()


class UnknownCall(Struct, frozen=True):
    package: str
    detail: str
    path: str
    line: int


class Registration(Struct, frozen=True):
    kind: EntryRowKind
    roles: tuple[tuple[EntryRole, Values], ...]
    path: str
    line: int

    def role(self, name: EntryRole) -> Values:
        return dict(self.roles).get(name, ())


class Compared(Struct, frozen=True):
    """A dispatcher tested the name of the called tool against this one."""

    name: str
    path: str
    line: int


Fact = Touch | UnknownCall | Registration | Compared
