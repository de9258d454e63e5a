"""Lists what a function's code refers to, without evaluating it."""

from typing import NamedTuple

from msgspec.structs import astuple

from blast_radius import ir

_WITH_CHILDREN = frozenset({*ir.Node.__subclasses__(), ir.Parameter, ir.Field}) - {ir.Const}


class Vocabulary(NamedTuple):
    """Of a function and of all that is defined inside it."""

    outer: dict[tuple[str, int], ir.Name]
    """The variables of scopes around it, by id and by how far out they are."""
    members: dict[str, None]
    imports: dict[tuple[str, str], ir.Expression]
    """By module and, where one is taken at once, member."""


class Vocabularies(dict[ir.Function, Vocabulary]):
    def __missing__(self, code: ir.Function) -> Vocabulary:
        found = self[code] = Vocabulary({}, {}, {})
        pending: list[object] = list(code.body)
        while pending:
            node = pending.pop()
            if type(node) is ir.Name:
                if node.depth:
                    found.outer[node.id, node.depth] = node
            elif type(node) is tuple:
                pending += node
            elif type(node) is ir.Get and type(node.key) is ir.Const:
                found.members[str(node.key.value)] = None
                if type(node.object) is ir.Import:
                    found.imports[node.object.module, str(node.key.value)] = node
                else:
                    pending.append(node.object)
            elif type(node) is ir.Import:
                found.imports[node.module, ""] = node
            elif type(node) is ir.Function:
                self._add_inner(found, self[node])
                pending += [*node.parameters, node.returns]
            elif type(node) is ir.Call:
                pending += (node.callee, *node.positional, *node.keywords)
            elif type(node) is ir.Set:
                pending += (node.target, node.value)
            elif type(node) in _WITH_CHILDREN:
                if type(node) is ir.Operate:
                    found.members[f"__{node.operator}__"] = None
                pending += astuple(node)  # type: ignore[arg-type]
        return found

    @staticmethod
    def _add_inner(found: Vocabulary, inner: Vocabulary) -> None:
        found.members.update(inner.members)
        found.imports.update(inner.imports)
        for (identifier, depth), name in inner.outer.items():
            if depth > 1 and (identifier, depth - 1) not in found.outer:
                found.outer[identifier, depth - 1] = ir.Name(identifier, depth - 1, False, True, name.ambient)


def gives_a_value(body: tuple[ir.Statement, ...]) -> bool:
    """Whether any way through these statements returns more than None."""
    for statement in body:
        match statement:
            case ir.Exit("return", None | ir.Const(None)):
                continue
            case ir.Exit("return"):
                return True
            case ir.Branch(arms) if any(gives_a_value(inner) for _, inner in arms):
                return True
            case ir.Loop(body=inner) if gives_a_value(inner):
                return True
            case ir.Try(inner, handlers, final) if any(map(gives_a_value, (inner, *handlers, final))):
                return True
    return False
