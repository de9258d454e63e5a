"""Runs a whole target: its modules and entry points, then each tool, then whatever is left."""

from collections import defaultdict
from collections.abc import Sequence

from blast_radius import ir
from blast_radius.engine import calls, choices, classes, members, modules
from blast_radius.engine.bearing import files_that_bear
from blast_radius.engine.entries import Entries
from blast_radius.engine.facts import Registration
from blast_radius.engine.frames import SHARED, START_UP, SWEEP, Frame, reachable
from blast_radius.engine.heap import CONSTRUCTORS, Func, Obj
from blast_radius.engine.machine import Machine
from blast_radius.engine.values import NO_ARGUMENTS, TRUE, UNKNOWN_ARGUMENTS, Api, Values
from blast_radius.model.tree import EntryPoint

# After this many rounds of calling what nothing else mentions, the rest is called in one.
_MOST_ORDERED_ROUNDS = 6
_MOST_SWEPT_CLOSURES = 64


class Program:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.entries = Entries(machine)
        self._entry_points: list[Frame] = []
        self._swept: dict[Func | Obj, Frame] = {}
        self._closures: dict[ir.Function, int] = defaultdict(int)
        self._bearing_files: set[str] | None = None
        """Set for the last stage: where even idle code must be read."""
        self._rounds = 0
        self.live: list[Frame] = []

    @property
    def start_up(self) -> list[Frame]:
        return [*self.machine.modules.values(), *self._entry_points]

    @property
    def roots(self) -> list[Frame]:
        tools = [entry.root for entry in self.entries.found if entry.root]
        return [*self.start_up, *tools, *self.entries.helpers, *self._swept.values()]

    def run(self, paths: Sequence[str], entry_points: Sequence[EntryPoint]) -> None:
        """Evaluate all that can run, and every function that nothing is known to call."""
        for path in paths:
            self.machine.module(path)
        self.machine.settle()
        self.machine.loaded.add(TRUE)
        self.machine.settle()
        for entry_point in entry_points:
            self._entry_points.append(self.machine.start(self._launcher(entry_point)))
        self._sweep()

    def read_dead_code(self) -> None:
        """Evaluate idle code and the arms that constants ruled out. This blurs who calls what, so it comes last."""
        self._bearing_files = set()
        self._sweep()
        self._force_dead_arms()
        while self.machine.debts.pay(self.live, self._bearing_files):
            self._sweep()
            self._force_dead_arms()

    def _force_dead_arms(self) -> None:
        machine = self.machine
        retried: set[ir.Node] = set()
        while True:
            chosen = self._with_unread_arms()
            before = sum(len(frame.forced or ()) + sum((frame.forced or {}).values()) for frame in chosen.values())
            for frame in chosen.values():
                frame.forced = frame.forced or {}
                machine.enqueue(frame)
            if not chosen:
                return
            self._sweep()
            if before == sum(len(f.forced or ()) + sum((f.forced or {}).values()) for f in chosen.values()):
                # Nothing had to be forced if the new run took the arms by itself, which the next round shows.
                if not retried.issuperset(chosen):
                    retried.update(chosen)
                    continue
                for frame in chosen.values():
                    machine.give_up(frame.path, "limit", "has code that the analysis could not reach")
                return

    def _with_unread_arms(self) -> dict[ir.Node, Frame]:
        """For each choice with an arm that no activation takes, one that could."""
        machine, choosers = self.machine, [frame for frame in self.live if frame.arms]
        covered = machine.covered = {}
        for frame in choosers:
            for node, arms in frame.arms.items():
                covered[node] = covered.get(node, 0) | arms
        unread = {node for node, arms in covered.items() if choices.has_skipped_arm(node, arms, arms)}
        chosen: dict[ir.Node, Frame] = {}
        for frame in choosers:
            if not unread.isdisjoint(frame.arms) and frame.path not in machine.dependencies.files:
                for node in [node for node in frame.arms if node in unread and node not in chosen]:
                    is_needed = choices.has_skipped_arm(node, frame.arms[node], covered[node])
                    if is_needed and (frame.has_effects or not frame.function or self._must_read(frame.function)):
                        chosen[node] = frame
        return chosen

    def _launcher(self, entry_point: EntryPoint) -> Frame:
        def run(frame: Frame) -> Values:
            values = modules.import_module(frame, entry_point.module)
            values = tuple([atom for atom in values if type(atom) is not Api])
            for name in filter(None, entry_point.function.split(".")):
                values = members.get(frame, values, name, members.NOWHERE)
            # What a library does when it is the entry point has no line of ours to report.
            own = tuple([atom for atom in values if type(atom) is not Api or not atom.route.on_call.effects])
            return calls.call(frame, own, NO_ARGUMENTS, ir.Import("", 1))

        return self.machine.driver(entry_point, entry_point.source_file, START_UP, run)

    def _settle(self) -> None:
        """Run tools' handlers until doing so registers no more."""
        while True:
            self.machine.settle()
            self.live = reachable(self.roots)
            if not self.entries.update(_registrations(self.live)):
                return

    def _sweep(self) -> None:
        machine = self.machine
        self._rounds = 0
        while True:
            self._settle()
            if self._adopt_closures():
                continue
            machine.entered = {frame.function for frame in self.live}
            if self._bearing_files is not None and len(self._bearing_files) < len(machine.modules):
                self._bearing_files |= files_that_bear(self.live)
            pending = self._pending_in(self.live)
            if not pending and not machine.postponed:
                return
            if not pending:
                machine.catch_up()
            machine.economy.is_sweeping = True
            self._call_uncalled(pending)

    def _call_uncalled(self, pending: list[Func | Obj]) -> None:
        """Call these, and what that defines. It stops at a new tool, whose handler must not be called blindly."""
        machine, seen, registrations = self.machine, set(self.live), self.machine.registrations_anywhere
        while pending and registrations == machine.registrations_anywhere:
            self._rounds += 1
            outermost = _unmentioned(pending) if self._rounds <= _MOST_ORDERED_ROUNDS else []
            callers = []
            for each in outermost or pending:
                if self._is_pending(each):
                    callers.append(self._swept.setdefault(each, machine.start(self._caller_of(each))))
            machine.settle()
            waiting = list(filter(self._is_pending, pending)) if outermost else []
            pending = waiting + self._pending_in(reachable(callers, seen))

    def _pending_in(self, frames: list[Frame]) -> list[Func | Obj]:
        swept, entered = self._swept, self.machine.entered
        defined = [each for frame in frames if frame.defined for each in frame.defined if each not in swept]
        # Most have been called, and the whole test costs too much to be made of them in each round.
        unsettled = [each for each in defined if type(each) is not Func or each.escaped or each not in entered]
        return list(filter(self._is_pending, unsettled))

    def _adopt_closures(self) -> bool:
        """A closure that a tool makes, and leaves in a queue for something else to call, runs on its behalf."""
        makers = {f: None for f in self.live if f.defined and (f.context > START_UP or f.context == SHARED)}
        if not makers:
            return False
        called = {(f.function, by.context) for f in self.live if f.closure in makers for by in f.callers}
        adopted = False
        for frame in makers:
            for function in frame.defined if not _class_body(frame) else ():
                is_called = (function, frame.context) in called or (function, SHARED) in called
                if not isinstance(function, Func) or is_called or function in frame.adopted:
                    continue
                # Where tools share the maker, values are too rough to show where its closures go.
                if function.is_stored or function.escaped or frame.context == SHARED:
                    frame.adopted += (function,)
                    self.machine.call_adopted(frame)
                    adopted = True
        return adopted

    def _is_pending(self, defined: Func | Obj) -> bool:
        if defined in self._swept or self.machine.dependencies.is_out_of_reach(defined):
            return False
        if isinstance(defined, Obj):
            info = defined.classes
            assert info
            return classes.is_settings(info) and not info.instances.values and not info.subclasses.values
        is_entered = defined in self.machine.entered
        if is_entered and not (defined.escaped and defined.code.parameters):
            return False
        swept = self._closures[defined.code]
        if swept >= 2 and (swept >= _MOST_SWEPT_CLOSURES or self.machine.economy.is_worn_file(defined.closure.path)):
            return False
        if is_entered:
            return not self.machine.relevance.is_idle(defined)
        return self._must_read(defined)

    def _must_read(self, function: Func) -> bool:
        return function.closure.path in (self._bearing_files or ()) or not self.machine.is_skippable(function)

    def _caller_of(self, defined: Func | Obj) -> Frame:
        if isinstance(defined, Obj):
            info = defined.classes
            assert info
            frame = Frame(self.machine, info.body.path, SWEEP, lambda f: classes.stand_in(f, info, info.node.body))
        else:
            self._closures[defined.code] += 1
            frame = Frame(self.machine, defined.closure.path, SWEEP, lambda f: _call_blindly(f, defined))
        frame.label = ""
        return frame


def _registrations(live: list[Frame]) -> list[Registration]:
    """Where start-up reaches a registration, what a blind call makes of it adds only wrong names."""
    live = [frame for frame in live if frame.facts and not _is_of_a_bundled_class(frame)]
    found = [(f, frame) for frame in live for f in frame.facts if type(f) is Registration]
    reached = {(fact.path, fact.line) for fact, frame in found if frame.is_start_up}
    guesses = [(fact, frame) for fact, frame in found if frame.context == SWEEP]
    idle = {(f, frame) for f, frame in guesses if (f.path, f.line) in reached or _only_passes_on(frame, f)}
    return list(dict.fromkeys([fact for fact, frame in found if (fact, frame) not in idle]))


def _only_passes_on(frame: Frame, registration: Registration) -> bool:
    """Whether its handler is a wrapper round a function that the blind call made up."""
    handlers = registration.role("handler")
    return bool(handlers) and all(type(atom) is Func for atom in handlers) and not members.unwrapped(frame, handlers)


def _is_of_a_bundled_class(frame: Frame) -> bool:
    scope = frame.closure.scope if frame.closure else None
    return bool(scope and scope.classes and scope.classes.is_bundled)


def _class_body(frame: Frame) -> bool:
    return frame.scope is not None and frame.scope.kind == "class"


def _class_of(function: Func) -> Obj | None:
    scope = function.closure.scope
    return scope if scope and scope.kind == "class" and function.code.name != "<lambda>" else None


def _unmentioned(pending: list[Func | Obj]) -> list[Func | Obj]:
    """Calling these first gives the others real arguments, where we could give only unknown ones."""
    functions = [each for each in pending if isinstance(each, Func)]
    mentioned = {name for f in functions for name in f.code.mentions if name.lstrip(".") != f.code.name}

    def waits(function: Func) -> bool:
        owner, name = _class_of(function), function.code.name
        if owner and owner.classes:
            is_unbuilt = not owner.classes.instances.values and owner.classes.node.body.name in mentioned
            return is_unbuilt or "." + name in mentioned
        return name in mentioned or "." + name in mentioned

    return [function for function in functions if not waits(function)]


def _call_blindly(frame: Frame, function: Func) -> Values:
    arguments, code = UNKNOWN_ARGUMENTS, function.code
    owner = _class_of(function)
    if owner and owner.classes and code.parameters and code.receiver != "none":
        wrappers = [atom for atom in owner.cell(code.name).read(frame) if type(atom) is Api]
        if any(wrapper.recall("class_method") for wrapper in wrappers):
            arguments = arguments.after((owner,))
        elif code.name in CONSTRUCTORS:  # On a real instance it would overwrite what is known with unknowns.
            blank = frame.allocate(code, "instance")
            blank.classes = owner.classes
            arguments = arguments.after((blank,))
        elif not any(wrapper.recall("value") for wrapper in wrappers):
            receivers = classes.any_instance(frame, owner.classes, code)
            arguments = arguments.after(receivers)
    return frame.machine.invoke(frame, function, arguments, code)
