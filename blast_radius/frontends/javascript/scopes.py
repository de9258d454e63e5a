"""Binds each name to the scope that owns it, by JavaScript's rules."""

from itertools import count
from typing import Literal

from blast_radius import ir

UnitKind = Literal["module", "function", "arrow", "class", "loop"]


class Unit:
    """Code that gets an activation of its own. A loop's body is one only if closures capture its variables."""

    def __init__(self, kind: UnitKind, parent: "Unit | None", name: str) -> None:
        self.kind = kind
        self.parent = parent
        self.name = name
        self.is_real = kind != "loop"
        self.mentions: set[str] = set()
        self.makes_calls = self.leaves = self.is_captured = False
        self.yield_is_await = False

    def real(self) -> "Unit":
        return self if self.is_real or self.parent is None else self.parent.real()

    def function(self) -> "Unit":
        return self.parent.function() if self.kind == "loop" and self.parent else self


class Variable:
    __slots__ = ("id", "is_exported", "library", "unit", "uses")

    def __init__(self, identifier: str, unit: Unit) -> None:
        self.id = identifier
        self.unit = unit
        self.is_exported = False
        self.library: str | None = None
        """The name of the compiler's helper that it holds."""
        self.uses: list[tuple[ir.Name, Unit, bool]] = []


class Scopes:
    def __init__(self) -> None:
        self.unit = self.module = Unit("module", None, "<module>")
        self.variables: list[Variable] = []
        self.log: list[tuple[Variable, bool]] = []
        """Each use so far, and whether it writes."""
        self._visible: dict[str, list[Variable]] = {}
        self._blocks: list[dict[str, Variable]] = [{}]
        self._numbers = count(1)

    def open_block(self) -> None:
        self._blocks.append({})

    def close_block(self) -> None:
        for name in self._blocks.pop():
            self._visible[name].pop()

    def declare(self, name: str, identifier: str = "") -> Variable:
        """Its id differs from those of exports and of its namesakes in other blocks, unless one is given."""
        block = self._blocks[-1]
        if name not in block:
            block[name] = Variable(identifier or f"{name}'{next(self._numbers)}", self.unit)
            self._visible.setdefault(name, []).append(block[name])
            self.variables.append(block[name])
        return block[name]

    def hidden(self, identifier: str, unit: Unit) -> Variable:
        """A variable that no source text can name."""
        self.variables.append(Variable(identifier, unit))
        return self.variables[-1]

    def find(self, name: str) -> Variable | None:
        shadowing = self._visible.get(name)
        return shadowing[-1] if shadowing else None

    def use(self, variable: Variable, writes: bool = False) -> ir.Name:
        name = ir.Name(variable.id)
        variable.uses.append((name, self.unit, writes))
        self.log.append((variable, writes))
        if variable.unit.kind == "loop" and self.unit.function() is not variable.unit.function():
            variable.unit.is_captured = True
        return name

    def temporary(self) -> ir.Name:
        return ir.Name(f"#{next(self._numbers)}")

    def carried_since(self, start: int) -> tuple[str, ...]:
        """The variables from outside a loop that its body both reads and writes."""
        written = {variable for variable, writes in self.log[start:] if writes}
        return tuple(sorted({v.id for v, writes in self.log[start:] if not writes and v in written}))

    def bind(self) -> None:
        """Fill in every name, once it is known which units are real."""
        for variable in self.variables:
            owner = variable.unit.real()
            is_captured, is_written_elsewhere = variable.is_exported, False
            for name, unit, writes in variable.uses:
                unit = unit.real()
                while unit is not owner and unit.parent:
                    name.depth += 1
                    unit = unit.parent.real()
                is_captured |= name.depth > 0
                is_written_elsewhere |= writes and name.depth > 0
            for name, _, _ in variable.uses:
                name.id, name.shared = variable.id, is_captured
                name.tracked = not name.depth and not is_written_elsewhere
