"""Builds the IR for what the shell itself does. `rules/shell/syntax.toml` gives each operation its meaning."""

from itertools import groupby

from blast_radius import ir

Statements = list[ir.Statement]


def operation(name: str, line: int, *operands: ir.Expression, **keywords: ir.Expression) -> ir.Call:
    return ir.Call(ir.Get(ir.Import("shell", line), ir.Const(name), line), operands, tuple(keywords.items()), line)


def perhaps(body: Statements) -> ir.Branch:
    return ir.Branch(((ir.Opaque(), tuple(body)),))


def concatenation(parts: list[ir.Expression]) -> ir.Expression:
    if len(parts) == 1:
        return parts[0]
    merged: list[ir.Expression] = []
    for _, group in groupby(parts, type):
        run = list(group)
        texts = [str(part.value) for part in run if type(part) is ir.Const]
        merged += [ir.Const("".join(texts))] if len(texts) > 1 else run
    return ir.Concat(tuple(merged)) if len(merged) > 1 else merged[0] if merged else ir.Const("")
