"""Lowers libcst statements, and with them a whole module."""

from collections.abc import Sequence
from typing import Any

from blast_radius import ir
from blast_radius.frontends.guards import Arm, with_guards_joined
from blast_radius.frontends.python.expressions import ExpressionLowering, operator_name
from blast_radius.frontends.python.nodes import cst, parse_module
from blast_radius.frontends.python.patterns import lower_pattern
from blast_radius.frontends.python.scopes import Scope, bind_names

Statements = list[ir.Statement]


def lower_module(source: str) -> ir.Function:
    lowering = _StatementLowering(source)
    body: Statements = []
    module = lowering.scope
    for node in parse_module(source).body:
        lowered = lowering.statement(node)
        if isinstance(node, cst.SimpleStatementLine | cst.FunctionDef | cst.ClassDef):
            module.surely_bound.update(
                line.target.id for line in lowered if isinstance(line, ir.Set) and isinstance(line.target, ir.Name)
            )
        body += lowered
    module.surely_bound -= lowering.deleted
    bind_names(lowering.scopes, lowering.overwritable())
    return ir.Function("<module>", 1, (), tuple(body))


def _maybe(body: Sequence[ir.Statement]) -> Statements:
    return [ir.Branch(((ir.Opaque(), tuple(body)),))] if body else []


def _docstring(body: Sequence[ir.Statement]) -> str:
    match body:
        case [ir.Set(target=None, value=ir.Const(value=str() as text)), *_]:
            return text
    return ""


class _StatementLowering(ExpressionLowering):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._uses_before_wildcard: dict[Scope, int] = {}
        self.deleted: set[str] = set()

    def overwritable(self) -> set[str]:
        """The names that were bound before a wildcard import."""
        scopes = self._uses_before_wildcard.items()
        return {name.id for scope, count in scopes for name in scope.uses[:count] if name in scope.stores}

    def statement(self, node: cst.CSTNode) -> Statements:
        lowered: Statements = self._methods.get(type(node), self._unfamiliar)(node)
        return lowered

    def block(self, node: Any) -> tuple[ir.Statement, ...]:
        """The statements of a suite, or of the `else` or `finally` clause around one."""
        if node is None:
            return ()
        if isinstance(node, cst.Else | cst.Finally):
            node = node.body
        return tuple(with_guards_joined([statement for child in node.body for statement in self.statement(child)]))

    def visit_SimpleStatementLine(self, node: cst.SimpleStatementLine) -> Statements:
        return [statement for child in node.body for statement in self.statement(child)]

    def visit_Expr(self, node: cst.Expr) -> Statements:
        return [ir.Set(None, self.expression(node.value))]

    def visit_Assign(self, node: cst.Assign) -> Statements:
        targets = [self.assign(target.target) for target in node.targets]
        value = self.expression(node.value)
        if len(targets) == 1:
            return targets[0](value)
        shared = self.temporary()
        return [ir.Set(shared, value), *(statement for target in targets for statement in target(shared))]

    def visit_AnnAssign(self, node: cst.AnnAssign) -> Statements:
        lowered: Statements = []
        target = None
        if node.value or (isinstance(node.target, cst.Name) and self.scope.kind == "function"):
            target = self.assign(node.target)
        elif isinstance(node.target, cst.Name):
            self.identifier(node.target)  # A bare annotation binds nothing.
        else:  # Python still evaluates the parts of `f().x: int`.
            place = self.expression(node.target)
            parts = (place.object, place.key) if isinstance(place, ir.Get) else (place,)
            lowered += [ir.Set(None, part) for part in parts if part]
        line, annotation = self.cursor.line(), self.annotation(node.annotation)
        if self.scope.kind == "class" and isinstance(node.target, cst.Name):
            self.scope.fields.append(ir.Field(node.target.value, line, annotation))
        if annotation and annotation.makes_calls:
            lowered.append(ir.Set(None, ir.Call(annotation, (), (), line)))
        if node.value and target:
            value = self.expression(node.value)
            lowered += target(ir.Typed(value, annotation) if annotation else value)
        return lowered

    def visit_AugAssign(self, node: cst.AugAssign) -> Statements:
        old, value = self.expression(node.target), self.expression(node.value)
        new = ir.Operate(operator_name(node.operator), (old, value), self.cursor.line(), in_place=True)
        place = self.store(old.id) if isinstance(old, ir.Name) else old
        return [ir.Set(place if isinstance(place, ir.Name | ir.Get) else None, new)]

    def visit_Del(self, node: cst.Del) -> Statements:
        return self._delete(self.expression(node.target))

    def _delete(self, place: ir.Expression) -> Statements:
        if isinstance(place, ir.Record):
            return [statement for element in place.values for statement in self._delete(element)]
        if isinstance(place, ir.Name):
            self.deleted.add(place.id)
        elif isinstance(place, ir.Get) and place.item and place.key:
            method = ir.Get(place.object, ir.Const("__delitem__"), place.line)
            return [ir.Set(None, ir.Call(method, (place.key,), (), place.line))]
        elif isinstance(place, ir.Operate) and place.operator == "slice":
            return [ir.Set(None, ir.Opaque(place.operands[1:])), self.emptied(place.operands[0], place.line)]
        return [ir.Set(None, place)]

    def visit_Return(self, node: cst.Return) -> Statements:
        return [ir.Exit("return", self.optional(node.value))]

    def visit_Raise(self, node: cst.Raise) -> Statements:
        error = self.optional(node.exc)
        cause = [ir.Set(None, self.expression(node.cause.item))] if node.cause else []
        return [ir.Set(None, error), *cause, ir.Exit("raise")]

    def visit_Assert(self, node: cst.Assert) -> Statements:
        return [ir.Set(None, self.expression(node.test)), ir.Set(None, self.optional(node.msg))]

    def visit_Break(self, node: cst.Break) -> Statements:
        return [ir.Exit("break")]

    def visit_Continue(self, node: cst.Continue) -> Statements:
        return [ir.Exit("continue")]

    def visit_Pass(self, node: cst.Pass) -> Statements:
        return []

    def visit_Global(self, node: cst.Global | cst.Nonlocal) -> Statements:
        for item in node.names:
            name = self.identifier(item.name)
            self.scope.declared[name] = "global" if isinstance(node, cst.Global) else "nonlocal"
        return []

    visit_Nonlocal = visit_Global

    def _dotted(self, node: cst.CSTNode | None) -> str:
        if isinstance(node, cst.Attribute):
            return f"{self._dotted(node.value)}.{self.identifier(node.attr)}"
        return self.identifier(node) if isinstance(node, cst.Name) else ""

    def visit_Import(self, node: cst.Import) -> Statements:
        lowered: Statements = []
        for alias in node.names:
            module = ir.Import(self._dotted(alias.name), self.cursor.line())
            if alias.asname:
                lowered += self.assign(alias.asname.name)(module)
            else:
                top = module.module.partition(".")[0]
                lowered += [ir.Set(None, module), ir.Set(self.store(top), ir.Import(top, module.line))]
        return lowered

    def visit_ImportFrom(self, node: cst.ImportFrom) -> Statements:
        name = "." * len(node.relative) + self._dotted(node.module)
        if isinstance(node.names, cst.ImportStar):
            self._uses_before_wildcard[self.scope] = len(self.scope.uses)
            return [ir.Set(None, ir.Import(name, self.cursor.line(), wildcard=True))]
        lowered: Statements = []
        for alias in node.names:
            member, line = self._dotted(alias.name), self.cursor.line()
            value = ir.Get(ir.Import(name, line), ir.Const(member), line)
            lowered += self.assign(alias.asname.name)(value) if alias.asname else [ir.Set(self.store(member), value)]
        return lowered

    def visit_LazyImport(self, node: Any) -> Statements:
        self.cursor.pass_token("lazy")
        return self.visit_ImportFrom(node) if type(node).__name__.endswith("From") else self.visit_Import(node)

    visit_LazyImportFrom = visit_LazyImport

    def visit_If(self, node: cst.If) -> Statements:
        arms: list[Arm] = []
        rest: cst.If | cst.Else | None = node
        while isinstance(rest, cst.If):
            arms.append((self.expression(rest.test), self.block(rest.body)))
            rest = rest.orelse
        if rest:
            arms.append((None, self.block(rest)))
        return [ir.Branch(tuple(arms))]

    def visit_Match(self, node: cst.Match) -> Statements:
        self.cursor.pass_token("match")
        subject, value = self.temporary(), self.expression(node.subject)
        arms: list[Arm] = []
        for case in node.cases:
            self.cursor.pass_token("case")
            test = lower_pattern(self, case.pattern, subject)
            if case.guard:
                test = ir.Either("and", (test, self.expression(case.guard)))
            arms.append((test, self.block(case.body)))
        return [ir.Set(subject, value), ir.Branch(tuple(arms))]

    def visit_For(self, node: cst.For) -> Statements:
        item, target = self.temporary(), self.assign(node.target)
        source, line = self.expression(node.iter), self.cursor.line()
        start = len(self.scope.uses)
        body = (*target(item), *self.block(node.body))
        loop = ir.Loop(item, source, body, line, self.scope.carried_since(start), (item.id,))
        return [loop, *_maybe(self.block(node.orelse))]

    def visit_While(self, node: cst.While) -> Statements:
        start = len(self.scope.uses)
        test, line = self.expression(node.test), self.cursor.line()
        body = (ir.Set(None, test), *self.block(node.body))
        loop = ir.Loop(None, None, body, line, self.scope.carried_since(start))
        return [loop, *_maybe(self.block(node.orelse))]

    def visit_With(self, node: cst.With) -> Statements:
        lowered: Statements = []
        managers = tuple([self.temporary() for _ in node.items])
        for manager, item in zip(managers, node.items, strict=True):
            lowered.append(ir.Set(manager, self.expression(item.item)))
            entered = ir.Operate("enter", (manager,), self.cursor.line())
            lowered += self.assign(item.asname.name)(entered) if item.asname else [ir.Set(None, entered)]
        return [*lowered, ir.Try(self.block(node.body), (), (), managers)]

    def visit_Try(self, node: cst.Try | cst.TryStar) -> Statements:
        body = self.block(node.body)
        handlers = []
        for handler in node.handlers:
            caught = ir.Set(None, self.optional(handler.type))
            bound = self.assign(handler.name.name)(ir.Opaque()) if handler.name else []
            handlers.append((caught, *bound, *self.block(handler.body)))
        return [ir.Try(body + self.block(node.orelse), tuple(handlers), self.block(node.finalbody))]

    visit_TryStar = visit_Try

    def _type_parameters(self, node: cst.TypeParameters | None) -> Statements:
        """Bounds run only when something asks for them, but they can hold calls like any expression."""
        lowered: Statements = []
        for parameter in node.params if node else ():
            self.identifier(parameter.param.name)
            lowered.append(ir.Set(None, self.optional(getattr(parameter.param, "bound", None))))
            lowered.append(ir.Set(None, self.optional(parameter.default)))
        return lowered

    def visit_TypeAlias(self, node: cst.TypeAlias) -> Statements:
        self.cursor.pass_token("type")
        target = self.assign(node.name)
        return [*self._type_parameters(node.type_parameters), *target(self.expression(node.value))]

    def _decorators(self, nodes: Sequence[cst.Decorator]) -> list[tuple[ir.Expression, int]]:
        decorators = []
        for node in nodes:
            decorator = self.expression(node.decorator)
            decorators.append((decorator, decorator.line if isinstance(decorator, ir.Call) else self.cursor.line()))
        return decorators

    def _define(self, name: str, value: ir.Expression, decorators: list[tuple[ir.Expression, int]]) -> ir.Set:
        for decorator, line in reversed(decorators):
            value = ir.Call(decorator, (value,), (), line, decorator=True)
        return ir.Set(self.store(name), value)

    def visit_FunctionDef(self, node: cst.FunctionDef) -> Statements:
        decorators = self._decorators(node.decorators)
        name, line = self.identifier(node.name), self.cursor.line()
        bounds = self._type_parameters(node.type_parameters)
        parameters, returns = self.parameters(node.params), self.annotation(node.returns)
        function = self.function(name, line, parameters, lambda: self.block(node.body))
        function.returns, function.doc = returns, _docstring(function.body)
        function.body = function.body[bool(function.doc) :]
        return [*bounds, self._define(name, function, decorators)]

    def visit_ClassDef(self, node: cst.ClassDef) -> Statements:
        decorators = self._decorators(node.decorators)
        name, line = self.identifier(node.name), self.cursor.line()
        bounds = self._type_parameters(node.type_parameters)
        bases, keywords = self.arguments([*node.bases, *node.keywords])
        with self.inside("class") as scope:
            statements = self.block(node.body)
        body = ir.Function(name, line, (), statements, doc=_docstring(statements))
        return [*bounds, self._define(name, ir.Class(bases, keywords, body, tuple(scope.fields)), decorators)]
