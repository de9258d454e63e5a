"""Activations: the unit of evaluation, and of what is remembered of it."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from msgspec import Struct, field

from blast_radius import ir
from blast_radius.engine.cells import Cell
from blast_radius.engine.heap import ALL, Func, Obj, ObjKind
from blast_radius.engine.values import LOST, NO_ARGUMENTS, NONE, UNKNOWN, Arguments, Atom, Input, Unknown, Values

if TYPE_CHECKING:
    from blast_radius.engine.facts import Fact
    from blast_radius.engine.machine import Machine

# Contexts other than a tool's number.
START_UP = 0
SWEEP = -1
SHARED = -2
_MOST_OBJECTS_PER_SITE = 2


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
    is_in_bundle: bool = False
    is_blurred: bool = False
    is_sketchy: bool = False
    """It is idle code, whose values need not be followed far."""
    is_final: bool = False
    """It will not run again for new data, so anything that it passes on may be anything."""
    is_root: bool = False
    is_pioneer: bool = False
    """It was the first to call some code."""
    is_retired: bool = False
    """Nothing calls it any more, so it does not count among the callers of its callees."""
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
    exits: int = 0
    """Grows with each way out of the running pass of a loop."""
    left_loop: list[dict[str, Values]] = []
    left_loops: list[dict[str, Values]] = []
    """The states in which it left a loop that may not be the innermost."""
    assigned: list[tuple[str, Values, Values]] = []
    """Every change to `locals`, from what to what, so that joining paths need not look at the others."""

    def __post_init__(self) -> None:
        self.guard = self
        self.is_in_bundle = self.path in self.machine.economy.bundles
        if self.function:
            self.closure, self.label = self.function.closure, self.function.code.name
            self.subject = self.closure.subject

    def reset(self) -> None:
        """Forget the last run. What it stored in cells stays."""
        for callee in self.calls:
            callee.callers.discard(self)
        self.calls, self.arms, self.locals = {}, {}, {}
        self.facts, self.relayed, self.defined, self.returned = [], [], [], []
        self.left_loop, self.left_loops = [], []
        self.handed_over, self.guard, self.iteration = frozenset(), self, ()
        self.open_loops = 0

    @property
    def is_start_up(self) -> bool:
        return self.context == START_UP

    def leave_open(self) -> None:
        """In place of another run: its result may now be anything."""
        values, function = self.result.values, self.function
        is_procedure = values == NONE and function and not self.machine.relevance.vocabularies[function.code].returns
        if not is_procedure and Unknown not in map(type, values):
            self.result.add(LOST)

    def set_local(self, name: str, values: Values) -> None:
        self.assigned.append((name, self.locals.get(name, ()), values))
        self.locals[name] = values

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
        elif obj.made_by is self and not obj.is_shrinking:
            obj.in_place = ALL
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


def retire(frames: list[Frame]) -> None:
    """Of these, and in turn of their callees, let go of those that nothing calls, so that they do not run again."""
    for frame in frames:
        if not (frame.is_retired or frame.is_root or frame.running) and frame.callers <= {frame}:
            frame.is_retired = True
            for callee in frame.calls:
                callee.callers.discard(frame)
            frames += frame.calls


def revive(retired: Frame) -> list[Frame]:
    """Returns its callees, direct or not, that were retired with it."""
    retired.is_retired = False
    frames = [retired]
    for frame in frames:
        for callee in frame.calls:
            callee.callers.add(frame)
            if callee.is_retired:
                callee.is_retired = False
                frames.append(callee)
    return frames[1:]
