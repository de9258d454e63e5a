"""Builds the IR for what the shell itself does. `rules/shell/syntax.toml` gives each operation its meaning."""

from blast_radius import ir

Statements = list[ir.Statement]


def operation(name: str, line: int, *operands: ir.Expression, **keywords: ir.Expression) -> ir.Call:
    return ir.Call(ir.Get(ir.Import("shell", line), ir.Const(name), line), operands, tuple(keywords.items()), line)


def perhaps(body: Statements) -> ir.Branch:
    return ir.Branch(((ir.Opaque(), tuple(body)),))


def concatenation(parts: list[ir.Expression]) -> ir.Expression:
    merged: list[ir.Expression] = []
    for part in parts:
        if merged and type(part) is ir.Const and type(last := merged[-1]) is ir.Const:
            merged[-1] = ir.Const(f"{last.value}{part.value}")
        else:
            merged.append(part)
    return ir.Concat(tuple(merged)) if len(merged) > 1 else merged[0] if merged else ir.Const("")
