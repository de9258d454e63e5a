"""The evaluator's mutable state: cells that only grow, the objects made of them, and activations."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Literal, Protocol

from blast_radius import ir
from blast_radius.engine.values import NO_ARGUMENTS, Api, Arguments, Atom, Values, narrow_down

if TYPE_CHECKING:
    from blast_radius.engine.facts import Fact
    from blast_radius.engine.machine import Machine

# Contexts other than a tool's number.
START_UP = 0
SWEEP = -1

_MOST_IN_A_CELL = 32
_MOST_OBJECTS_PER_SITE = 3


class Site(Protocol):
    """The IR node at which something happens."""

    @property
    def line(self) -> int: ...


class Cell:
    """Whoever reads a cell runs again when it grows."""

    __slots__ = ("certain", "level", "maker", "readers", "seen", "values")

    def __init__(self, maker: "Frame | None" = None) -> None:
        self.maker = maker
        """The activation that makes this cell's object afresh on every call."""
        self.values: Values = ()
        self.readers: dict[Frame, None] = {}
        self.certain = False
        """In a record: the key is there however the code that built it branched."""
        self.level = 0
        self.seen: set[Atom] | None = None

    def read(self, frame: "Frame") -> Values:
        self.readers[frame] = None
        return self.values

    def add(self, values: Values) -> None:
        old = self.values
        if values is old:
            return
        if not old and len(values) <= _MOST_IN_A_CELL:
            self.values = values
        else:
            # Widening replaces values, so only a record of all that came before can tell what is new.
            seen = self.seen = self.seen or set(old)
            fresh = tuple([atom for atom in values if atom not in seen])
            if not fresh:
                return
            seen.update(fresh)
            self.values = old + fresh
            if self.level or len(self.values) > _MOST_IN_A_CELL:
                self.values, self.level = narrow_down(self.values, _MOST_IN_A_CELL, self.level)
                seen.update(self.values)
                if len(old) == len(self.values) and set(old) == set(self.values):
                    self.values = old
                    return
        if values and self.readers:
            self.wake()

    def wake(self) -> None:
        readers, self.readers = self.readers, {}
        for frame in readers:
            # Outside a loop, a write to a call's own object cannot reach what that call read earlier.
            if frame is self.maker and frame.running and not frame.repeats:
                self.readers[frame] = None
            else:
                frame.machine.enqueue(frame)


ObjKind = Literal["module", "class", "instance", "scope", "list", "mapping"]


class Obj:
    """Anything with identity: one stands for all that one site makes in one activation."""

    __slots__ = (
        "cells",
        "classes",
        "cursor",
        "guard",
        "kind",
        "loose",
        "loose_keys",
        "owner",
        "shape",
        "slots",
        "source",
    )

    def __init__(self, kind: ObjKind, maker: "Frame | None" = None) -> None:
        self.kind = kind
        self.cells: dict[Atom, Cell] = {}
        """By member name, key or position."""
        self.shape = Cell(maker)
        """Holds nothing, but wakes its readers when a key, slot or source is added."""
        self.slots: dict[Values, bool] = {}
        """Elements whose position is not known, and whether each is surely there."""
        self.loose: Cell | None = None
        """What was stored under keys that are not known."""
        self.loose_keys: Cell | None = None
        self.source: Values = ()
        """Data that it was filled from: a tool's arguments, say. Any key may be found there."""
        self.classes: ClassInfo | None = None
        """A class's own, or that of an instance's class."""
        self.owner: Atom = None
        """The object whose members this mapping shows; of a module, its path."""
        self.guard: object = None
        self.cursor = 0
        """The position of the next element, or -1 once that is not known."""

    def cell(self, key: Atom) -> Cell:
        return self.cells.get(key) or self.cells.setdefault(key, Cell(self.shape.maker))

    def write(self, key: Atom, values: Values) -> Cell:
        cell = self.cell(key)
        is_new = not cell.values
        cell.add(values)
        if is_new and values and self.shape.readers:
            self.shape.wake()
        return cell

    def add_source(self, values: Values) -> None:
        merged = narrow_down(tuple(dict.fromkeys(self.source + values)), 4)[0]
        if set(merged) != set(self.source):
            self.source = merged
            self.shape.wake()


class ClassInfo:
    def __init__(self, obj: Obj, node: ir.Class, body: "Frame") -> None:
        self.obj = obj
        self.node = node
        self.body = body
        self.order: list[ClassInfo] = [self]
        """The project's classes in which a member is looked for."""
        self.library_bases: list[Api] = []
        self.has_unknown_base = False
        self.fields: dict[str, tuple[ir.Field, ClassInfo]] = {}
        self.found: dict[str, Cell | None] = {}
        self.lookups = Cell()
        """Holds nothing, but wakes its readers when `found` may be out of date."""
        self.subclasses = Cell()
        self.instances = Cell()

    def metaclasses(self, frame: "Frame") -> list["ClassInfo"]:
        cells = [cell for info in self.order if (cell := info.obj.cells.get("class metaclass"))]
        return [atom.classes for cell in cells for atom in cell.read(frame) if type(atom) is Obj and atom.classes]


class Func:
    __slots__ = ("attributes", "closure", "code", "defaults")

    def __init__(self, code: ir.Function, closure: "Frame", defaults: tuple[Values, ...] = ()) -> None:
        self.code = code
        self.closure = closure
        self.defaults = defaults
        self.attributes: Obj | None = None


class Frame:
    """An activation: some code with abstract arguments. It is run again whenever something it read grows."""

    def __init__(
        self,
        machine: "Machine",
        path: str,
        context: int,
        body: Callable[["Frame"], Values],
        function: Func | None = None,
        arguments: Arguments | None = NO_ARGUMENTS,
    ) -> None:
        self.machine = machine
        self.path = path
        self.context = context
        """The number of the tool on whose behalf it was first needed; 0 for start-up."""
        self.body = body
        self.function = function
        self.arguments = arguments
        """None if it stands for many calls, whose arguments are pooled in cells."""
        self.closure: Frame | None = function.closure if function else None
        self.label = function.code.name if function else "<module>"
        self.scope: Obj | None = None
        self.result = Cell()
        self.made: dict[Hashable, Obj | Func | Frame] = {}
        self.callers: set[Frame] = set()
        self.is_root = self.running = self.queued = False
        self.stale = True
        self.forced: dict[ir.Node, int] | None = None
        """Arms that it takes although their tests fail, since nothing else reads them."""
        self.reset()

    def reset(self) -> None:
        """Forget the last run. What it stored in cells stays."""
        self.calls: dict[Frame, int] = {}
        self.facts: list[Fact] = []
        self.defined: list[Func | Obj] = []
        self.arms: dict[ir.Node, int] = {}
        """For each choice, a bit for every arm that was taken."""
        self.locals: dict[str, Values] = {}
        self.returned: list[Atom] = []
        self.guard: object = self
        """Changes on entering code that may not run."""
        self.iteration: tuple[int, ...] = ()
        self.unrolled = 1
        self.repeats = False
        """Inside a loop whose passes are not run one by one."""
        self.left_loop: list[dict[str, Values]] = []
        self.assigned: list[tuple[str, Values]] | None = None

    def own_scope(self) -> Obj:
        if self.scope is None:
            self.scope = Obj("scope")
        return self.scope

    def allocate(self, site: Hashable, kind: ObjKind, own: bool = False) -> Obj:
        """The object that a site makes here. Unless it must be our `own`, it may stand for others too."""
        key = (site, self.iteration) if self.iteration else site
        obj = self.made.get(key)
        if not isinstance(obj, Obj):
            obj = self.made[key] = self._new_object(site, kind, own)
        obj.guard, obj.cursor = self.guard, 0
        return obj

    def _new_object(self, site: Hashable, kind: ObjKind, own: bool) -> Obj:
        # Every new object makes new activations of the functions it is passed to, and they more objects.
        if not own and self.context != START_UP:
            earlier = self.machine.allocated.setdefault((site, self.context), [])
            if len(earlier) >= _MOST_OBJECTS_PER_SITE:
                return earlier[-1]
            earlier.append(Obj(kind, self if kind != "instance" and len(earlier) < _MOST_OBJECTS_PER_SITE - 1 else None))
            return earlier[-1]
        return Obj(kind, self if kind != "instance" and self.arguments is not None else None)

    def module_frame(self) -> "Frame":
        return self.closure.module_frame() if self.closure else self


def reachable(roots: list[Frame]) -> list[Frame]:
    """The activations that these call, in the order of their last runs."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for frame in found:
        fresh = [callee for callee in frame.calls if callee not in seen]
        seen.update(fresh)
        found += fresh
    return found
