"""Binds each name to the scope that owns it, by Python's rules."""

import builtins
from typing import Literal

from blast_radius import ir

ScopeKind = Literal["module", "function", "class", "comprehension"]
BUILTINS = frozenset({*dir(builtins), "__builtins__"})


class Scope:
    def __init__(self, kind: ScopeKind, parent: "Scope | None") -> None:
        self.kind = kind
        self.parent = parent
        # A comprehension is lowered to a loop inside the function around it.
        self.host: Scope = parent.host if parent and kind == "comprehension" else self
        self.level: int = parent.level + (kind != "comprehension") if parent else 0
        self.bound: set[str] = set()
        self.declared: dict[str, Literal["global", "nonlocal"]] = {}
        self.uses: list[ir.Name] = []
        self.stores: set[ir.Name] = set()
        self.captured: set[str] = set()
        self.written_elsewhere: set[str] = set()
        self.surely_bound: set[str] = set()
        self.mentions: set[str] = set()
        self.fields: list[ir.Field] = []
        self.first_parameter = ""
        self.generator = False
        self.makes_calls = False

    def store(self, name: ir.Name) -> ir.Name:
        if name.id not in self.declared:
            self.bound.add(name.id)
        self.stores.add(name)
        self.uses.append(name)
        return name

    def carried_since(self, start: int) -> tuple[str, ...]:
        """The names that a loop's body both reads and writes."""
        uses = self.uses[start:]
        written = {name.id for name in uses if name in self.stores}
        return tuple(sorted({name.id for name in uses if name not in self.stores} & written))

    def own_ids(self) -> list[str]:
        """What a comprehension's variables are called in the function around it."""
        return [f"{name}#{_nesting(self)}" for name in sorted(self.bound)]

    def owner_of(self, name: str, module: "Scope") -> "Scope":
        scope: Scope | None = self
        while scope is not None and scope.declared.get(name) != "global":
            if scope.kind == "class":
                if name == "__class__" or (scope is self and name in scope.bound):
                    return scope
            elif name in scope.bound:
                return scope
            scope = scope.parent
        return module


def bind_names(scopes: list[Scope], overwritable: set[str]) -> None:
    """Fill in every name of a module. `overwritable` names were bound before a wildcard import."""
    module = scopes[0]
    owned: list[tuple[ir.Name, Scope]] = []
    for scope in scopes:
        owners: dict[str, Scope] = {}
        for name in scope.uses:
            owner = owners.get(name.id) or owners.setdefault(name.id, scope.owner_of(name.id, module))
            name.depth = scope.level - owner.level
            owned.append((name, owner))
            if name.depth:
                owner.captured.add(name.id)
                if name in scope.stores:
                    owner.written_elsewhere.add(name.id)
    for name, owner in owned:
        name.tracked = not name.depth and name.id not in owner.written_elsewhere
        name.shared = owner.kind in ("module", "class") or name.id in owner.captured
        if owner is module:
            name.ambient = name.id in overwritable or (
                name.id in BUILTINS and name.id[:2] != "__" and name.id not in module.surely_bound
            )
        elif owner.kind == "comprehension":
            name.id = f"{name.id}#{_nesting(owner)}"


def _nesting(scope: Scope) -> int:
    return 1 + _nesting(scope.parent) if scope.parent and scope.kind == "comprehension" else 0
