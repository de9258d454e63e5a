"""The evaluator's mutable state: cells that only grow, the objects made of them, and activations."""

from collections.abc import Callable, Hashable, Set
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct, field

from blast_radius import ir
from blast_radius.engine.values import (
    LOST,
    NO_ARGUMENTS,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Escapable,
    Holder,
    Input,
    Origin,
    Unknown,
    Values,
    data_origins,
    is_bulk,
    unknown,
)
from blast_radius.engine.widening import MOST_ALIKE_OBJECTS, outline

if TYPE_CHECKING:
    from blast_radius.engine.facts import Fact
    from blast_radius.engine.machine import Machine
from blast_radius.engine.cells import Cell

# Contexts other than a tool's number.
START_UP = 0
SWEEP = -1
SHARED = -2
CONSTRUCTORS = ("__init__", "constructor")
_MOST_OBJECTS_PER_SITE = 2


class Site(Protocol):
    """The IR node at which something happens."""

    @property
    def line(self) -> int: ...

    def __hash__(self) -> int: ...


ObjKind = Literal["module", "class", "instance", "scope", "list", "mapping"]


class Obj(Holder):
    """Anything with identity: one stands for all that one site makes in one activation."""

    __slots__ = (
        "cells",
        "cursor",
        "guard",
        "holders",
        "is_being_searched",
        "is_kept",
        "is_sketchy",
        "loose",
        "loose_keys",
        "made_by",
        "mark",
        "merged_into",
        "mergers",
        "owner",
        "shape",
        "slots",
        "source",
        "summary",
    )

    def __init__(self, kind: ObjKind, is_sketchy: bool = False) -> None:
        self.is_sketchy = is_sketchy
        self.is_being_searched = self.is_armed = False
        self.kind: ObjKind = kind
        self.origins = frozenset()
        """Those of all the data in it, however deep. Kept up to date so that nobody has to walk it."""
        self.holds_code = kind in ("module", "class", "scope")
        self.is_static = self.holds_code
        """Made once, when a module or class is, so that there are no more of its like than the source shows."""
        self.summary = Cell(self)
        """Holds what in it a library could call, and also wakes its readers when one of those two grows."""
        self.holders: list[Obj] = []
        self.is_kept = kind != "list" and kind != "mapping"
        """May outlive the call that made it."""
        self.cells: dict[Atom, Cell] = {}
        """By member name, key or position."""
        self.shape = Cell(self)
        """Holds the source, and also wakes its readers when a key or slot is added."""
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
        self.mark: tuple[Hashable, Hashable, Hashable] = (self, None, ())
        """Where it was made, about which subject, and in which pass of a loop."""
        self.mergers: dict[Hashable, Obj] | None = None
        self.merged_into: Obj | None = None
        self.made_by: Frame | None = None
        self.guard: object = None
        self.cursor = 0
        """The position of the next element, or -1 once that is not known."""

    def is_new_to(self, frame: "Frame") -> bool:
        """Whether each call of this activation makes it afresh, and keeps it nowhere for the next."""
        if self.kind == "instance" and frame.label in CONSTRUCTORS and frame.arguments:
            return self in frame.arguments.at(0)
        return not self.is_kept and (self.made_by is frame or self.made_by in frame.calls)

    def cell(self, key: Atom) -> Cell:
        return self.cells.get(key) or self.cells.setdefault(key, Cell(self))

    def write(self, key: Atom, values: Values) -> Cell:
        cell = self.cell(key)
        is_new = not cell.values
        if is_new and self.takes_vaguely(values):
            return cell
        if not cell.add(values):
            return cell
        if self.kind == "scope":
            for atom in values:
                if type(atom) is Obj:
                    atom.keep()
        else:
            self.absorb(values)
            if self.merged_into:
                self.merged_into.write(key, values)
        if is_new and values and self.shape.readers:
            self.shape.wake(can_wait=is_bulk(values))
        return cell

    def takes_vaguely(self, values: Values) -> bool:
        """When time is short, data added to a record that was already read becomes "any key may give anything"."""
        reader = next(iter(self.shape.readers), None)
        if reader is None or not reader.machine.economy.is_impatient or self.kind not in ("list", "mapping"):
            return False
        vague = outline((), values)
        if reader.running or len(vague) != 1 or type(vague[0]) is not Unknown:
            return False
        self.write_loose(UNKNOWN, vague)
        return True

    def write_loose(self, keys: Values, values: Values) -> None:
        if self.loose is None or self.loose_keys is None:
            self.loose, self.loose_keys = Cell(self), Cell(self)
            self.shape.wake(can_wait=is_bulk(values))
        self.loose_keys.add(keys)
        if self.loose.add(values):
            self.absorb(values)
            if self.merged_into:
                self.merged_into.write_loose(keys, values)

    def is_plain_data(self) -> bool:
        return not self.holds_code and (self.classes is None or self.classes.is_data)

    def merged(self) -> "Obj":
        """The object that stands for this one and others like it. It gets all that is ever stored here."""
        if self.owner is not None or self.mergers is None:
            return self
        if self.merged_into is None:
            key = ("merger", self.is_sketchy, self.classes or (self.kind, self.made_by and self.made_by.path))
            merger = self.merged_into = self.mergers.setdefault(key, Obj(self.kind, self.is_sketchy))
            merger.classes, merger.cursor = self.classes, -1
            for name, cell in list(self.cells.items()):
                merger.write(name, cell.values)
            for values in list(self.slots):
                merger.write_loose((), values)
            if self.loose and self.loose_keys:
                merger.write_loose(self.loose_keys.values, self.loose.values)
            merger.add_source(self.source)
        return self.merged_into

    def arm(self, values: Values) -> None:
        """Take note of what the source itself puts in a record that it writes out."""
        self.is_armed = self.is_armed or (len(values) <= 2 and any(map(_is_potent, values)))

    def arms(self) -> "Obj":
        """Stands for the armed records of one site. It has their library values, and anything else is unknown."""
        if self.mergers is None or self.owner is not None:
            return self
        key = ("arms", self.mark[0])
        arms = self.mergers.get(key) or self.mergers.setdefault(key, Obj(self.kind))
        for name, cell in list(self.cells.items()):
            if held := tuple(filter(_is_potent, cell.values)):
                arms.write(name, held)
        unplaced = [*(atom for values in self.slots for atom in values), *(self.loose.values if self.loose else ())]
        arms.is_armed = True
        arms.write_loose(UNKNOWN, (*filter(_is_potent, unplaced), unknown(self.origins, lost=True)))
        return arms

    def escape(self) -> bool:
        for info in self.classes.order if self.classes and not self.classes.escaped else ():
            info.escaped = info is self.classes or info.escaped
            for function in info.body.defined:
                if isinstance(function, Func):
                    function.escape()
        return self.classes is not None

    def absorb(self, values: Values) -> None:
        """Take note of something that was stored here."""
        origins, holds_code = data_origins(values), False
        active: Values = ()
        for atom in values:
            if type(atom) is Obj:
                origins |= atom.origins
                holds_code |= atom.holds_code and atom.kind != "instance"
                active += atom.summary.values if len(atom.summary.values) <= MOST_ALIKE_OBJECTS else ()
                if self not in atom.holders[-4:]:
                    atom.holders.append(self)
                if self.is_kept and not (self.classes and self.classes.is_data and self.made_by):
                    atom.keep()
            elif type(atom) is Func or type(atom) is Bound or (type(atom) is Api and atom.route.can_act):
                holds_code = True
                if type(atom) is Func:
                    atom.is_stored = True
                active += (atom,) if type(atom) is not Api or atom.route.acts_if_handed_over else ()
        if active and (self.kind == "list" or self.kind == "mapping"):
            self.summary.add(tuple(dict.fromkeys(active)))
        if origins or holds_code:
            self._grow(origins, holds_code)

    def keep(self) -> None:
        if not self.is_kept:
            self.is_kept = True
            held = [atom for values in (*self.slots, *[cell.values for cell in self.cells.values()]) for atom in values]
            for atom in held:
                if type(atom) is Obj:
                    atom.keep()

    def _grow(self, origins: Set[Origin], holds_code: bool) -> None:
        is_data = self.kind == "list" or self.kind == "mapping" or bool(self.classes and self.classes.is_data)
        grown = unknown(self.origins | origins).origins if is_data and self.kind != "class" else self.origins
        if grown != self.origins or holds_code > self.holds_code:
            if grown != self.origins:
                self.origins = grown
                self.summary.wake(can_wait=True)
            self.holds_code |= holds_code
            for holder in self.holders:
                holder._grow(grown, holds_code and self.kind != "instance")

    def add_source(self, values: Values) -> None:
        if values and self.shape.add(values):
            self.source = self.shape.values
            self.absorb(values)


def _is_potent(atom: Atom) -> bool:
    return type(atom) is Api and atom.route.is_potent


class ClassInfo:
    def __init__(self, obj: Obj, node: ir.Class, body: "Frame") -> None:
        self.obj = obj
        self.node = node
        self.body = body
        self.order: list[ClassInfo] = [self]
        """The project's classes in which a member is looked for."""
        self.library_bases: list[Api] = []
        self.has_unknown_base = self.escaped = self.is_bundled = False
        self.sole_instance: Obj | None = None
        self.is_data = False
        """It declares fields and has no constructor of its own."""
        self.fields: dict[str, tuple[ir.Field, ClassInfo]] = {}
        self.found: dict[str, Cell | None] = {}
        self.lookups = Cell()
        """Holds nothing, but wakes its readers when `found` may be out of date."""
        self.subclasses = Cell()
        self.instances = Cell()

    def metaclasses(self, frame: "Frame") -> list["ClassInfo"]:
        cells = [cell for info in self.order if (cell := info.obj.cells.get("class metaclass"))]
        return [atom.classes for cell in cells for atom in cell.read(frame) if type(atom) is Obj and atom.classes]


class Func(Escapable):
    __slots__ = ("attributes", "closure", "code", "defaults", "escaped", "is_stored")

    def __init__(self, code: ir.Function, closure: "Frame", defaults: tuple[Values, ...] = ()) -> None:
        self.code = code
        self.closure = closure
        self.defaults = defaults
        self.attributes: Obj | None = None
        self.escaped = self.is_stored = False

    def escape(self) -> bool:
        self.escaped = True
        return True

    def is_potent(self) -> bool:
        return self.closure.machine.relevance.is_potent(self)


class Frame(Struct, eq=False):
    """An activation: some code with abstract arguments. It is run again whenever something it read grows."""

    machine: "Machine"
    path: str
    context: int
    """The number of the tool on whose behalf it was first needed; 0 for start-up."""
    body: Callable[["Frame"], Values]
    function: Func | None = None
    arguments: Arguments | None = NO_ARGUMENTS
    """None if it stands for many calls, whose arguments are pooled in cells."""
    closure: "Frame | None" = None
    label: str = "<module>"
    scope: Obj | None = None
    result: Cell = field(default_factory=Cell)
    made: "dict[Hashable, Obj | Func | Frame]" = {}
    adopted: tuple[Func, ...] = ()
    """Closures that it makes and that are taken to be called by it."""
    callers: "set[Frame]" = set()
    subject: Hashable = None
    """At start-up, the name, function or class that sets this call apart, as one row of a table."""
    row: Hashable = None
    """The pass of a registering loop that it was made for."""
    forced: dict[ir.Node, int] | None = None
    """Arms that it takes although their tests fail, since nothing else reads them."""
    runs: int = 0
    cost: int = 0
    own_steps: int = 0
    has_effects: bool = False
    """Like the next, itself or through its callees, as far as was known when it last ran."""
    is_potent: bool = False
    """It has effects that are not weak ones."""
    registers: int = 0
    """Greatest if it registers a tool itself, and less by one for each call between."""
    stores: bool = False
    stored: dict[tuple[Obj | None, str | None], None] | None = None
    """The objects and keys that it ever stored to. Either is None where it is not known."""
    is_owed: bool = False
    """Its next run makes up for those that were written off."""
    is_blurred: bool = False
    is_sketchy: bool = False
    """It is idle code, whose values need not be followed far."""
    is_final: bool = False
    """It will not run again for new data, so anything that it passes on may be anything."""
    is_root: bool = False
    running: bool = False
    queued: bool = False
    stale: bool = True

    # The rest is about its latest run.
    calls: "dict[Frame, int]" = {}
    handed_over: frozenset[Hashable] = frozenset()
    facts: "list[Fact]" = []
    relayed: list[tuple[Input, set[Input]]] = []
    """What it passed to the parameters of activations that tools share."""
    defined: list[Func | Obj] = []
    arms: dict[ir.Node, int] = {}
    """For each choice, a bit for every arm that was taken."""
    locals: dict[str, Values] = {}
    returned: list[Atom] = []
    guard: object = None
    """Changes on entering code that may not run."""
    iteration: tuple[int, ...] = ()
    started_at: int = 0
    hurries_after: int = 0
    """The step count past which this run stops taking loops pass by pass."""
    open_loops: int = 0
    """How many loops that repeat an unknown number of times are around the running statement."""
    late_writes: int = 0
    """Writes to its own objects that it had already read."""
    left_loop: list[dict[str, Values]] = []
    assigned: list[tuple[str, Values]] | None = None

    def __post_init__(self) -> None:
        self.guard = self
        if self.function:
            self.closure, self.label = self.function.closure, self.function.code.name
            self.subject = self.closure.subject

    def reset(self) -> None:
        """Forget the last run. What it stored in cells stays."""
        for callee in self.calls:
            callee.callers.discard(self)
        self.calls, self.arms, self.locals = {}, {}, {}
        self.facts, self.relayed, self.defined, self.returned, self.left_loop = [], [], [], [], []
        self.handed_over, self.guard, self.iteration, self.assigned = frozenset(), self, (), None
        self.open_loops = 0

    @property
    def is_start_up(self) -> bool:
        return self.context == START_UP

    def leave_open(self) -> None:
        """In place of another run: its result may now be anything."""
        if Unknown not in map(type, self.result.values):
            self.result.add(LOST)

    def note_store(self, owner: Obj | None, keys: Values = UNKNOWN) -> None:
        if self.stored is None:
            self.stored = {}
        for key in keys or UNKNOWN:
            self.stored[owner, key if type(key) is str else None] = None

    def own_scope(self) -> Obj:
        if self.scope is None:
            self.scope = Obj("scope", self.is_sketchy)
        return self.scope

    def allocate(self, site: Hashable, kind: ObjKind, own: bool = False) -> Obj:
        """The object that a site makes here. Unless it must be our `own`, it may stand for others too."""
        key = (site, self.iteration) if self.iteration else site
        obj = self.made.get(key)
        if not isinstance(obj, Obj):
            obj = self.made[key] = self._new_object(site, kind, own)
        obj.made_by, obj.guard, obj.cursor = self, self.guard, 0
        return obj

    def _new_object(self, site: Hashable, kind: ObjKind, own: bool) -> Obj:
        # Every new object makes new activations of the functions it is passed to, and they more objects.
        mark = (site, self.subject, self.iteration) if self.context == START_UP else (site, self.subject, self.context)
        earlier = [] if own else self.machine.allocated.setdefault(mark, [])
        if len(earlier) < _MOST_OBJECTS_PER_SITE:
            earlier.append(Obj(kind, self.is_sketchy))
            earlier[-1].is_static = self.scope is not None and self.scope.kind != "scope"
            earlier[-1].mark, earlier[-1].mergers = mark, self.machine.shared
        return earlier[-1]

    def module_frame(self) -> "Frame":
        return self.closure.module_frame() if self.closure else self


def reachable(roots: list[Frame], seen: set[Frame] | None = None) -> list[Frame]:
    """The activations that these call, in the order of their last runs. Those `seen` are left out, and it grows."""
    found = list(dict.fromkeys(roots))
    seen = set() if seen is None else seen
    seen.update(found)
    for frame in found:
        for callee in frame.calls:
            if callee not in seen:
                seen.add(callee)
                found.append(callee)
    return found
