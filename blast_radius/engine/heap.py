"""The target's objects, classes and functions."""

from collections.abc import Hashable, Set
from typing import TYPE_CHECKING, Literal, Protocol

from blast_radius import ir
from blast_radius.engine.cells import Cell
from blast_radius.engine.values import (
    LOST,
    UNKNOWN,
    Api,
    Atom,
    Bound,
    Escapable,
    Holder,
    Origin,
    Unknown,
    Values,
    all_scalars,
    data_origins,
    is_bulk,
    unknown,
)
from blast_radius.engine.widening import MOST_ALIKE_OBJECTS, outline

if TYPE_CHECKING:
    from blast_radius.engine.frames import Frame

CONSTRUCTORS = ("__init__", "constructor")
ALL = 1 << 29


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
        "in_place",
        "is_being_searched",
        "is_kept",
        "is_shrinking",
        "is_sketchy",
        "loose",
        "loose_keys",
        "made_by",
        "mark",
        "merged_into",
        "mergers",
        "opening",
        "owner",
        "remains",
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
        self.handles = frozenset()
        """Likewise the kinds of handle, such as a path. They can act, but do not make it a table of code."""
        self.holds_code = kind in ("module", "class", "scope")
        self.is_static = self.holds_code
        """Made once, when a module or class is, so that there are no more of its like than the source shows."""
        self.summary = Cell(self, self.is_sketchy)
        """Holds what in it a library could call, and also wakes its readers when one of those two grows."""
        self.holders: list[Obj] = []
        self.is_kept = kind != "list" and kind != "mapping"
        """May outlive the call that made it."""
        self.is_shrinking = False
        """Something removes from it, so that no key or element is sure to be there later."""
        self.in_place = ALL
        """How many of a list's first elements are still where they were put."""
        self.cells: dict[Atom, Cell] = {}
        """By member name, key or position."""
        self.shape = Cell(self, self.is_sketchy)
        """Holds nothing, but wakes its readers when a key or slot is added, and whenever `opening` would."""
        self.opening = Cell(self, self.is_sketchy)
        """Holds the source, and also wakes its readers at the first store under an unknown key."""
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
        self.remains: Obj | None = None
        """What it was dissolved into. That one is its own, and like unknown data keeps nothing that is stored in it."""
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
        return self.cells.get(key) or self.cells.setdefault(key, Cell(self, self.is_sketchy))

    def write(self, key: Atom, values: Values) -> Cell:
        if self.remains is self:
            return Cell()
        cell = self.cell(key)
        is_new = not cell.values
        if is_new and self.shape.readers and self.takes_vaguely(values):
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
        if self.remains is self:
            return
        if self.loose is None or self.loose_keys is None:
            self.loose, self.loose_keys = Cell(self, self.is_sketchy), Cell(self, self.is_sketchy)
            self.shape.wake(can_wait=is_bulk(values))
            self.opening.wake(can_wait=is_bulk(values))
        self.loose_keys.add(keys)
        if self.loose.add(values):
            self.absorb(values)
            if self.merged_into:
                self.merged_into.write_loose(keys, values)

    def is_plain_data(self) -> bool:
        return not self.holds_code and not self.handles and (self.classes is None or self.classes.is_data)

    def merged(self) -> "Obj":
        """The object that stands for this one and others like it. It gets all that is ever stored here."""
        if self.owner is not None or self.mergers is None:
            return self
        if self.merged_into is None:
            key = ("merger", self.is_sketchy, self.classes or (self.kind, self.made_by and self.made_by.path))
            merger = self.merged_into = self.mergers.setdefault(key, Obj(self.kind, self.is_sketchy))
            merger.classes, merger.cursor, merger.mergers, merger.merged_into = self.classes, -1, self.mergers, merger
            merger.in_place = min(merger.in_place, self.in_place)
            for name, cell in list(self.cells.items()):
                merger.write(name, cell.values)
            for values in list(self.slots):
                merger.write_loose((), values)
            if self.loose and self.loose_keys:
                merger.write_loose(self.loose_keys.values, self.loose.values)
            # A copy of the environment was reported where it was made. Here it would make every key a variable.
            merger.add_source(tuple([LOST[0] if type(a) is Api and a.route.is_environment else a for a in self.source]))
        return self.merged_into

    def dissolved(self) -> "Obj":
        """Stands for all records with these kinds of handle: any part of it is data, such a handle, or itself."""
        if self.remains is None and self.mergers is not None:
            key = ("remains", frozenset([handle.route for handle in self.handles]))
            if key not in self.mergers:
                remains = self.mergers[key] = Obj("mapping")
                remains.write_loose(UNKNOWN, (*LOST, remains))
                remains.remains = remains
            self.remains = self.mergers[key]
            self.remains._hold(self.handles)
        return self.remains or self

    def arm(self, values: Values) -> None:
        """Take note of what the source itself puts in a record that it writes out."""
        self.is_armed = self.is_armed or any(map(_is_potent, values))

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
        if len(values) == 1 and (type(only := values[0]) is str or (type(only) is Unknown and not only.origins)):
            return
        origins, holds_code = data_origins(values), False
        active: Values = ()
        handles: frozenset[Api] = frozenset()
        for atom in values:
            if type(atom) is Obj:
                origins |= atom.origins
                holds_code |= atom.holds_code and atom.kind != "instance"
                if atom.handles and atom.kind != "instance":
                    handles |= atom.handles
                active += atom.summary.values if len(atom.summary.values) <= MOST_ALIKE_OBJECTS else ()
                if self not in atom.holders[-4:]:
                    atom.holders.append(self)
                if self.is_kept and not (self.classes and self.classes.is_data and self.made_by):
                    atom.keep()
            elif type(atom) is Api and _is_handle(atom):
                handles |= {Api(atom.route, tuple([(key, UNKNOWN) for key, _ in atom.memory]))}
            elif type(atom) is Func or type(atom) is Bound or (type(atom) is Api and atom.route.can_act):
                holds_code = True
                if type(atom) is Func:
                    atom.is_stored = True
                active += (atom,) if type(atom) is not Api or atom.route.acts_if_handed_over else ()
        if active and (self.kind == "list" or self.kind == "mapping"):
            self.summary.add(tuple(dict.fromkeys(active)))
        if active and self.remains and self.remains.loose:
            self.remains.loose.add(tuple([atom for atom in active if type(atom) is Api]))
        if holds_code > self.holds_code or not origins <= self.origins:
            self._grow(origins, holds_code)
        if handles:
            self._hold(handles)

    def _hold(self, handles: frozenset[Api]) -> None:
        if not handles <= self.handles:
            self.handles |= handles
            if self.remains is self and self.loose:
                self.loose.add(_in_order(handles))
            elif self.remains:
                self.remains._hold(handles)
            for holder in self.holders if self.kind != "instance" else ():
                holder._hold(handles)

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
        if not values or self.remains is self:
            return
        self.opening.readers.update(self.shape.readers)
        if self.opening.add(values):
            self.source = self.opening.values
            self.absorb(values)


def _is_handle(api: Api) -> bool:
    return api.route.is_handle and all(all_scalars(held) for _, held in api.memory)


def _in_order(handles: frozenset[Api]) -> Values:
    return tuple(sorted(handles, key=lambda handle: (handle.route.name, [key for key, _ in handle.memory])))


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
        self.intercepts = False
        """It has a method that every read or write of a member goes through."""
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

    def can_be_shed(self) -> bool:
        # What a callback is given, such as a client, may be all that it acts with. A bundle has too many to keep.
        machine = self.closure.machine
        stands_alone = machine.first_shed.setdefault(self.code, self) is self
        return not (self.code.parameters and stands_alone) or machine.economy.is_worn_file(self.closure.path)

    def is_potent(self) -> bool:
        return self.closure.machine.relevance.is_potent(self)
