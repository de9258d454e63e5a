"""Lowers imports, exports and namespaces, and with them a whole module."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.javascript.names import Statements, call, global_, member
from blast_radius.frontends.javascript.statements import FUNCTION_DECLARATIONS, StatementLowering, declared_by
from blast_radius.frontends.javascript.syntax import field, has_keyword, parts


def lower_module(root: Node, source: bytes) -> ir.Function:
    lowering = _ModuleLowering(source)
    body = lowering.function_body(parts(root))
    body += lowering.aliases
    lowering.scopes.bind()
    return ir.Function("<module>", 1, (), tuple(body), receiver="none")


def _imported(statement: Node) -> Iterator[tuple[Node, Node | str | None]]:
    """Each name that an import declares, with the export that it stands for; None for the whole module."""
    for clause in parts(statement):
        if clause.type == "import_require_clause":
            yield parts(clause)[0], None
        for part in parts(clause) if clause.type == "import_clause" else ():
            if part.type == "named_imports":
                yield from ((parts(specifier)[-1], field(specifier, "name")) for specifier in parts(part))
            else:
                yield (part, "default") if part.type == "identifier" else (parts(part)[0], None)


class _ModuleLowering(StatementLowering):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.aliases: Statements = []
        """`export {a as b}` can come before `a` is defined, so these are run last."""
        self._namespace: ir.Name | None = None

    def declare_all(self, nodes: Sequence[Node]) -> None:
        super().declare_all(nodes)
        for node in nodes:
            for name, _ in _imported(node) if node.type == "import_statement" else ():
                self.scopes.declare(self.source.text(name))

    def is_hoisted(self, node: Node) -> bool:
        inner = node.child_by_field_name("declaration") if node.type == "export_statement" else node
        return inner is not None and inner.type in (*FUNCTION_DECLARATIONS, "import_statement")

    def _name(self, node: Node) -> str:
        return self.source.text(node).strip("'\"")

    def _import(self, specifier: Node, wildcard: bool = False) -> ir.Import:
        return ir.Import(self._name(specifier) or ".", self.source.place(specifier), wildcard)

    def visit_import_statement(self, node: Node) -> Statements:
        module = self._import(node.child_by_field_name("source") or field(parts(node)[0], "source"))
        lowered: Statements = []
        for local, export in _imported(node):
            name = export if export is None or isinstance(export, str) else self._name(export)
            lowered += self.assign(
                local, self.get(module, ir.Const(name), self.source.place(local)) if name else module
            )
        if lowered:
            return lowered
        # A bare import is there for what loading does, which the rules may know.
        line = module.line
        return [ir.Set(None, module), ir.Set(None, call(global_("__imported__", line), line, ir.Const(module.module)))]

    def visit_import_alias(self, node: Node) -> Statements:
        name, value = parts(node)
        return [ir.Set(self.scopes.use(self.scopes.declare(self.source.text(name)), True), self.expression(value))]

    def visit_export_statement(self, node: Node) -> Statements:
        is_default = has_keyword(node, "default")
        if declaration := node.child_by_field_name("declaration"):
            lowered = [line for each in node.children_by_field_name("decorator") for line in self.statement(each)]
            lowered += self.statement(declaration)
            for name, _ in declared_by(declaration):
                lowered += self._export_variable(name, is_default)
            return lowered
        if value := node.child_by_field_name("value"):
            return [ir.Set(self.of_module("default", writes=True), self.named(value, "default"))]
        if has_keyword(node, "="):
            return [ir.Set(self.of_module(ir.REPLACEMENT, writes=True), self.expression(parts(node)[0]))]
        specifier = node.child_by_field_name("source")
        clause = next((part for part in parts(node) if part.type in ("export_clause", "namespace_export")), None)
        if clause is None:
            return [ir.Set(None, self._import(specifier, wildcard=True))] if specifier else []
        for each in parts(clause):
            exported = self.of_module(self._name(each.child_by_field_name("alias") or _original(each)), writes=True)
            self.aliases.append(ir.Set(exported, self._reexported(each, specifier)))
        return [ir.Set(None, self._import(specifier))] if specifier else []

    def _reexported(self, node: Node, specifier: Node | None) -> ir.Expression:
        name = self._name(_original(node))
        if specifier is None:
            variable = self.scopes.find(name)
            return self.scopes.use(variable) if variable else ir.Record(())  # It is only a type.
        module = self._import(specifier)
        return self.get(module, ir.Const(name), module.line) if node.type == "export_specifier" else module

    def _export_variable(self, node: Node, is_default: bool) -> Statements:
        name = self.source.text(node)
        variable = self.scopes.find(name)
        assert variable
        if self._namespace:
            return [ir.Set(member(self._namespace, name, self.source.place(node)), self.scopes.use(variable))]
        if is_default:
            return [ir.Set(self.of_module("default", writes=True), self.scopes.use(variable))]
        variable.id, variable.is_exported = name, True  # Importers see later writes too.
        return []

    def visit_internal_module(self, node: Node) -> Statements:
        name, body = field(node, "name"), node.child_by_field_name("body")
        outer, self._namespace = self._namespace, self.scopes.temporary()
        lowered: Statements = [ir.Set(self._namespace, ir.Record((), ()))]
        value: ir.Expression = self._namespace
        while name.type not in ("identifier", "string"):
            name, last = parts(name)
            value = ir.Record((value,), (ir.Const(self.source.text(last)),))
        if name.type == "identifier":
            lowered += self.assign(name, value)
        lowered += self.statement(body) if body else []
        self._namespace = outer
        return lowered

    visit_module = visit_internal_module


def _original(specifier: Node) -> Node:
    return specifier.child_by_field_name("name") or specifier
