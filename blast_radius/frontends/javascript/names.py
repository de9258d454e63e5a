"""What every part of the lowering shares: variables, globals, and assignment to patterns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.javascript.scopes import Scopes, Unit, UnitKind
from blast_radius.frontends.javascript.syntax import Source, bare, field, parts

Statements = list[ir.Statement]

GLOBAL_OBJECT = "globalThis"
"""JavaScript's own name for it. Its members named `__like_this__` stand for syntax, and the rules say what they do."""
THIS_MODULE = ""
"""As an import: the importer's own exports."""
_MODULE_CONSTANTS = {"__dirname": "__path__", "__filename": "__file__"}
_PROTOCOLS = {"Symbol.iterator": "__iter__", "Symbol.asyncIterator": "__iter__"}
_NAMES = ("identifier", "shorthand_property_identifier_pattern", "undefined")


def member(owner: ir.Expression, name: str, line: int) -> ir.Get:
    return ir.Get(owner, ir.Const(name), line)


def global_(name: str, line: int) -> ir.Get:
    return member(ir.Import(GLOBAL_OBJECT, line), name, line)


def call(callee: ir.Expression, line: int, *arguments: ir.Expression) -> ir.Call:
    return ir.Call(callee, arguments, (), line)


def maybe(body: Statements) -> Statements:
    return [ir.Branch(((ir.Opaque(), tuple(body)),))] if body else []


def bound_names(pattern: Node) -> Iterator[Node]:
    if pattern.type in _NAMES:
        yield pattern
    elif pattern.type in ("object_pattern", "array_pattern", "rest_pattern"):
        for part in parts(pattern):
            yield from bound_names(part)
    else:
        for name in ("value" if pattern.type == "pair_pattern" else "left", "pattern"):
            if inner := pattern.child_by_field_name(name):
                yield from bound_names(inner)


class NameLowering:
    """Dispatches on a node's type to the method named after it."""

    def __init__(self, data: bytes) -> None:
        self.source = Source(data)
        self.scopes = Scopes()
        self._methods: dict[str, Callable[[Node], Any]] = {
            name[6:]: getattr(self, name) for name in dir(self) if name.startswith("visit_")
        }

    def expression(self, node: Node) -> ir.Expression:
        lowered: ir.Expression = self._methods.get(node.type, self._unfamiliar)(node)
        return lowered

    def optional(self, node: Node | None) -> ir.Expression:
        return self.expression(node) if node else ir.Const(None)

    def statement(self, node: Node) -> Statements:
        lowered = self._methods.get(node.type, self._unfamiliar)(node)
        return lowered if isinstance(lowered, list) else [ir.Set(None, lowered)]

    def _unfamiliar(self, node: Node) -> ir.Expression:
        """Whatever it is, the calls in it are not lost."""
        return ir.Block(tuple([line for part in parts(node) for line in self.statement(part)]), ir.Opaque())

    @contextmanager
    def inside(self, kind: UnitKind, name: str) -> Iterator[Unit]:
        outer = self.scopes.unit
        self.scopes.unit = Unit(kind, outer, name)
        self.scopes.open_block()
        yield self.scopes.unit
        self.scopes.close_block()
        self.scopes.unit = outer

    def load(self, name: str, node: Node) -> ir.Expression:
        self.scopes.unit.mentions.add(name)
        if variable := self.scopes.find(name):
            return self.scopes.use(variable)
        line = self.source.place(node)
        if name in _MODULE_CONSTANTS:
            return self.of_module(_MODULE_CONSTANTS[name])
        if name == "exports":
            return ir.Import(THIS_MODULE, line)
        if name == "module":
            keys = (ir.Const("exports"), ir.Const("require"))
            return ir.Record((ir.Import(THIS_MODULE, line), global_("require", line)), keys)
        return ir.Const(None) if name == "undefined" else global_(name, line)

    def of_module(self, name: str, writes: bool = False) -> ir.Name:
        """A member of the module, which other modules and the engine know by this name."""
        variable = self.scopes.hidden(name, self.scopes.module)
        variable.is_exported = True
        return self.scopes.use(variable, writes)

    def is_global(self, node: Node, text: str) -> bool:
        """Whether the node is this dotted name, with nothing in the file that shadows it."""
        is_as_long = node.end_byte - node.start_byte == len(text)
        return is_as_long and self.source.raw(node) == text and not self.scopes.find(text.partition(".")[0])

    def key(self, node: Node) -> ir.Expression:
        """The name of a property, as a pattern, an object or a class writes it."""
        if node.type == "computed_property_name":
            inner = parts(node)[0]
            protocol = _PROTOCOLS.get(self.source.raw(inner)) if inner.type == "member_expression" else None
            return ir.Const(protocol) if protocol else self.expression(inner)
        return self.expression(node) if node.type in ("string", "number") else ir.Const(self.source.text(node))

    def place_of(self, target: Node) -> ir.Name | ir.Get | None:
        """What an assignment to this name or member writes."""
        if target.type in _NAMES:
            name = self.source.text(target)
            if variable := self.scopes.find(name):
                return self.scopes.use(variable, writes=True)
            return None if name == "exports" else global_(name, self.source.place(target))
        if self.is_global(target, "module.exports"):
            return self.of_module(ir.REPLACEMENT, writes=True)
        place = self.expression(target)
        if isinstance(place, ir.Operate) and place.operator == "default":
            return member(place.operands[0], "default", place.line)
        return place if isinstance(place, ir.Get) else None

    def assign(self, target: Node, value: ir.Expression) -> Statements:
        target = bare(target)
        if target.type in ("assignment_pattern", "object_assignment_pattern"):
            return self.assign(
                field(target, "left"), ir.Either("else", (value, self.expression(field(target, "right"))))
            )
        if target.type not in ("object_pattern", "array_pattern"):
            return [ir.Set(self.place_of(target), value)]
        whole = self.scopes.temporary()
        unpack = self._unpack_object if target.type == "object_pattern" else self._unpack_array
        return [ir.Set(whole, value), *unpack(target, whole)]

    def _unpack_object(self, pattern: Node, whole: ir.Name) -> Statements:
        lowered: Statements = []
        for part in parts(pattern):
            line = self.source.place(part)
            if part.type == "rest_pattern":
                lowered += self.assign(parts(part)[0], ir.Record((ir.Spread(whole, line),), (ir.Const(None),)))
            elif part.type == "pair_pattern":
                lowered += self.assign(field(part, "value"), self.get(whole, self.key(field(part, "key")), line))
            else:
                name = self.source.text(part.child_by_field_name("left") or part)
                lowered += self.assign(part, member(whole, name, line))
        return lowered

    def _unpack_array(self, pattern: Node, whole: ir.Name) -> Statements:
        lowered: Statements = []
        index, line = 0, self.source.place(pattern)
        for part in pattern.children:
            if part.type == ",":
                index += 1
            elif part.type == "rest_pattern":
                rest = ir.Operate("slice", (whole, ir.Const(index), ir.Const(None), ir.Const(None)), line)
                lowered += self.assign(parts(part)[0], rest)
            elif part.is_named and not part.is_extra:
                lowered += self.assign(part, ir.Get(whole, ir.Const(index), line, True))
        return lowered

    def get(self, owner: ir.Expression, key: ir.Expression, line: int) -> ir.Expression:
        if not isinstance(key, ir.Const) or not isinstance(key.value, str) or key.value.isdecimal():
            return ir.Get(owner, key, line, True)
        self.scopes.unit.mentions.add("." + key.value)
        return ir.Operate("default", (owner,), line) if key.value == "default" else ir.Get(owner, key, line)
