"""Lowers JavaScript's functions and classes."""

from collections.abc import Callable, Sequence
from typing import Literal

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.javascript.helpers import is_require_shim
from blast_radius.frontends.javascript.names import NameLowering, Statements, bound_names, call, global_, member
from blast_radius.frontends.javascript.scopes import Unit
from blast_radius.frontends.javascript.syntax import bare, field, has_keyword, parts

_FUNCTION_EXPRESSIONS = ("arrow_function", "function_expression", "generator_function")
_FIELDS = ("field_definition", "public_field_definition")
_PROTOCOLS = {"constructor": "__init__", "toString": "__str__"}
_PROPERTY_MODIFIERS = ("accessibility_modifier", "readonly", "override_modifier")
_ANONYMOUS = "<anonymous>"


class FunctionLowering(NameLowering):
    def function_body(self, nodes: Sequence[Node]) -> Statements:
        raise NotImplementedError

    def named(self, node: Node, name: str) -> ir.Expression:
        """A value that, if it is a function or class with no name, takes this one."""
        inner = bare(node)
        if inner.type in _FUNCTION_EXPRESSIONS:
            return self._function_expression(inner, name)
        return self.class_(inner, name) if inner.type == "class" else self.expression(inner)

    def name_of(self, target: Node) -> str:
        name = target if target.type == "identifier" else target.child_by_field_name("property")
        return self.source.text(name) if name else ""

    def visit_arrow_function(self, node: Node) -> ir.Expression:
        return self._function_expression(node, "")

    visit_function_expression = visit_generator_function = visit_arrow_function

    def _function_expression(self, node: Node, name: str) -> ir.Expression:
        if is_require_shim(node, self.source):
            return self.load("require", node)
        own_name = node.child_by_field_name("name")
        if own_name is None:
            return self.function(node, name)
        self.scopes.open_block()
        itself = self.scopes.declare(self.source.text(own_name))
        function = self.function(node, self.source.text(own_name))
        self.scopes.close_block()
        if not itself.uses:
            return function
        return ir.Block((ir.Set(self.scopes.use(itself, writes=True), function),), self.scopes.use(itself))

    def function(
        self,
        node: Node,
        name: str = "",
        kind: Literal["function", "arrow", "method", ""] = "",
        awaits_by_yield: bool = False,
        first: Callable[[], Statements] = list,
    ) -> ir.Function:
        """`first` gives statements to run before the body."""
        kind = kind or ("arrow" if node.type == "arrow_function" else "function")
        body = node.child_by_field_name("body") or node
        with self.inside("arrow" if kind == "arrow" else "function", name or _ANONYMOUS) as unit:
            unit.yield_is_await = awaits_by_yield
            this = self.scopes.declare("this") if kind != "arrow" else None
            arguments = self.scopes.declare("arguments") if kind != "arrow" else None
            parameters, prologue = self._parameters(node)
            prologue += first()
            if body.type == "statement_block":
                statements = self.function_body(parts(body))
            else:
                statements = [ir.Exit("return", self.expression(body))] if body is not node else []
            if arguments and arguments.uses:
                if not parameters or parameters[-1].kind != "rest":
                    parameters.append(ir.Parameter(self.scopes.temporary(), "rest"))
                given = [ir.Spread(p.name, 0) if p.kind == "rest" else p.name for p in parameters]
                prologue.insert(0, ir.Set(self.scopes.use(arguments, writes=True), ir.Record(tuple(given))))
            takes_this = this is not None and (bool(this.uses) or kind == "method")
            if this and takes_this:
                parameters.insert(0, ir.Parameter(self.scopes.use(this, writes=True), "positional"))
        function = self.finish(unit, self.source.place(node), parameters, prologue + statements)
        function.generator = not awaits_by_yield and ("generator" in node.type or has_keyword(node, "*"))
        function.receiver = "this" if takes_this else "none"
        return function

    @staticmethod
    def finish(unit: Unit, line: int, parameters: list[ir.Parameter], body: Statements) -> ir.Function:
        mentions = tuple(sorted(unit.mentions))
        return ir.Function(
            unit.name, line, tuple(parameters), tuple(body), None, False, unit.makes_calls, "", mentions, "none"
        )

    def _parameters(self, function: Node) -> tuple[list[ir.Parameter], Statements]:
        """Also the statements that unpack them and apply their defaults."""
        listed = function.child_by_field_name("parameters")
        nodes = parts(listed) if listed else function.children_by_field_name("parameter")
        for node in nodes:
            for name in bound_names(node):
                self.scopes.declare(self.source.text(name))
        parameters: list[ir.Parameter] = []
        prologue: Statements = []
        for node in nodes:
            pattern = node.child_by_field_name("pattern") or node
            if pattern.type == "this":
                continue
            is_rest = pattern.type == "rest_pattern"
            pattern = parts(pattern)[0] if is_rest else pattern
            default = node.child_by_field_name("value")
            place = self.place_of(pattern) if pattern.type == "identifier" and not default else None
            received = place if isinstance(place, ir.Name) else self.scopes.temporary()
            if received is not place:
                prologue += self.assign(
                    pattern, ir.Either("else", (received, self.expression(default))) if default else received
                )
            if node is not pattern and any(child.type in _PROPERTY_MODIFIERS for child in node.children):
                own = member(self.load("this", node), self.source.text(pattern), self.source.place(node))
                prologue.append(ir.Set(own, self.expression(pattern)))
            prologue += [ir.Set(None, self._decorator(each)) for each in node.children_by_field_name("decorator")]
            annotation = self._annotation(node.child_by_field_name("type"))
            parameters.append(ir.Parameter(received, "rest" if is_rest else "positional", None, annotation))
        return parameters, prologue

    def _annotation(self, node: Node | None) -> ir.Function | None:
        """Only a type that names a class can say what an unknown argument is."""
        written = parts(node)[0] if node else None
        name = field(written, "name") if written and written.type == "generic_type" else written
        if name is None or name.type not in ("type_identifier", "nested_type_identifier"):
            return None
        variable = self.scopes.find(self.source.raw(name).partition(".")[0])
        if variable is None or variable.unit is self.scopes.unit:
            return None
        inner = self.scopes.unit
        assert inner.parent
        self.scopes.unit = inner.parent  # It is evaluated where the function is defined.
        with self.inside("arrow", "<annotation>") as unit:
            body: Statements = [ir.Exit("return", self.expression(name))]
        self.scopes.unit = inner
        return self.finish(unit, self.source.place(name), [], body)

    def method(self, node: Node, first: Callable[[], Statements] = list) -> ir.Expression:
        name = self.source.text(field(node, "name"))
        accessor = next((child.type for child in node.children if child.type in ("get", "set", "static get")), None)
        in_class = node.parent is not None and node.parent.type == "class_body"
        function = self.function(node, name, "method" if in_class or accessor else "function", first=first)
        if accessor is None:
            return function
        function.receiver = "first"
        pair = (ir.Const(None), function) if accessor == "set" else (function,)
        return call(global_("__property__", function.line), function.line, *pair)

    def _decorator(self, node: Node) -> ir.Expression:
        return self.expression(parts(node)[0])

    def visit_class(self, node: Node) -> ir.Expression:
        return self.class_(node, "")

    def class_(self, node: Node, name: str) -> ir.Expression:
        own_name = node.child_by_field_name("name")
        name = self.source.text(own_name) if own_name else name or "<class>"
        line = self.source.place(own_name or node)
        heritage = next((parts(child)[0] for child in parts(node) if child.type == "class_heritage"), None)
        if heritage and heritage.type in ("extends_clause", "implements_clause"):
            heritage = heritage.child_by_field_name("value")
        bases = (self.expression(heritage),) if heritage else ()
        with self.inside("class", name) as unit:
            itself = self.scopes.declare("__class__", "__class__")
            itself.is_exported = True  # The engine writes it.
            for alias in ("this", name) if own_name else ("this",):
                self.scopes.declare(alias, "__class__").is_exported = True
            body = self._class_body(field(node, "body"), bool(bases))
        defined: ir.Expression = ir.Class(bases, (), self.finish(unit, line, [], body), ())
        for decorator in reversed(node.children_by_field_name("decorator")):
            value = self.scopes.temporary()
            defined = ir.Block(
                (ir.Set(value, defined), ir.Set(None, call(self._decorator(decorator), line, value))), value
            )
        return defined

    def _class_body(self, node: Node, has_base: bool) -> Statements:
        members = parts(node)
        fields = [
            m for m in members if m.type in _FIELDS and m.child_by_field_name("value") and not has_keyword(m, "static")
        ]

        def initialise() -> Statements:
            return [ir.Set(self._own(each, "this"), self._field_value(each)) for each in fields]

        methods: Statements = []
        later: Statements = []
        has_constructor = False
        for each in members:
            decorators = [each] if each.type == "decorator" else each.children_by_field_name("decorator")
            later += [ir.Set(None, self._decorator(decorator)) for decorator in decorators]
            if each.type == "method_definition":
                is_constructor = self.source.raw(field(each, "name")) == "constructor"
                has_constructor |= is_constructor
                methods.append(ir.Set(self._slot(each), self.method(each, initialise if is_constructor else list)))
            elif each.type == "class_static_block":
                later += self.statement(field(each, "body"))
            elif each.type in _FIELDS and each.child_by_field_name("value") and has_keyword(each, "static"):
                later.append(ir.Set(self._slot(each), self._field_value(each)))
        if fields and not has_constructor:
            methods.append(ir.Set(ir.Name("__init__", 0, False, True), self._constructor(node, has_base, initialise)))
        return methods + later

    def _constructor(self, node: Node, has_base: bool, initialise: Callable[[], Statements]) -> ir.Function:
        """The one that a class with fields has without saying so."""
        line, rest = self.source.place(node), self.scopes.temporary()
        with self.inside("function", "constructor") as unit:
            this = self.scopes.use(self.scopes.declare("this"), writes=True)
            parent = call(global_("__super__", line), line, self.load("__class__", node), self.load("this", node))
            body: Statements = [ir.Set(None, call(member(parent, "__init__", line), line, ir.Spread(rest, line)))]
            body = body * has_base + initialise()
        function = self.finish(unit, line, [ir.Parameter(this, "positional"), ir.Parameter(rest, "rest")], body)
        function.receiver = "this"
        return function

    def _name_node(self, node: Node) -> Node:
        return node.child_by_field_name("name") or field(node, "property")

    def _field_value(self, node: Node) -> ir.Expression:
        return self.named(field(node, "value"), self.source.text(self._name_node(node)))

    def _own(self, node: Node, owner: str) -> ir.Get:
        return ir.Get(self.load(owner, node), self.key(self._name_node(node)), self.source.place(node))

    def _slot(self, node: Node) -> ir.Name | ir.Get:
        place = self._own(node, "__class__")
        if isinstance(place.key, ir.Const):
            name = str(place.key.value)
            return ir.Name(_PROTOCOLS.get(name, name), 0, False, True)
        return place
