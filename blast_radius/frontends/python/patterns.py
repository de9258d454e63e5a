"""Lowers the patterns of a `match` statement to tests that also bind their captures."""

from blast_radius import ir
from blast_radius.frontends.python.expressions import ExpressionLowering
from blast_radius.frontends.python.nodes import cst


def lower_pattern(lowering: ExpressionLowering, node: cst.CSTNode, subject: ir.Expression) -> ir.Expression:
    def capture(name: cst.Name | None, value: ir.Expression) -> ir.Expression:
        if name is None:
            lowering.cursor.pass_token("_")
            return ir.Const(True)
        return ir.Block(tuple(lowering.assign(name)(value)), ir.Const(True))

    def part(pattern: cst.CSTNode, key: ir.Expression, item: bool) -> ir.Expression:
        return lower_pattern(lowering, pattern, ir.Get(subject, key, lowering.cursor.line(), item))

    # The shape of a sequence, mapping or class is never decided.
    tests: list[ir.Expression] = [ir.Opaque()]
    match node:
        case cst.MatchValue() | cst.MatchSingleton():
            return ir.Test("==", (subject, lowering.expression(node.value)), lowering.cursor.line())
        case cst.MatchOr():
            return ir.Either("or", tuple([lower_pattern(lowering, o.pattern, subject) for o in node.patterns]))
        case cst.MatchAs(pattern=None):
            return capture(node.name, subject)
        case cst.MatchAs(pattern=cst.CSTNode() as inner):
            tests = [lower_pattern(lowering, inner, subject), capture(node.name, subject)]
        case cst.MatchList() | cst.MatchTuple():
            starred = False
            for index, element in enumerate(node.patterns):
                if isinstance(element, cst.MatchStar):
                    starred = True
                    tests.append(
                        capture(element.name, lowering.element(subject, index, index, 0, lowering.cursor.line()))
                    )
                else:
                    tests.append(part(element.value, ir.Const(index - starred * len(node.patterns)), True))
        case cst.MatchMapping():
            tests += [part(entry.pattern, lowering.expression(entry.key), True) for entry in node.elements]
            if node.rest:
                tests.append(capture(node.rest, subject))
        case cst.MatchClass():
            lowering.expression(node.cls)
            # `str(text)` captures the subject itself; `Point(x)` captures one of its fields.
            either = ir.Either("if", (ir.Opaque(), subject, ir.Opaque((subject,))))
            if node.patterns:  # Named once, or each level of nesting would double the expression.
                field = lowering.temporary()
                tests.append(ir.Block((ir.Set(field, either),), ir.Const(True)))
                tests += [lower_pattern(lowering, element.value, field) for element in node.patterns]
            tests += [part(entry.pattern, ir.Const(lowering.identifier(entry.key)), False) for entry in node.kwds]
    return ir.Either("and", tuple(tests))
