"""Schedules activations: memoises calls, and runs again whatever read a cell that has grown."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from heapq import heappop, heappush
from itertools import count

from blast_radius import ir
from blast_radius.catalog.loading import Catalog
from blast_radius.catalog.routes import Route
from blast_radius.engine import binding, choices, crowds, sharing, statements
from blast_radius.engine.cells import Cell
from blast_radius.engine.debts import Debts
from blast_radius.engine.dependencies import Dependencies
from blast_radius.engine.economy import Economy, Precision
from blast_radius.engine.frames import START_UP, Frame, retire, revive
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.lenders import Lenders
from blast_radius.engine.relevance import Relevance
from blast_radius.engine.subjects import sole_module
from blast_radius.engine.values import (
    NONE,
    UNKNOWN,
    UNKNOWN_ARGUMENTS,
    Arguments,
    Origin,
    Values,
)
from blast_radius.engine.widening import unique
from blast_radius.model.inventory import BlindSpot, BlindSpotKind

Load = Callable[[str], ir.Function | None]

_EAGER_RUNS = 2
_DEEPEST_STACK = 80
_DEEPEST_RECURSION = 2
_DEEPEST_WRAPPING = 12


class Machine:
    def __init__(self, sources: ir.Modules, load: Load, catalog: Catalog, sizes: dict[str, int]) -> None:
        self._load = load
        self.sources = sources
        self.catalog = catalog
        self.data_methods = catalog.route(catalog.language.data_methods_route)
        self.keys_are_members = catalog.language.keys_are_members
        self.economy = Economy(sizes)
        self.relevance = Relevance(self)
        self.dependencies = Dependencies(catalog)
        self.debts = Debts(self)
        self.lenders = Lenders()
        self.first_closures: dict[ir.Function, Func] = {}
        self.first_shed: dict[ir.Function, Func] = {}
        """Of the closures with this code that were one too many in a value, the one that stays."""
        self.latest: dict[ir.Function, Frame] = {}
        self.steps = self.registrations = self.registrations_anywhere = 0
        self.problems: dict[str, BlindSpot] = {}
        self.modules: dict[str, Frame] = {}
        self.imported_by: dict[Frame, dict[str, None]] = {}
        self.covered: dict[ir.Node, int] = {}
        """The arms that some activation takes; see `Frame.arms`."""
        self.arm_indexes: dict[ir.Branch, choices.ArmIndex] = {}
        self.builtins: dict[str, Values] = {}
        self.libraries: dict[tuple[str, str], Values] = {}
        self.computed: dict[Hashable, Values] = {}
        """The results of library calls on plain values, and of joining text."""
        self.named_targets: dict[Hashable, tuple[dict[str, None], set[Origin]]] = {}
        """The hosts or paths that a piece of text names, and what flows into them."""
        self.let_go: set[tuple[str, Route]] = set()
        """The library values that were taken out of crowds, and in which file."""
        self.pooled: set[tuple[Frame, Arguments]] = set()
        self.loaded = Cell()
        self.registering_loops: set[ir.Loop] = set()
        self.entered: set[Func | None] = set()
        self.named: dict[Hashable, Cell] = defaultdict(Cell)
        """Program-wide cells, for what cannot be tied to one object."""
        self.shared: dict[Hashable, Obj] = {}
        self.allocated: dict[Hashable, list[Obj]] = {}
        self._activations: dict[Hashable, Frame] = {}
        self._on_stack: dict[Func | ir.Function, int] = defaultdict(int)
        self._depth = self._calls = 0
        self._steps_in_callees = 0
        self.postponed: dict[Frame, None] = {}
        """Activations that need another run, which can wait until it will take in many changes at once."""
        self._queue: list[tuple[int, int, Frame]] = []
        self._arrivals = count()

    def enqueue(self, frame: Frame) -> None:
        frame.stale = True
        if not frame.queued:
            frame.queued = True
            # Those that have cost least go first, so that the costly see many changes at once.
            heappush(self._queue, (frame.cost, next(self._arrivals), frame))

    @property
    def has_work(self) -> bool:
        return bool(self._queue or self.postponed)

    def settle(self) -> None:
        while self._queue:
            frame = heappop(self._queue)[2]
            frame.queued = False
            if not frame.stale or not (frame.callers or frame.is_root):
                continue  # If it is called again, it runs then.
            if frame.runs and frame.function and not frame.has_effects and self._is_left_as_it_is(frame):
                frame.stale = False
                frame.leave_open()
                self.debts.runs[frame].append(frame.result)
            elif not (frame.runs and self.is_out_of_steps(frame)):
                self.run(frame)

    def is_out_of_steps(self, frame: Frame) -> bool:
        """Asked before work that is not the first reading of some code. If so, the scan is marked incomplete."""
        is_out = self.steps + self._calls > self.economy.hard_budget  # One step can hand over many functions to call.
        if is_out:
            self.give_up(frame.path, "limit", "needs more steps than the analysis allows")
        return is_out

    def _is_left_as_it_is(self, frame: Frame) -> bool:
        assert frame.function
        if frame.forced is not None or frame.is_owed:
            return False
        if frame.is_sketchy and frame.runs > 1:
            return not self.relevance.is_potent(frame.function) and frame.function.escape()
        return frame.arguments is not None and self.is_skippable(frame.function)

    def is_loaded(self, frame: Frame) -> bool:
        """Whether every module has run. Code that starts the program waits for that, or would see it half-built."""
        return self.economy.is_worn_file(frame.path) or bool(self.loaded.read(frame))

    def catch_up(self) -> None:
        while self.postponed:
            for frame in self.postponed:
                self.enqueue(frame)
            self.postponed.clear()
            self.settle()

    def give_up(self, path: str, kind: BlindSpotKind, message: str) -> None:
        self.problems.setdefault(path, BlindSpot(kind, path, message, path))

    def container(self, name: Hashable) -> Obj:
        """A list that the whole program shares."""
        return self.shared.get(name) or self.shared.setdefault(name, Obj("list"))

    def own_steps(self) -> int:
        """Grows with the steps of the activation that is running, and not with those of its callees."""
        return self.steps - self._steps_in_callees

    def run(self, frame: Frame) -> None:
        earlier = frame.calls
        if frame.runs:
            frame.reset()
            self.postponed.pop(frame, None)
        frame.runs += 1
        frame.stale, frame.running, frame.is_owed = False, True, False
        self.debts.runs.pop(frame, None)
        self._depth += 1
        self.economy.reruns += frame.runs > 1
        start, in_siblings, self._steps_in_callees = self.steps, self._steps_in_callees, 0
        frame.started_at = start
        outer = self.economy.row, self.economy.path, self.economy.context
        self.economy.row, self.economy.path, self.economy.context = frame.row, frame.path, frame.context
        frame.hurries_after = start + self.economy.steps_per_run(start)
        try:
            result = frame.body(frame)
            self.call_adopted(frame)
        except RecursionError:
            result = UNKNOWN
            self.give_up(frame.path, "limit", "is nested too deeply to analyse")
        except Exception as error:  # A fault here must cost one function, and must never pass.
            result = UNKNOWN
            self.give_up(frame.path, "crash", f"could not be analysed ({type(error).__name__})")
        self._depth -= 1
        self.economy.row, self.economy.path, self.economy.context = outer
        frame.running = False
        frame.locals.clear()
        frame.assigned.clear()
        if frame.runs > 1:
            retire(list(earlier))
        frame.result.add(crowds.thinned(frame, result) if frame.is_in_bundle else result)
        self.economy.charge(frame, self.own_steps() - start)
        if frame.function:
            self.latest[frame.function.code] = frame
            if frame.has_effects:
                self.relevance.note_effects(frame.path, frame.function.code, frame.is_potent)
        frame.cost += self.steps - start
        self.economy.reruns -= frame.runs > 1
        self._steps_in_callees = in_siblings + self.steps - start

    def _revive(self, frame: Frame) -> None:
        for callee in revive(frame):
            if callee.stale:
                self.enqueue(callee)

    def call_adopted(self, frame: Frame) -> None:
        for function in frame.adopted:
            if function in frame.defined:
                self.invoke(frame, function, UNKNOWN_ARGUMENTS, function.code)

    def demand(self, caller: Frame, callee: Frame, line: int) -> Values:
        caller.calls.setdefault(callee, line)
        callee.callers.add(caller)
        if callee.is_retired:
            self._revive(callee)
        if callee.stale:
            self._bring_up_to_date(callee)
        return callee.result.read(caller)

    def _bring_up_to_date(self, frame: Frame) -> None:
        is_eager = frame.runs < _EAGER_RUNS - frame.is_sketchy and self._depth < _DEEPEST_STACK
        if frame.running or not is_eager or (frame.runs and self.is_out_of_steps(frame)):
            self.enqueue(frame)
        else:
            self.run(frame)

    def driver(self, key: Hashable, path: str, context: int, body: Callable[[Frame], Values], label: str = "") -> Frame:
        """An activation of our own code, standing in for a caller that the target does not contain."""
        if key not in self._activations:
            self._activations[key] = Frame(self, path, context, body)
            self._activations[key].label = label
        return self._activations[key]

    def start(self, frame: Frame) -> Frame:
        frame.is_root = True
        if frame.is_retired:
            self._revive(frame)
        if frame.stale:
            self._bring_up_to_date(frame)
        return frame

    def invoke(self, caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
        self.entered.add(function)
        self._calls += 1
        key = (function, arguments, self.economy.row is None)
        callee = self._activations.get(key)
        if (
            callee is None
            and caller.is_in_bundle
            and (module := sole_module(arguments))
            and self.economy.is_cheap(function)
        ):
            callee = self.activation(key, function, caller.context, arguments)
            callee.subject = module
        if callee is None:
            if function.code in self.latest and self.is_out_of_steps(caller):
                return UNKNOWN
            lent_to = self.lenders.borrowers(caller, function, arguments) if function.code in self.lenders else None
            is_worn_out = not lent_to and self.economy.is_worn_out(function, caller)
            if is_worn_out and (found := sharing.as_before(caller, function, arguments, site)):
                return found
            if not lent_to and self.economy.is_exhausted(function, caller):
                return sharing.exhausted(caller, function, arguments, site)
            precision, subject = self.economy.admit(function, arguments, caller.context, self.steps)
            if lent_to and precision is not Precision.OWN:
                return sharing.pooled(caller, function, arguments, site, lent_to)
            if precision is Precision.BLURRED or self.sources.is_vendored(function.closure.path):
                return sharing.blurred(caller, function, arguments, site)
            if precision is Precision.SHARED:
                return sharing.shared(caller, function, arguments, site)
            if precision is Precision.POOLED or (
                self._is_recursing(function) and not self.economy.may_load(function, arguments, subject)
            ):
                return sharing.pooled(caller, function, arguments, site)
            callee = self.activation(key, function, caller.context, arguments)
            caller.is_pioneer |= function.code not in self.latest and not self._on_stack[function.code]
            callee.row = self.economy.row
            callee.subject = callee.subject if subject is None else subject
        return self.demand(caller, callee, site.line)

    def is_skippable(self, function: Func) -> bool:
        """Whether it is idle code in a file, or a program, that has cost too much to be evaluated in full."""
        return self.economy.is_dear(function.closure.path) and self.relevance.is_idle(function)

    def _is_recursing(self, function: Func) -> bool:
        # The same code runs at several depths without recursion where decorators are stacked.
        return self._on_stack[function] >= _DEEPEST_RECURSION or self._on_stack[function.code] >= _DEEPEST_WRAPPING

    def activation(self, key: Hashable, function: Func, context: int, arguments: Arguments | None) -> Frame:
        if key not in self._activations:
            path = function.closure.path
            self._activations[key] = Frame(self, path, context, self._run_function, function, arguments)
        return self._activations[key]

    def _run_function(self, frame: Frame) -> Values:
        function = frame.function
        assert function
        code = function.code
        if frame.arguments is not None and frame.runs > _EAGER_RUNS and frame.forced is None:
            # One that keeps being disturbed may have to give up the precision that it was granted.
            precision = self.economy.review(frame, function, self.steps)
            if precision is not Precision.OWN:
                ways = {Precision.POOLED: sharing.pooled, Precision.SHARED: sharing.shared}
                return ways.get(precision, sharing.blurred)(frame, function, frame.arguments, code)
        if self.economy.is_worn_file(frame.path) and not frame.row:
            frame.is_sketchy = self.economy.is_overspent(function) or not self.relevance.is_potent(function)
            frame.result.is_capped = frame.is_sketchy
            is_late = frame.runs > _EAGER_RUNS - (frame.context < START_UP)
            frame.is_final = self.economy.is_impatient and is_late and not frame.registers
        self._on_stack[function] += 1
        self._on_stack[code] += 1
        try:
            binding.bind_parameters(frame, function)
            yielded = frame.allocate(code, "list", own=True) if code.generator else None
            if statements.run_block(frame, code.body):
                frame.returned.append(None)
        finally:
            self._on_stack[function] -= 1
            self._on_stack[code] -= 1
        if yielded:
            yielded.owner = function
            return (yielded,)
        return binding.as_annotated(frame, unique(frame.returned), code.returns, function.closure)

    def module(self, path: str) -> Obj:
        """Importing a module runs it, once, on behalf of start-up."""
        frame = self.modules.get(path)
        if frame is None:
            frame = self.modules[path] = Frame(self, path, START_UP, self._run_module)
            frame.scope = Obj("module")
            frame.scope.owner = path
            for name, values in self.sources.constants(path).items():
                frame.scope.write(name, values)
            for parent in self.sources.parents(path):
                self.module(parent)
            self.start(frame)
        return frame.own_scope()

    def _run_module(self, frame: Frame) -> Values:
        if code := self._load(frame.path):
            if frame.runs == 1 and self.economy.is_worn_file(frame.path) and self.relevance.stands_alone(code):
                self.economy.detached.add(frame.path)
            statements.run_block(frame, code.body)
        return NONE
