"""Lowers libcst expressions. Children are visited in source order, because the cursor follows along."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from blast_radius import ir
from blast_radius.frontends.allowance import Allowance
from blast_radius.frontends.python.cursor import Cursor
from blast_radius.frontends.python.nodes import cst, parse_expression
from blast_radius.frontends.python.scopes import Scope, ScopeKind

_OPERATORS = {
    "Add": "add",
    "Subtract": "sub",
    "Multiply": "mul",
    "MatrixMultiply": "matmul",
    "Divide": "truediv",
    "FloorDivide": "floordiv",
    "Modulo": "mod",
    "Power": "pow",
    "LeftShift": "lshift",
    "RightShift": "rshift",
    "BitOr": "or",
    "BitAnd": "and",
    "BitXor": "xor",
}
_NAMED_CONSTANTS = {"True": True, "False": False, "None": None}
# An annotation made of these alone says nothing about what a value can do.
_PLAIN_TYPES = frozenset(
    "str int float bool bytes object dict list set tuple Any Optional Union Dict List Set Tuple Literal".split()  # noqa: SIM905
)
_CUTS_TEXT = re.compile(r"\.\d+s?$")
_LARGEST_INTEGER = 2**62
_MOST_QUOTED_CHARACTERS = 500_000


def operator_name(operator: cst.CSTNode) -> str:
    return _OPERATORS[type(operator).__name__.removesuffix("Assign")]


def _unescape(text: str, prefix: str) -> str:
    if "\\" not in text or "r" in prefix.lower():
        return text
    if "b" in prefix.lower():
        return text.encode().decode("unicode_escape", "replace")
    decoded = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return decoded.encode(errors="replace").decode()


def _string_value(literal: str) -> str:
    quote = literal[-1]
    start = literal.index(quote)
    quotes = 3 if literal.startswith(quote * 3, start) else 1
    return _unescape(literal[start + quotes : -quotes], literal[:start])


class ExpressionLowering:
    """Dispatches on the node's type to the method named after it."""

    def __init__(self, source: str) -> None:
        self.cursor = Cursor(source)
        self.scope = Scope("module", None)
        self.scopes = [self.scope]
        self._temporaries = 0
        self._in_annotation = False
        self._quoted = Allowance(_MOST_QUOTED_CHARACTERS, "characters of quoted types")
        self._methods: dict[type, Callable[[Any], Any]] = {
            getattr(cst, name[6:]): getattr(self, name) for name in dir(self) if name.startswith("visit_")
        }

    def expression(self, node: cst.CSTNode) -> ir.Expression:
        lowered: ir.Expression = self._methods.get(type(node), self._unfamiliar)(node)
        return lowered

    def optional(self, node: cst.CSTNode | None) -> ir.Expression:
        return self.expression(node) if node else ir.Const(None)

    def _unfamiliar(self, node: cst.CSTNode) -> ir.Expression:
        raise NotImplementedError(f"{type(node).__name__} syntax is not supported")

    @contextmanager
    def inside(self, kind: ScopeKind) -> Iterator[Scope]:
        outer = self.scope
        self.scope = Scope(kind, outer)
        self.scopes.append(self.scope)
        try:
            yield self.scope
        finally:
            self.scope = outer

    def identifier(self, node: cst.Name) -> str:
        self.cursor.pass_token(node.value)
        return node.value if node.value.isascii() else unicodedata.normalize("NFKC", node.value)

    def load(self, identifier: str) -> ir.Name:
        name = ir.Name(identifier)
        self.scope.uses.append(name)
        self.scope.host.mentions.add(identifier)
        return name

    def store(self, identifier: str) -> ir.Name:
        return self.scope.store(ir.Name(identifier))

    def temporary(self) -> ir.Name:
        self._temporaries += 1
        return ir.Name(f"#{self._temporaries}")

    def assign(self, target: cst.CSTNode) -> Callable[[ir.Expression], list[ir.Statement]]:
        """Lower a target now, since it comes first in the source, and take its value later."""
        if isinstance(target, cst.Name):
            name = self.store(self.identifier(target))
            return lambda value: [ir.Set(name, value)]
        if isinstance(target, cst.Tuple | cst.List):
            stars = [isinstance(element, cst.StarredElement) for element in target.elements]
            star = stars.index(True) if any(stars) else len(stars)
            parts = [self.assign(element.value) for element in target.elements]
            whole, line = self.temporary(), self.cursor.line()

            def unpack(value: ir.Expression) -> list[ir.Statement]:
                statements: list[ir.Statement] = [ir.Set(whole, value)]
                for index, part in enumerate(parts):
                    statements += part(self.element(whole, index, star, len(parts), line))
                return statements

            return unpack
        place = self.expression(target)
        if isinstance(place, ir.Get):
            return lambda value: [ir.Set(place, value)]
        if isinstance(place, ir.Operate):  # A slice can move any element to any position.
            anywhere = ir.Get(place.operands[0], ir.Opaque(place.operands[1:]), place.line, True)
            emptied = self.emptied(place.operands[0], place.line)
            return lambda value: [ir.Set(anywhere, ir.Get(value, ir.Opaque(), place.line, True)), emptied]
        return lambda value: [ir.Set(None, ir.Opaque((place, value)))]

    @staticmethod
    def emptied(sequence: ir.Expression, line: int) -> ir.Statement:
        """A slice is taken out of it."""
        return ir.Set(None, ir.Call(ir.Get(sequence, ir.Const("__delitem__"), line), (ir.Opaque(),), (), line))

    @staticmethod
    def element(whole: ir.Expression, index: int, star: int, count: int, line: int) -> ir.Expression:
        """What one position of an unpacking gets. `star` is the starred position, or `count` if there is none."""
        if index == star:
            return ir.Operate("slice", (whole, ir.Const(index), ir.Const(None), ir.Const(None)), line)
        return ir.Get(whole, ir.Const(index - count if index > star else index), line, True)

    def annotation(self, node: cst.Annotation | None) -> ir.Function | None:
        if node is None:
            return None
        outer, self._in_annotation = self._in_annotation, True
        with self.inside("function") as scope:
            value = self.expression(node.annotation)
        self._in_annotation = outer
        if scope.mentions <= _PLAIN_TYPES and not scope.makes_calls:
            return None
        body = (ir.Exit("return", value),)
        return ir.Function("<annotation>", self.cursor.line(), (), body, makes_calls=scope.makes_calls)

    def parameters(self, node: cst.Parameters) -> tuple[ir.Parameter, ...]:
        """Defaults and annotations belong to the scope around the function; `function` binds the names."""
        listed: list[tuple[Any, Any]] = [(p, "positional") for p in (*node.posonly_params, *node.params)]
        listed += [(node.star_arg, "rest"), *((p, "keyword") for p in node.kwonly_params)]
        listed.append((node.star_kwarg, "keywords"))
        lowered = []
        for parameter, kind in listed:
            if isinstance(parameter, cst.Param):
                name = ir.Name(self.identifier(parameter.name))
                annotation = self.annotation(parameter.annotation)
                named = self.scopes[-1].mentions - {"Optional"} if parameter.annotation else set()
                default = self.expression(parameter.default) if parameter.default else None
                numeric = bool(named) and named <= {"int", "float", "bool"}
                lowered.append(ir.Parameter(name, kind, default, annotation, numeric))
        return tuple(lowered)

    def function(
        self,
        name: str,
        line: int,
        parameters: tuple[ir.Parameter, ...],
        lower_body: Callable[[], tuple[ir.Statement, ...]],
    ) -> ir.Function:
        with self.inside("function") as scope:
            for parameter in parameters:
                scope.store(parameter.name)
            scope.first_parameter = parameters[0].name.id if parameters else ""
            body = lower_body()
        mentions = tuple(sorted(scope.mentions - scope.bound))
        return ir.Function(name, line, parameters, body, None, scope.generator, scope.makes_calls, "", mentions)

    def arguments(
        self, nodes: Sequence[cst.Arg]
    ) -> tuple[tuple[ir.Expression, ...], tuple[tuple[str, ir.Expression], ...]]:
        positional: list[ir.Expression] = []
        keywords: list[tuple[str, ir.Expression]] = []
        for node in nodes:
            if node.keyword:
                keywords.append((self.identifier(node.keyword), self.expression(node.value)))
            elif node.star == "**":
                keywords.append(("", self.visit_StarredElement(node)))
            else:
                positional.append(self.visit_StarredElement(node) if node.star else self.expression(node.value))
        return tuple(positional), tuple(keywords)

    def visit_Name(self, node: cst.Name) -> ir.Expression:
        identifier = self.identifier(node)
        if node.value in _NAMED_CONSTANTS:
            return ir.Const(_NAMED_CONSTANTS[node.value])
        return self.load(identifier)

    def visit_Attribute(self, node: cst.Attribute) -> ir.Expression:
        owner, name = self.expression(node.value), self.identifier(node.attr)
        self.scope.host.mentions.add("." + name)
        return ir.Get(owner, ir.Const(name), self.cursor.line())

    def visit_Subscript(self, node: cst.Subscript) -> ir.Expression:
        owner, line = self.expression(node.value), self.cursor.pass_bracket()
        keys: list[ir.Expression] = []
        for element in node.slice:
            part = element.slice
            if isinstance(part, cst.Slice):
                bounds = (self.optional(part.lower), self.optional(part.upper), self.optional(part.step))
                if len(node.slice) == 1:
                    return ir.Operate("slice", (owner, *bounds), line)
                keys.append(ir.Opaque(bounds))
            elif isinstance(part, cst.Index):
                keys.append(self.expression(part.value))
        return ir.Get(owner, keys[0] if len(keys) == 1 else ir.Record(tuple(keys)), line, True)

    def visit_Call(self, node: cst.Call) -> ir.Expression:
        in_annotation, self._in_annotation = self._in_annotation, False
        callee, line = self.expression(node.func), self.cursor.pass_bracket()
        positional, keywords = self.arguments(node.args)
        self._in_annotation = in_annotation
        host = self.scope.host
        host.makes_calls = True
        if isinstance(callee, ir.Name) and callee.id == "super" and not node.args and host.first_parameter:
            positional = (self.load("__class__"), self.load(host.first_parameter))
        return ir.Call(callee, positional, keywords, line)

    def visit_StarredElement(self, node: cst.StarredElement | cst.StarredDictElement | cst.Arg) -> ir.Spread:
        return ir.Spread(self.expression(node.value), self.cursor.line())

    def visit_Integer(self, node: cst.Integer) -> ir.Expression:
        self.cursor.pass_token(node.value)
        number = int(node.value, 0) if len(node.value) < 30 else _LARGEST_INTEGER
        return ir.Const(min(number, _LARGEST_INTEGER))

    def visit_Float(self, node: cst.Float | cst.Imaginary) -> ir.Expression:
        self.cursor.pass_token(node.value)
        return ir.Opaque()

    visit_Imaginary = visit_Float

    def visit_Ellipsis(self, node: cst.Ellipsis) -> ir.Expression:
        return ir.Const(None)

    def visit_SimpleString(self, node: cst.SimpleString) -> ir.Expression:
        self.cursor.pass_token(node.value)
        text = _string_value(node.value)
        return self._forward_reference(text) if self._in_annotation else ir.Const(text)

    def _forward_reference(self, text: str) -> ir.Expression:
        """A quoted type. Python never runs it, so one that holds a call is left as text."""
        if "(" in text or len(text) > 200:
            return ir.Const(text)
        self._quoted.spend(len(text))
        try:
            quoted = parse_expression(text.strip())
        except cst.ParserSyntaxError:
            return ir.Const(text)
        outer, self.cursor = self.cursor, Cursor(text, self.cursor.line())
        lowered = self.expression(quoted)
        self.cursor = outer
        return lowered

    def visit_FormattedString(self, node: cst.FormattedString) -> ir.Expression:
        self.cursor.pass_token(node.start)
        parts = self._formatted(node.parts, node.start)
        self.cursor.pass_text(node.end)
        return ir.Concat(tuple(parts))

    visit_TemplatedString = visit_FormattedString

    def _formatted(self, nodes: Sequence[Any], prefix: str) -> list[ir.Expression]:
        parts: list[ir.Expression] = []
        for node in nodes:
            if isinstance(node, cst.FormattedStringText | cst.TemplatedStringText):
                self.cursor.pass_text(node.value)
                parts.append(ir.Const(_unescape(node.value.replace("{{", "{").replace("}}", "}"), prefix)))
                continue
            self.cursor.pass_text("{")
            value = self.expression(node.expression)
            if node.conversion:
                self.cursor.pass_token(node.conversion)
            specification = self._formatted(node.format_spec or (), prefix)
            nested = [ir.Set(None, part) for part in specification if not isinstance(part, ir.Const)]
            if any(isinstance(part, ir.Const) and _CUTS_TEXT.search(str(part.value)) for part in specification):
                value = ir.Opaque((value,))
            parts.append(ir.Block(tuple(nested), value) if nested else value)
        return parts

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> ir.Expression:
        parts: list[ir.Expression] = []
        rest: cst.BaseExpression = node
        while isinstance(rest, cst.ConcatenatedString):
            parts.append(self.expression(rest.left))
            rest = rest.right
        parts.append(self.expression(rest))
        texts = [str(part.value) for part in parts if isinstance(part, ir.Const)]
        return ir.Const("".join(texts)) if len(texts) == len(parts) else ir.Concat(tuple(parts))

    def _chain(self, node: cst.BinaryOperation | cst.BooleanOperation) -> tuple[ir.Expression, ...]:
        """The operands of `a + b + c`, without recursing once for each."""
        rights: list[cst.BaseExpression] = []
        left: Any = node
        while type(left) is type(node) and type(left.operator) is type(node.operator):
            rights.append(left.right)
            left = left.left
        return tuple([self.expression(operand) for operand in (left, *reversed(rights))])

    def visit_BinaryOperation(self, node: cst.BinaryOperation) -> ir.Expression:
        return ir.Operate(operator_name(node.operator), self._chain(node), self.cursor.line())

    def visit_BooleanOperation(self, node: cst.BooleanOperation) -> ir.Expression:
        return ir.Either("or" if isinstance(node.operator, cst.Or) else "and", self._chain(node))

    def visit_UnaryOperation(self, node: cst.UnaryOperation) -> ir.Expression:
        operand = self.expression(node.expression)
        if isinstance(node.operator, cst.Not):
            return ir.Test("not", (operand,), 0)
        if isinstance(node.operator, cst.Minus) and isinstance(operand, ir.Const) and type(operand.value) is int:
            return ir.Const(-operand.value)
        return ir.Opaque((operand,))

    def visit_Comparison(self, node: cst.Comparison) -> ir.Expression:
        operands = (self.expression(node.left), *[self.expression(c.comparator) for c in node.comparisons])
        operator = type(node.comparisons[0].operator).__name__
        asks_for_main = any(isinstance(operand, ir.Const) and operand.value == "__main__" for operand in operands)
        if len(operands) > 2 or operator.startswith(("Less", "Greater")):
            return ir.Block((ir.Set(None, ir.Opaque(operands)),), ir.Opaque())
        line = self.cursor.line()
        test = ir.Test("main" if asks_for_main else "in" if operator.endswith("In") else "==", operands, line)
        return ir.Test("not", (test,), 0) if "Not" in operator else test

    def visit_IfExp(self, node: cst.IfExp) -> ir.Expression:
        then, test = self.expression(node.body), self.expression(node.test)
        return ir.Either("if", (test, then, self.expression(node.orelse)))

    def visit_Await(self, node: cst.Await) -> ir.Expression:
        return self.expression(node.expression)

    def visit_Yield(self, node: cst.Yield) -> ir.Expression:
        self.scope.host.generator = True
        if isinstance(node.value, cst.From):
            item, source = self.temporary(), self.expression(node.value.item)
            return ir.Block((ir.Loop(item, source, (ir.Exit("yield", item),), self.cursor.line()),), ir.Opaque())
        return ir.Block((ir.Exit("yield", self.optional(node.value)),), ir.Opaque())

    def visit_NamedExpr(self, node: cst.NamedExpr) -> ir.Expression:
        outer, self.scope = self.scope, self.scope.host
        target = self.assign(node.target)
        self.scope = outer
        value = self.temporary()
        return ir.Block((ir.Set(value, self.expression(node.value)), *target(value)), value)

    def visit_Lambda(self, node: cst.Lambda) -> ir.Expression:
        parameters = self.parameters(node.params)
        function = self.function("<lambda>", 0, parameters, lambda: (ir.Exit("return", self.expression(node.body)),))
        function.line = self.cursor.line()
        return function

    def visit_Element(self, node: cst.Element) -> ir.Expression:
        return self.expression(node.value)

    def visit_List(self, node: cst.List | cst.Tuple | cst.Set) -> ir.Expression:
        return ir.Record(tuple([self.expression(element) for element in node.elements]))

    visit_Tuple = visit_Set = visit_List

    def visit_Dict(self, node: cst.Dict) -> ir.Expression:
        keys: list[ir.Expression] = []
        values: list[ir.Expression] = []
        for element in node.elements:
            if isinstance(element, cst.DictElement):
                keys.append(self.expression(element.key))
                values.append(self.expression(element.value))
            elif isinstance(element, cst.StarredDictElement):
                keys.append(ir.Const(None))
                values.append(self.visit_StarredElement(element))
        return ir.Record(tuple(values), tuple(keys))

    def visit_ListComp(self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp) -> ir.Expression:
        return self._comprehension(None, node.elt, node.for_in)

    visit_SetComp = visit_GeneratorExp = visit_ListComp

    def visit_DictComp(self, node: cst.DictComp) -> ir.Expression:
        return self._comprehension(node.key, node.value, node.for_in)

    def visit_StarredDictComp(self, node: Any) -> ir.Expression:
        """`{**d for d in ds}` is read as any one of the mappings."""
        return ir.Get(self._comprehension(None, node.value, node.for_in), ir.Opaque(), self.cursor.line(), True)

    def _comprehension(self, key: cst.CSTNode | None, value: cst.CSTNode, clause: cst.CompFor) -> ir.Expression:
        result, outer = self.temporary(), self.scope
        with self.inside("comprehension"):
            place = ir.Get(result, self.expression(key) if key else None, self.cursor.line(), True)
            loop = self._clauses(clause, ir.Set(place, self.expression(value)), outer)
        return ir.Block((ir.Set(result, ir.Record((), () if key else None)), loop), result)

    def _clauses(self, clause: cst.CompFor, innermost: ir.Statement, source_scope: Scope) -> ir.Statement:
        item, target = self.temporary(), self.assign(clause.target)
        own, self.scope = self.scope, source_scope
        source, line = self.expression(clause.iter), self.cursor.line()
        self.scope = own
        tests = tuple([self.expression(condition.test) for condition in clause.ifs])
        body = self._clauses(clause.inner_for_in, innermost, own) if clause.inner_for_in else innermost
        if tests:
            body = ir.Branch(((ir.Either("and", tests), (body,)),))
        transient = (item.id, *own.own_ids()) if source_scope is not own else (item.id,)
        return ir.Loop(item, source, (*target(item), body), line, (), transient)
