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
    returns: list[ir.Exit]
    """Its own statements that return more than None."""


class Vocabularies(dict[ir.Function, Vocabulary]):
    def __missing__(self, code: ir.Function) -> Vocabulary:
        found = self[code] = Vocabulary({}, {}, {}, [])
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
                elif type(node) is ir.Exit and node.kind == "return" and not _is_none(node.value):
                    found.returns.append(node)
                pending += astuple(node)  # type: ignore[arg-type]
        return found

    @staticmethod
    def _add_inner(found: Vocabulary, inner: Vocabulary) -> None:
        found.members.update(inner.members)
        found.imports.update(inner.imports)
        for (identifier, depth), name in inner.outer.items():
            if depth > 1 and (identifier, depth - 1) not in found.outer:
                found.outer[identifier, depth - 1] = ir.Name(identifier, depth - 1, False, True, name.ambient)


def _is_none(value: ir.Expression | None) -> bool:
    return value is None or (type(value) is ir.Const and value.value is None)
