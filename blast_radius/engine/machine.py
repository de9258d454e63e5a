"""Schedules activations: memoises calls, and runs again whatever read a cell that has grown."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from blast_radius import ir
from blast_radius.catalog.loading import Catalog
from blast_radius.engine import binding, choices, statements
from blast_radius.engine.heap import START_UP, Cell, Frame, Func, Obj, Site
from blast_radius.engine.values import NONE, UNKNOWN, Arguments, Atom, Input, Text, Unknown, Values, unique
from blast_radius.model.inventory import BlindSpot

# Activations of one function on behalf of one tool; further calls share one. Start-up gets many more when
# its arguments are fixed, since one decorator may register every tool.
_MOST_ACTIVATIONS = 24
_MOST_AT_START_UP = 256
_MOST_FIXED_ACTIVATIONS = 4096
_DEEPEST_STACK = 80
_DEEPEST_RECURSION = 2
# Statements evaluated. Past the first budget precision is given up; past the second, completeness.
_STEPS_BASE = 400_000
_STEPS_PER_BYTE = 1
_HARD_BUDGET_FACTOR = 2


class Machine:
    def __init__(self, sources: ir.Sources, catalog: Catalog, size: int) -> None:
        self.sources = sources
        self.catalog = catalog
        self.data_methods = catalog.route(catalog.language.data_methods_route)
        self.steps = 0
        self.budget = _STEPS_BASE + _STEPS_PER_BYTE * size
        self.problems: dict[str, BlindSpot] = {}
        self.modules: dict[str, Frame] = {}
        self.covered: dict[ir.Node, int] = {}
        self.arm_indexes: dict[ir.Branch, choices.ArmIndex] = {}
        self.entered: set[Func] = set()
        self.named: dict[Hashable, Cell] = defaultdict(Cell)
        """Program-wide cells, for what cannot be tied to one object."""
        self.shared: dict[Hashable, Obj] = {}
        self.allocated: dict[Hashable, list[Obj]] = {}
        self.drivers: dict[Hashable, Frame] = {}
        self._activations: dict[Hashable, Frame] = {}
        self._counts: Counter[tuple[ir.Function, int, bool]] = Counter()
        self._on_stack: Counter[Func] = Counter()
        self._depth = 0
        self._queue: deque[Frame] = deque()

    def enqueue(self, frame: Frame) -> None:
        frame.stale = True
        if not frame.queued:
            frame.queued = True
            self._queue.append(frame)

    def settle(self) -> None:
        while self._queue:
            frame = self._queue.popleft()
            frame.queued = False
            if not frame.stale or not (frame.callers or frame.is_root):
                continue  # If it is called again, it runs then.
            if self.steps > self.budget * _HARD_BUDGET_FACTOR:
                self.give_up(frame.path, "limit", "needs more steps than the analysis allows")
            else:
                self.run(frame)

    def give_up(self, path: str, kind: str, message: str) -> None:
        spot = BlindSpot("limit" if kind == "limit" else "crash", path, message, path)
        self.problems.setdefault(path, spot)

    def run(self, frame: Frame) -> None:
        for child in frame.calls:
            child.callers.discard(frame)
        frame.reset()
        frame.stale, frame.running = False, True
        self._depth += 1
        try:
            result = frame.body(frame)
        except RecursionError:
            result = UNKNOWN
            self.give_up(frame.path, "limit", "is nested too deeply to analyse")
        except Exception as error:  # A fault here must cost one function, and must never pass.
            result = UNKNOWN
            self.give_up(frame.path, "crash", f"could not be analysed ({type(error).__name__}: {error})")
        self._depth -= 1
        frame.running = False
        frame.result.add(result)

    def demand(self, caller: Frame, callee: Frame, line: int) -> Values:
        caller.calls.setdefault(callee, line)
        callee.callers.add(caller)
        self.bring_up_to_date(callee)
        return callee.result.read(caller)

    def bring_up_to_date(self, frame: Frame) -> None:
        if frame.stale and not frame.running:
            if self._depth < _DEEPEST_STACK and self.steps <= self.budget * _HARD_BUDGET_FACTOR:
                self.run(frame)
            else:
                self.enqueue(frame)

    def driver(self, key: Hashable, path: str, context: int, body: Callable[[Frame], Values]) -> Frame:
        """An activation of our own code, standing in for a caller that the target does not contain."""
        if key not in self.drivers:
            self.drivers[key] = Frame(self, path, context, body)
        return self.drivers[key]

    def start(self, frame: Frame) -> Frame:
        frame.is_root = True
        self.bring_up_to_date(frame)
        return frame

    def invoke(self, caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
        callee = self._activations.get((function, arguments))
        self.entered.add(function)
        if callee is None:
            if self._has_room(function, caller.context, arguments):
                callee = Frame(self, function.closure.path, caller.context, self._run_function, function, arguments)
                self._activations[function, arguments] = callee
            else:
                key = (function, caller.context)
                if key not in self._activations:
                    path = function.closure.path
                    self._activations[key] = Frame(self, path, caller.context, self._run_function, function, None)
                callee = self._activations[key]
                binding.pool_arguments(callee, function, arguments)
        return self.demand(caller, callee, site.line)

    def _has_room(self, function: Func, context: int, arguments: Arguments) -> bool:
        if self._on_stack[function] >= _DEEPEST_RECURSION or self.steps > self.budget:
            return False
        fixed = context <= START_UP and _is_fixed(arguments.everything())
        key = (function.code, context, fixed)
        self._counts[key] += 1
        return self._counts[key] <= (
            _MOST_FIXED_ACTIVATIONS if fixed else _MOST_AT_START_UP if context == START_UP else _MOST_ACTIVATIONS
        )

    def _run_function(self, frame: Frame) -> Values:
        assert frame.function
        code = frame.function.code
        self._on_stack[frame.function] += 1
        try:
            binding.bind_parameters(frame, frame.function)
            yielded = frame.allocate(code, "list", own=True) if code.generator else None
            if statements.run_block(frame, code.body):
                frame.returned.append(None)
        finally:
            self._on_stack[frame.function] -= 1
        if yielded:
            yielded.owner = frame.function
            return (yielded,)
        return binding.as_annotated(frame, unique(frame.returned), code.returns, frame.function.closure)

    def module(self, path: str) -> Obj:
        """Importing a module runs it, once, on behalf of start-up."""
        frame = self.modules.get(path)
        if frame is None:
            frame = self.modules[path] = Frame(self, path, 0, self._run_module)
            frame.scope = Obj("module")
            frame.scope.owner = path
            for name, values in self.sources.constants(path).items():
                frame.scope.write(name, values)
            for parent in self.sources.parents(path):
                self.module(parent)
            self.start(frame)
        return frame.own_scope()

    def _run_module(self, frame: Frame) -> Values:
        if code := self.sources.load(frame.path):
            statements.run_block(frame, code.body)
        return NONE


def _is_fixed(atoms: list[Atom]) -> bool:
    kinds = set(map(type, atoms))
    return Func in kinds or kinds.isdisjoint((Unknown, Input, Text))
