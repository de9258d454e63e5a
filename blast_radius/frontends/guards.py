"""`if a: return` before another `if` is an `else if`. The engine can index a flat chain of those."""

from collections.abc import Sequence

from blast_radius import ir

Arm = tuple[ir.Expression | None, tuple[ir.Statement, ...]]


def with_guards_joined(statements: Sequence[ir.Statement]) -> list[ir.Statement]:
    body: list[ir.Statement] = []
    guards: list[Arm] = []
    for statement in statements:
        if isinstance(statement, ir.Branch):
            guards += statement.arms
            if all(test is not None and leaves(arm) for test, arm in statement.arms):
                continue
        if guards:
            body.append(ir.Branch(tuple(guards)))
            guards = []
        if not isinstance(statement, ir.Branch):
            body.append(statement)
    return [*body, ir.Branch(tuple(guards))] if guards else body


def leaves(body: Sequence[ir.Statement]) -> bool:
    return bool(body) and isinstance(body[-1], ir.Exit)
