"""One use of a function in a selector."""

from typing import TYPE_CHECKING

from blast_radius.catalog.routes import Route
from blast_radius.catalog.selectors import Selector
from blast_radius.engine import (
    containers,
    selecting,
)
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj, ObjKind, Site
from blast_radius.engine.values import ABSENT, Arguments, Atom, Values
from blast_radius.engine.widening import join

if TYPE_CHECKING:
    from blast_radius.engine.selecting import Invocation


class Use:
    """One use of a function in a selector, with its operands evaluated."""

    __slots__ = ("frame", "is_view", "keywords", "more", "more_keywords", "operands", "route", "selector", "site")

    def __init__(self, invocation: "Invocation", selector: int, operands: list[Values]) -> None:
        self.frame: Frame = invocation.frame
        self.site: Site = invocation.site
        self.route: Route = invocation.api.route
        self.selector = selector
        self.operands: list[Values] = operands
        self.is_view = False
        """What it builds only shows another object, and must not be mixed with views of others."""
        self.more: Values = ()
        self.keywords: dict[str, Values] = {}
        self.more_keywords: Values = ()

    def add(self, invocation: "Invocation", operand: Selector, compiled: "selecting.Compiled") -> None:
        passed = invocation.arguments
        if operand.kind == "keywords":
            self.keywords.update(passed.keywords)
            self.more_keywords = join(self.more_keywords, passed.more_keywords)
        elif operand.kind == "rest":
            for values in passed.positional[operand.position :]:
                self._append(values)
            self.more = join(self.more, passed.more)
        else:
            values = selecting.given(compiled(invocation))
            if operand.kind == "named":
                self.keywords[operand.name] = values or (ABSENT,)
            elif operand.kind == "spread_keywords":
                rest = containers.spread_keywords(self.frame, values, self.keywords, self.site)
                self.more_keywords = join(self.more_keywords, rest)
            elif operand.kind == "spread":
                self.more = containers.spread(self.frame, values, self.operands, self.more, self.site)
            else:
                self._append(values)

    def _append(self, values: Values) -> None:
        if self.more:
            self.more = join(self.more, values)
        else:
            self.operands.append(values)

    def __getitem__(self, index: int) -> Values:
        return self.operands[index] if index < len(self.operands) else self.more

    def in_order(self, start: int = 0) -> list[Values]:
        return [values for values in (*self.operands[start:], self.more) if values]

    def everything(self) -> list[Atom]:
        keywords = [atom for values in self.keywords.values() for atom in values]
        return [atom for values in self.in_order() for atom in values] + keywords + list(self.more_keywords)

    def arguments(self, start: int) -> Arguments:
        return Arguments(tuple(self.operands[start:]), tuple(self.keywords.items()), self.more, self.more_keywords)

    def new(self, kind: ObjKind, tag: object = None) -> Obj:
        return self.frame.allocate((self.site, self.route, self.selector, tag), kind, own=self.is_view)

    def sequence(self, elements: list[tuple[Values, bool]], tag: object = None) -> Values:
        record = self.new("list", tag)
        for values, certain in elements:
            containers.append(self.frame, record, values, certain)
        return (record,)

    def holders(self) -> list[Obj]:
        return [atom for atom in self[0] if type(atom) is Obj]
