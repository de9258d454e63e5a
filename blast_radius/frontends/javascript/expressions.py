"""Lowers JavaScript's literals, operators and calls."""

import re
from contextlib import suppress
from itertools import groupby, pairwise
from typing import Literal

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.allowance import Allowance
from blast_radius.frontends.javascript import helpers, names
from blast_radius.frontends.javascript.functions import FunctionLowering
from blast_radius.frontends.javascript.names import THIS_MODULE, Statements, call, global_, member
from blast_radius.frontends.javascript.syntax import MOST_PARTS, bare, field, has_keyword, parts

_LOGICAL: dict[str, Literal["and", "or", "else"]] = {"&&": "and", "||": "or", "??": "else"}
_EQUALITY = ("==", "===", "!=", "!==")
_IMPORT_META = {"url": "__file__", "filename": "__file__", "path": "__file__", "dirname": "__path__", "dir": "__path__"}
_LARGEST_INTEGER = 2**62
_LONGEST_COMMAND = 2000
# Longer ones that hold only literals, such as tables of characters, are taken as unknown data.
_LONGEST_TABLE = 2000
_ONLY_LITERALS = re.compile(
    r"""(?:[\s,:\[\]{}.!-]|\d\w*+|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|true|false|null|\w++(?=:))*+"""
)
_COMMAND_START = re.compile(r"[;&|(`{!\n]")
_QUOTED_TEXT = re.compile(r"""'[^']*'|"[^"]*\"""")
_RUNS_ITS_OPERAND = re.compile(r"-\w*c|eval|exec|command|env|sudo|xargs|time|nohup|if|then|elif|else|do|while|until")


def _is_before_operand(shell_text: str) -> bool:
    """Whether a quoted word after this text is only data. Inside other quotes, its own would undo them."""
    text = _QUOTED_TEXT.sub("_", shell_text)
    words = [word for word in (_COMMAND_START.split(text)[-1] + "_").split()[:-1] if "=" not in word]
    return bool(words) and "'" not in text and '"' not in text and not any(map(_RUNS_ITS_OPERAND.fullmatch, words))


def _number(*operands: ir.Expression) -> ir.Expression:
    return ir.Operate("number", operands, 0)


def _helper(name: str, line: int) -> ir.Expression:
    return member(global_("__helpers__", line), name, line)


class ExpressionLowering(FunctionLowering):
    def visit_identifier(self, node: Node) -> ir.Expression:
        return self.load(self.source.text(node), node)

    visit_shorthand_property_identifier = visit_undefined = visit_type_identifier = visit_identifier

    def visit_this(self, node: Node) -> ir.Expression:
        return self.load("this" if self.scopes.find("this") else "exports", node)

    def visit_super(self, node: Node) -> ir.Expression:
        if not self.scopes.find("__class__"):
            return ir.Opaque()
        line = self.source.place(node)
        return call(global_("__super__", line), line, self.load("__class__", node), self.visit_this(node))

    def visit_true(self, node: Node) -> ir.Expression:
        return ir.Const({"true": True, "false": False}.get(node.type))

    visit_false = visit_null = visit_true

    def visit_number(self, node: Node) -> ir.Expression:
        with suppress(ValueError):
            return ir.Const(min(int(self.source.raw(node)[:30], 0), _LARGEST_INTEGER))
        return _number()

    def visit_string(self, node: Node) -> ir.Expression:
        return ir.Const(self.source.text(node)[1:-1])

    def visit_regex(self, node: Node) -> ir.Expression:
        return call(global_("RegExp", 0), self.source.place(node), ir.Const(self.source.raw(field(node, "pattern"))))

    def visit_template_string(self, node: Node) -> ir.Expression:
        pieces: list[ir.Expression] = []
        # Each escape is a child, and a bundle can hold a whole program as text, so only holes count as items.
        holes = Allowance(MOST_PARTS, "holes in one template")
        for is_hole, run in groupby(node.named_children, lambda part: part.type == "template_substitution"):
            if is_hole:
                for part in run:
                    holes.spend()
                    pieces.append(self.expression(parts(part)[0]))
                continue
            text = "".join([self.source.text(part).replace("\r\n", "\n") for part in run if not part.is_extra])
            if pieces and isinstance(last := pieces[-1], ir.Const) and isinstance(last.value, str):
                last.value += text
            else:
                pieces.append(ir.Const(text))
        is_literal = len(pieces) == 1 and isinstance(pieces[0], ir.Const)
        return pieces[0] if is_literal else ir.Concat(tuple(pieces))

    def visit_parenthesized_expression(self, node: Node) -> ir.Expression:
        return self.expression(bare(node))

    visit_await_expression = visit_as_expression = visit_satisfies_expression = visit_parenthesized_expression
    visit_non_null_expression = visit_instantiation_expression = visit_type_assertion = visit_parenthesized_expression

    def visit_sequence_expression(self, node: Node) -> ir.Expression:
        *first, last = parts(node)
        before = [line for part in first if part.type != "number" for line in self.for_effects(part)]
        return ir.Block(tuple(before), self.expression(last)) if before else self.expression(last)

    def visit_spread_element(self, node: Node) -> ir.Expression:
        return ir.Spread(self.expression(parts(node)[0]), self.source.place(node))

    def visit_array(self, node: Node) -> ir.Expression:
        if node.named_child_count > _LONGEST_TABLE and _ONLY_LITERALS.fullmatch(self.source.raw(node)):
            return ir.Record((ir.Spread(ir.Opaque(), self.source.place(node)),))
        elements = [self.expression(element) for element in parts(node)]
        marks = [child.type for child in node.children if not child.is_extra] if elements else []
        slots = [mark for last, mark in pairwise(marks) if last in ("[", ",") and mark != "]"]
        given = iter(elements)
        return ir.Record(tuple([ir.Const(None) if mark == "," else next(given) for mark in slots]))

    def visit_object(self, node: Node) -> ir.Expression:
        if node.named_child_count > MOST_PARTS and _ONLY_LITERALS.fullmatch(self.source.raw(node)):
            return ir.Record((ir.Spread(ir.Opaque(), self.source.place(node)),), (ir.Const(None),))
        keys: list[ir.Expression] = []
        values: list[ir.Expression] = []
        for part in parts(node):
            if part.type == "pair":
                keys.append(key := self.key(field(part, "key")))
                values.append(self.named(field(part, "value"), str(getattr(key, "value", ""))))
            elif part.type == "method_definition":
                keys.append(self.key(field(part, "name")))
                values.append(self.method(part))
            else:
                keys.append(ir.Const(None if part.type == "spread_element" else self.source.text(part)))
                values.append(self.expression(part))
        return ir.Record(tuple(values), tuple(keys))

    def visit_member_expression(self, node: Node) -> ir.Expression:
        owner, name_node = field(node, "object"), field(node, "property")
        name, line = self.source.text(name_node), self.source.place(name_node)
        if name == "exports" and self.is_global(owner, "module"):
            return ir.Import(THIS_MODULE, line)
        if owner.type == "meta_property":
            if name == "env":
                return member(global_("process", line), name, line)
            return self.of_module(_IMPORT_META[name]) if name in _IMPORT_META else ir.Opaque()
        return self.get(self.expression(owner), ir.Const(name), line)

    def visit_nested_type_identifier(self, node: Node) -> ir.Expression:
        owner, name = parts(node)
        return member(self.expression(owner), self.source.text(name), self.source.place(name))

    visit_nested_identifier = visit_nested_type_identifier

    def visit_subscript_expression(self, node: Node) -> ir.Expression:
        index = field(node, "index")
        return self.get(self.expression(field(node, "object")), self.expression(index), self.source.place(index))

    def visit_import(self, node: Node) -> ir.Expression:
        return global_("__import__", self.source.place(node))

    def visit_call_expression(self, node: Node) -> ir.Expression:
        callee, listed = field(node, "function"), field(node, "arguments")
        line = self.source.place(listed)
        self.scopes.unit.makes_calls = True
        if listed.type == "template_string":
            return self._tagged(self.expression(callee), self.expression(listed), line)
        arguments = parts(listed)
        if arguments and self.is_global(callee, "await"):  # The grammar takes `await (x)` for a call.
            return ir.Block(
                tuple([line for each in arguments[:-1] for line in self.for_effects(each)]),
                self.expression(arguments[-1]),
            )
        if helpers.is_downleveled_async(arguments):
            return call(self.function(arguments[-1], kind="arrow", awaits_by_yield=True), line)
        function = self._callee(callee, line)
        if isinstance(function, ir.Get) and getattr(function.key, "value", "") == "_asyncToGenerator" and arguments:
            return self.function(arguments[0], awaits_by_yield=True)
        values = [self.expression(argument) for argument in arguments]
        if helpers.is_export_table(arguments) and (
            callee.type == "identifier" or getattr(getattr(function, "key", None), "value", "") == "d"
        ):
            function = _helper("__export", line)
        if method := helpers.request_method(arguments, self.source):
            return ir.Block((ir.Set(None, call(function, line, *values)),), ir.Const(method))
        match function:
            case ir.Get(promise, ir.Const("then" | "catch" | "finally" as name)) if self._are_callbacks(arguments):
                return self._settled(promise, name, values, line)
        return call(function, line, *values)

    def _tagged(self, tag: ir.Expression, template: ir.Expression, line: int) -> ir.Expression:
        """A tag gets the whole text first. As `quoted=` it also gets the text as a shell that quotes holes reads it."""
        if not isinstance(template, ir.Concat):
            return call(tag, line, template)
        holes: Statements = []
        whole: list[ir.Expression] = []
        quoted: list[ir.Expression] = []
        before = ""
        for piece in template.parts:
            is_operand = False
            if isinstance(piece, ir.Const):
                before += str(piece.value)
            else:
                holes.append(ir.Set(value := self.scopes.temporary(), piece))
                piece, is_operand = value, len(before) < _LONGEST_COMMAND and _is_before_operand(before)
                before += "_"
            whole.append(piece)
            quoted.append(call(global_("__quoted__", line), line, piece) if is_operand else piece)
        keywords = (("quoted", ir.Concat(tuple(quoted))),)
        return ir.Block(tuple(holes), ir.Call(tag, (ir.Concat(tuple(whole)),), keywords, line))

    def _callee(self, node: Node, line: int) -> ir.Expression:
        if node.type == "super":
            return member(self.expression(node), "__init__", line)
        variable = self.scopes.find(self.source.text(node)) if node.type == "identifier" else None
        if variable and variable.library:
            return _helper(variable.library, line)
        return self.expression(node)

    @staticmethod
    def _are_callbacks(arguments: list[Node]) -> bool:
        is_data = bool(arguments) and arguments[0].type in ("string", "number", "object", "array", "spread_element")
        return bool(arguments) and not is_data

    def _settled(self, promise: ir.Expression, method: object, callbacks: list[ir.Expression], line: int) -> ir.Block:
        """A promise is taken to be its value."""
        value = self.scopes.temporary()
        outcomes: list[ir.Expression] = [call(callbacks.pop(0), line, value) if method == "then" else value]
        outcomes += [call(callback, line, ir.Opaque()) for callback in callbacks[:1]]
        either = ir.Either("if", (ir.Opaque(), *outcomes)) if len(outcomes) > 1 else outcomes[0]
        return ir.Block((ir.Set(value, promise),), either)

    def visit_new_expression(self, node: Node) -> ir.Expression:
        listed = node.child_by_field_name("arguments")
        self.scopes.unit.makes_calls = True
        callee = self.expression(field(node, "constructor"))
        values = tuple([self.expression(argument) for argument in parts(listed)]) if listed else ()
        return ir.Call(callee, values, (), self.source.place(listed or node), constructs=True)

    def visit_unary_expression(self, node: Node) -> ir.Expression:
        operator, operand = field(node, "operator").type, self.expression(field(node, "argument"))
        if operator == "!":
            return ir.Const(not operand.value) if isinstance(operand, ir.Const) else ir.Test("not", (operand,), 0)
        if operator == "void":
            return (
                ir.Const(None) if isinstance(operand, ir.Const) else ir.Block((ir.Set(None, operand),), ir.Const(None))
            )
        if operator == "delete" and isinstance(operand, ir.Get) and operand.key:
            return call(member(operand.object, "__delitem__", operand.line), operand.line, operand.key)
        if operator == "-" and isinstance(operand, ir.Const) and type(operand.value) is int:
            return ir.Const(-operand.value)
        return _number(operand) if operator != "typeof" else ir.Operate("typeof", (operand,), 0)

    def visit_binary_expression(self, node: Node) -> ir.Expression:
        operator, rights, left = field(node, "operator").type, [field(node, "right")], field(node, "left")
        is_chain = operator == "+" or operator in _LOGICAL
        # Without recursing once for each operand of `a + b + c`.
        while is_chain and left.type == "binary_expression" and field(left, "operator").type == operator:
            rights.append(field(left, "right"))
            left = field(left, "left")
        operands = tuple([self.expression(operand) for operand in (left, *reversed(rights))])
        if operator in _LOGICAL:
            return ir.Either(_LOGICAL[operator], operands)
        if operator == "+":
            return ir.Operate("add", operands, self.source.place(node))
        if operator == "in":
            return ir.Test("in", operands, self.source.place(node))
        if operator not in _EQUALITY:
            return _number(*operands)
        if isinstance(operands[0], ir.Const):
            operands = operands[::-1]
        # Loose equality converts its operands, except beside null or where both are text.
        if len(operator) == 2 and isinstance(operands[1], ir.Const) and isinstance(operands[1].value, int):
            return _number(*operands)
        test: ir.Expression = ir.Test("==", operands, self.source.place(node))
        if len(operator) == 3 and "null" in (left.type, rights[0].type):  # The IR has one value for null and undefined.
            test = ir.Either("and", (test, ir.Opaque()))
        return ir.Test("not", (test,), 0) if operator[0] == "!" else test

    def visit_private_property_identifier(self, node: Node) -> ir.Expression:
        return ir.Const(self.source.text(node))

    def visit_ternary_expression(self, node: Node) -> ir.Expression:
        names = ("condition", "consequence", "alternative")
        return ir.Either("if", tuple([self.expression(field(node, name)) for name in names]))

    def for_effects(self, node: Node) -> Statements:
        """An expression whose value is not used."""
        node = bare(node)
        if node.type == "sequence_expression":
            return [line for part in parts(node) for line in self.for_effects(part)]
        if node.type == "assignment_expression":
            if self._only_announces_exports(node):
                return []
            target = field(node, "left")
            return self.assign(target, self.named(field(node, "right"), self.name_of(target)))
        if node.type == "string":
            return []
        match value := self.expression(node):
            case ir.Call(
                ir.Get(ir.Import(names.GLOBAL_OBJECT), ir.Const("require" | "__import__")),
                (ir.Const() as module,),
                _,
                line,
            ):
                return [ir.Set(None, call(global_("__imported__", line), line, module))]
        return [ir.Set(None, value)]

    def _only_announces_exports(self, node: Node) -> bool:
        """`exports.a = exports.b = void 0`, which would make every export seem possibly undefined."""
        while node.type == "assignment_expression" and field(node, "left").type == "member_expression":
            if not self.source.raw(field(field(node, "left"), "object")).isidentifier():
                return False
            is_export = self.source.raw(field(field(node, "left"), "object")) == "exports"
            is_chained = field(node, "right").type == "assignment_expression"
            node = field(node, "right")
            if node.end_byte - node.start_byte == len("void 0") and self.source.raw(node) == "void 0":
                return is_export
            if not is_chained:
                return False
        return False

    def visit_assignment_expression(self, node: Node) -> ir.Expression:
        value, target = self.scopes.temporary(), field(node, "left")
        assigned = self.named(field(node, "right"), self.name_of(target))
        return ir.Block((ir.Set(value, assigned), *self.assign(target, value)), value)

    def visit_augmented_assignment_expression(self, node: Node) -> ir.Expression:
        target, operator = field(node, "left"), field(node, "operator").type[:-1]
        operands = (self.expression(target), self.expression(field(node, "right")))
        if operator in _LOGICAL:
            return self._update(target, ir.Either(_LOGICAL[operator], operands))
        line = self.source.place(node)
        return self._update(target, ir.Operate("add", operands, line) if operator == "+" else _number(*operands))

    def visit_update_expression(self, node: Node) -> ir.Expression:
        return self._update(field(node, "argument"), _number())

    def _update(self, target: Node, new: ir.Expression) -> ir.Block:
        value = self.scopes.temporary()
        return ir.Block((ir.Set(value, new), *self.assign(target, value)), value)

    def visit_yield_expression(self, node: Node) -> ir.Expression:
        value = self.optional(next(iter(parts(node)), None))
        if self.scopes.unit.function().yield_is_await:
            return value
        self.scopes.unit.leaves = True
        if has_keyword(node, "*"):
            item = self.scopes.temporary()
            return ir.Block((ir.Loop(item, value, (ir.Exit("yield", item),), self.source.place(node)),), ir.Opaque())
        return ir.Block((ir.Exit("yield", value),), ir.Opaque())

    def visit_jsx_opening_element(self, node: Node) -> ir.Expression:
        """A component is called with its attributes."""
        tag = node.child_by_field_name("name")
        keys: list[ir.Expression] = []
        values: list[ir.Expression] = []
        for attribute in node.children_by_field_name("attribute"):
            inner = parts(attribute)
            keys.append(ir.Const(self.source.raw(inner[0]) if attribute.type == "jsx_attribute" else None))
            values.append(self.expression(inner[-1]) if inner else ir.Const(None))
        is_component = tag is not None and not self.source.raw(tag).islower()
        component = self.expression(tag) if tag and is_component else ir.Opaque()
        return call(component, self.source.place(node), ir.Record(tuple(values), tuple(keys)))

    visit_jsx_self_closing_element = visit_jsx_opening_element

    def visit_jsx_expression(self, node: Node) -> ir.Expression:
        return self.optional(next(iter(parts(node)), None))

    def visit_jsx_closing_element(self, node: Node) -> ir.Expression:
        return ir.Opaque()
