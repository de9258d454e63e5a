"""Lowers JavaScript's statements and declarations."""

from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.guards import Arm, leaves, with_guards_joined
from blast_radius.frontends.javascript.expressions import ExpressionLowering
from blast_radius.frontends.javascript.helpers import helper_name
from blast_radius.frontends.javascript.names import Statements, bound_names, call, global_, maybe, member
from blast_radius.frontends.javascript.syntax import field, parts

FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_NAMED_DECLARATIONS = (*FUNCTION_DECLARATIONS, "class_declaration", "abstract_class_declaration", "enum_declaration")
_VARIABLE_DECLARATIONS = ("lexical_declaration", "variable_declaration", "using_declaration")
_HOLD_STATEMENTS = frozenset(
    {"statement_block", "if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement"}
    | {"do_statement", "try_statement", "catch_clause", "finally_clause", "switch_statement", "switch_body"}
    | {"switch_case", "switch_default", "labeled_statement", "with_statement", "export_statement"}
)
_MOST_CASES_FALLEN_THROUGH = 3


def declared_by(node: Node) -> Iterator[tuple[Node, Node | None]]:
    """Each name that a statement declares, with what defines it."""
    if node.type in _NAMED_DECLARATIONS:
        yield field(node, "name"), node
    elif node.type in _VARIABLE_DECLARATIONS:
        for declarator in parts(node):
            for name in bound_names(field(declarator, "name")):
                yield name, declarator.child_by_field_name("value")
    elif node.type in ("internal_module", "module") and field(node, "name").type != "string":
        name = field(node, "name")
        while name.type != "identifier":  # `namespace A.B` declares `A`.
            name = parts(name)[0]
        yield name, None
    elif node.type == "expression_statement" and parts(node)[0].type == "internal_module":
        yield from declared_by(parts(node)[0])
    elif node.type == "export_statement" and (inner := node.child_by_field_name("declaration")):
        yield from declared_by(inner)


def _hoisted(nodes: Sequence[Node]) -> Iterator[Node]:
    """The names that `var` declares anywhere in these statements."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node.type == "variable_declaration":
            yield from (name for name, _ in declared_by(node))
        elif node.type in _HOLD_STATEMENTS:
            pending += node.named_children
            if node.type == "for_in_statement" and (kind := node.child_by_field_name("kind")) and kind.type == "var":
                yield from bound_names(field(node, "left"))


def _breaks(body: Sequence[ir.Statement], kinds: tuple[str, ...] = ("break", "leave")) -> bool:
    for line in body:
        match line:
            case ir.Exit(kind) if kind in kinds:
                return True
            case ir.Branch(arms) if any(_breaks(arm, kinds) for _, arm in arms):
                return True
            case ir.Try(attempt, handlers, final) if any(_breaks(part, kinds) for part in (attempt, *handlers, final)):
                return True
            case ir.Loop(body=inner) if _breaks(inner, ("leave",)):
                return True
    return False


def _once(body: Statements, line: int) -> Statements:
    """A loop of one pass, which is what `break` can leave."""
    return [ir.Loop(None, ir.Record((ir.Const(None),)), tuple(body), line)] if _breaks(body) else body


class StatementLowering(ExpressionLowering):
    _is_in_switch = False
    """A `switch` is lowered to a loop, which a `continue` does not mean."""

    def function_body(self, nodes: Sequence[Node]) -> Statements:
        for name in _hoisted(nodes):
            self.scopes.declare(self.source.text(name))
        return self.statements(nodes)

    def declare_all(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            for name_node, definition in declared_by(node):
                name = self.source.text(name_node)
                variable = node.type == "variable_declaration" and self.scopes.find(name)
                variable = variable or self.scopes.declare(name)
                variable.library = helper_name(name, definition, self.source) if definition else None

    def is_hoisted(self, node: Node) -> bool:
        return node.type in FUNCTION_DECLARATIONS

    def statements(self, nodes: Sequence[Node]) -> Statements:
        self.declare_all(nodes)
        body: Statements = []
        for node in sorted(nodes, key=lambda node: not self.is_hoisted(node)):
            body += self.statement(node)
        return with_guards_joined(body)

    def visit_statement_block(self, node: Node) -> Statements:
        self.scopes.open_block()
        body = self.statements(parts(node))
        self.scopes.close_block()
        return body

    def visit_expression_statement(self, node: Node) -> Statements:
        inner = parts(node)[0]
        return self.statement(inner) if inner.type == "internal_module" else self.for_effects(inner)

    def visit_empty_statement(self, node: Node) -> Statements:
        return []

    visit_hash_bang_line = visit_debugger_statement = visit_function_signature = visit_empty_statement
    visit_interface_declaration = visit_type_alias_declaration = visit_ambient_declaration = visit_empty_statement

    def visit_lexical_declaration(self, node: Node) -> Statements:
        lowered: Statements = []
        for declarator in parts(node):
            target, value = field(declarator, "name"), declarator.child_by_field_name("value")
            if value:
                lowered += self.assign(target, self.named(value, self.name_of(target)))
            elif node.type == "lexical_declaration":
                lowered += self.assign(target, ir.Const(None))
        return lowered

    visit_variable_declaration = visit_using_declaration = visit_lexical_declaration

    def visit_function_declaration(self, node: Node) -> Statements:
        name = field(node, "name")
        return self.assign(name, self.function(node, self.source.text(name)))

    visit_generator_function_declaration = visit_function_declaration

    def visit_class_declaration(self, node: Node) -> Statements:
        return [ir.Set(self._declared(field(node, "name")), self.class_(node, ""))]

    visit_abstract_class_declaration = visit_class_declaration

    def _declared(self, name: Node) -> ir.Name:
        text = self.source.text(name)
        return self.scopes.use(self.scopes.find(text) or self.scopes.declare(text), writes=True)

    def visit_enum_declaration(self, node: Node) -> Statements:
        members = parts(field(node, "body"))
        keys = [self.key(each.child_by_field_name("name") or each) for each in members]
        given = [each.child_by_field_name("value") for each in members]
        values = [self.expression(value) if value else ir.Operate("number", (), 0) for value in given]
        return [ir.Set(self._declared(field(node, "name")), ir.Record(tuple(values), tuple(keys)))]

    def visit_return_statement(self, node: Node) -> Statements:
        self.scopes.unit.leaves = True
        return [ir.Exit("return", self.optional(next(iter(parts(node)), None)))]

    def visit_throw_statement(self, node: Node) -> Statements:
        return [*self.for_effects(parts(node)[0]), ir.Exit("raise")]

    def visit_break_statement(self, node: Node) -> Statements:
        return [ir.Exit("leave" if parts(node) else "break")]

    def visit_continue_statement(self, node: Node) -> Statements:
        return [ir.Exit("leave" if parts(node) or self._is_in_switch else "continue")]

    def visit_labeled_statement(self, node: Node) -> Statements:
        return _once(self.statement(field(node, "body")), self.source.place(node))

    def visit_with_statement(self, node: Node) -> Statements:
        line = self.source.place(node)
        opened = call(global_("__with__", line), line, self.expression(field(node, "object")))
        return [ir.Set(None, opened), *self.statement(field(node, "body"))]

    def visit_if_statement(self, node: Node) -> Statements:
        arms: list[Arm] = []
        rest: Node | None = node
        while rest is not None and rest.type == "if_statement":
            arms.append((self.expression(field(rest, "condition")), tuple(self.statement(field(rest, "consequence")))))
            otherwise = rest.child_by_field_name("alternative")
            rest = parts(otherwise)[0] if otherwise else None
        return [ir.Branch((*arms, (None, tuple(self.statement(rest)))) if rest else tuple(arms))]

    def visit_switch_statement(self, node: Node) -> Statements:
        subject, value = self.scopes.temporary(), self.expression(field(node, "value"))
        cases = parts(field(node, "body"))
        self.scopes.open_block()
        self.declare_all([line for case in cases for line in case.children_by_field_name("body")])
        was_in_switch, self._is_in_switch = self._is_in_switch, True
        bodies = [self.statements(case.children_by_field_name("body")) for case in cases]
        self._is_in_switch = was_in_switch
        tests: list[ir.Expression | None] = []
        arms: list[Arm] = []
        for index, case in enumerate(cases):
            label = case.child_by_field_name("value")
            tests.append(ir.Test("==", (subject, self.expression(label)), self.source.place(case)) if label else None)
            if bodies[index] or index + 1 == len(cases):
                labels = tuple([test for test in tests if test])
                test = labels[0] if len(labels) == 1 else ir.Either("or", labels)
                arms.append((None if None in tests else test, _case_body(bodies, index)))
                tests = []
        self.scopes.close_block()
        arms.sort(key=lambda arm: arm[0] is None)
        return [ir.Set(subject, value), *_once([ir.Branch(tuple(arms))] * bool(arms), self.source.place(node))]

    def visit_try_statement(self, node: Node) -> Statements:
        body, handlers = self.statement(field(node, "body")), []
        if handler := node.child_by_field_name("handler"):
            self.scopes.open_block()
            caught = handler.child_by_field_name("parameter")
            for name in bound_names(caught) if caught else ():
                self.scopes.declare(self.source.text(name))
            bound = self.assign(caught, ir.Opaque()) if caught else []
            handlers.append((*bound, *self.statement(field(handler, "body"))))
            self.scopes.close_block()
        final = node.child_by_field_name("finalizer")
        return [ir.Try(tuple(body), tuple(handlers), tuple(self.statement(field(final, "body"))) if final else ())]

    def visit_while_statement(self, node: Node) -> Statements:
        self.scopes.open_block()
        first = node.child_by_field_name("initializer")
        before = self.statements([first]) if first else []
        start = len(self.scopes.log)
        tests = [
            line for test in node.children_by_field_name("condition") if test.is_named for line in self.statement(test)
        ]
        body = self._pass(node, None, list)
        step = node.child_by_field_name("increment")
        # The step comes first, since `continue` does not skip it.
        body = [*maybe(self.for_effects(step) if step else []), *tests, *body]
        loop = ir.Loop(None, None, tuple(body), self.source.place(node), self.scopes.carried_since(start))
        self.scopes.close_block()
        return [*before, loop]

    visit_for_statement = visit_do_statement = visit_while_statement

    def visit_for_in_statement(self, node: Node) -> Statements:
        line, item, target = self.source.place(node), self.scopes.temporary(), field(node, "left")
        source = self.expression(field(node, "right"))
        if field(node, "operator").type == "in":
            source = call(member(global_("Object", line), "keys", line), line, source)
        kind = node.child_by_field_name("kind")

        def bind() -> Statements:
            for name in bound_names(target) if kind and kind.type != "var" else ():
                self.scopes.declare(self.source.text(name))
            return self.assign(target, item)

        start = len(self.scopes.log)
        body = self._pass(node, item, bind)
        return [ir.Loop(item, source, tuple(body), line, self.scopes.carried_since(start), (item.id,))]

    def _pass(self, loop: Node, item: ir.Name | None, bind: Callable[[], Statements]) -> Statements:
        """Each pass has its own variables. Where closures capture them, it is lowered to a call."""
        outer, line = self.scopes.unit, self.source.place(loop)
        with self.inside("loop", outer.name) as unit:
            body = bind() + self.statement(field(loop, "body"))
        outer.mentions |= unit.mentions
        outer.makes_calls |= unit.makes_calls
        outer.leaves |= unit.leaves
        if not unit.is_captured or unit.leaves:
            return body
        unit.is_real = True
        parameters = [ir.Parameter(item, "positional")] if item else []
        return [ir.Set(None, call(self.finish(unit, line, parameters, body), line, *[p.name for p in parameters]))]


def _case_body(bodies: list[Statements], index: int) -> tuple[ir.Statement, ...]:
    """The statements of a case and of those that it falls through to, without the `break` that ends them."""
    body: Statements = []
    nearby = bodies[index : index + _MOST_CASES_FALLEN_THROUGH * 4]
    for following in [each for each in nearby if each][:_MOST_CASES_FALLEN_THROUGH]:
        body += following
        if _always_leaves(body):
            break
    last = body[-1] if body else None
    return tuple(body[:-1] if isinstance(last, ir.Exit) and last.kind == "break" else body)


def _always_leaves(body: Sequence[ir.Statement]) -> bool:
    match body[-1] if body else None:
        case ir.Branch(arms):
            return arms[-1][0] is None and all(_always_leaves(arm) for _, arm in arms)
        case ir.Try(attempt, handlers):
            return all(map(_always_leaves, (attempt, *handlers)))
    return leaves(body)
