"""Decides how much precision each function gets, so that work stays near linear in the size of the source.

A call normally gets an activation of its own. Calls to a function that has cost too much are *pooled*: they
share one activation per tool, or are *shared* by all tools once many have paid for it. Those to a costly function
that only shuffles data are *blurred*: they share one for the whole program, which is told nothing about the data.
Each of these loses precision and never an effect.
"""

from collections import defaultdict
from collections.abc import Hashable
from enum import Enum

from blast_radius import ir
from blast_radius.engine.facts import WEAK_CAPABILITIES, Fact, Registration, Touch
from blast_radius.engine.frames import SHARED, START_UP, SWEEP, Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.subjects import new_subject
from blast_radius.engine.values import NO_ARGUMENTS, Arguments, Atom, Bound
from blast_radius.engine.worth import FOR_TARGETS, FOR_WORDS, worth_of

# All in steps, which are statements and library calls evaluated.
_BUDGET_BASE = 300_000
_BUDGET_PER_BYTE = 0.15
_MOST_BUNDLED_BYTES = 10_000_000
_HARD_BUDGET_FACTOR = 6
_MOST_OVER_BUDGET = 3_000_000
# What may be spent on running activations again before late data is taken as unknown.
_PATIENCE_BASE = 60_000
_PATIENCE_PER_BYTE = 0.02
# What one file may spend, before tools run, on repeating functions that have no effects.
_IDLE_STEPS_PER_FILE = 12_000
_BYTES_OF_A_BUNDLE = 300_000
_STEPS_OF_A_BUNDLE = 4000
_STEPS_PER_CALL = 4
_STEPS_PER_RUN = 12_000
# What one function may spend on one tool, and on all of them.
_PER_TOOL = 240
_OVER_ALL_TOOLS = 4000
# Start-up gets far more for calls about something new, since one decorator may register every tool.
_AT_START_UP = 600
_ON_NEW_SUBJECTS = 12_000
_ON_DESCRIBING = 24_000
_ON_REGISTERING = 80_000
_CHEAP_RUN = 40
_BEFORE_HASTE = 600
# Tools share activations once they have spent this together, and then only of a costly function that several call.
_BEFORE_SHARING = 100_000
_WORTH_SHARING = 1000
_TOOLS_BEFORE_SHARING = 3
# Callers further up than this start the server; they do not name its tools.
_CALLS_FROM_A_REGISTRATION = 4
_RUNS_BEFORE_WRITING_OFF = 2
_RUNS_OF_A_RUNAWAY = 60
# What a function without effects may spend before it is blurred; more if it returns or stores what may be a target.
_BEFORE_BLURRING = 120


class Precision(Enum):
    OWN = 0
    POOLED = 1
    SHARED = 2
    BLURRED = 3


class _Account:
    """What is known of one function's activations so far."""

    def __init__(self) -> None:
        self.spent = self.with_callees = self.runs = 0
        self.spent_for: dict[int, int] = defaultdict(int)
        self.has_effects = self.registers = self.picks_code = False
        self.describes_tools = False
        """Outside a bundle, it returned a record with functions in it at start-up."""
        self.worth = 0
        """The steps that it may spend before it is blurred, going by what it returns and stores."""
        self.subjects: set[Hashable] = set()


class Economy:
    def __init__(self, sizes: dict[str, int]) -> None:
        self.bundles = {path for path, size in sizes.items() if size > _BYTES_OF_A_BUNDLE}
        bundled_bytes = sum(sizes[path] for path in self.bundles)
        other_bytes = sum(sizes.values()) - bundled_bytes
        self.budget = _BUDGET_BASE + int(_BUDGET_PER_BYTE * (other_bytes + min(bundled_bytes, _MOST_BUNDLED_BYTES)))
        """Past this, precision is given up."""
        self.hard_budget = min(self.budget * _HARD_BUDGET_FACTOR, self.budget + _MOST_OVER_BUDGET)
        """Past this, the scan is incomplete."""
        # Bundles have their own, so that they cannot use up that of the code beside them.
        self._patience = [_PATIENCE_BASE + _PATIENCE_PER_BYTE * other_bytes, _PATIENCE_BASE]
        self.path, self.context = "", START_UP
        """Those of the activation that is running."""
        self.reruns = 0
        """How many of the activations on the stack have run before."""
        self.is_sweeping = False
        self.detached: set[str] = set()
        """Bundles that are no part of the server. Their idle code is not called at all."""
        self._on_tools = 0
        self._start_up_overran = False
        """The budget was gone before any tool ran. Code that tangled would not settle within the hard one."""
        self._idle_steps: dict[str, int] = defaultdict(int)
        self._idle_steps.update(dict.fromkeys(self.bundles, _IDLE_STEPS_PER_FILE + 1))
        self.row: Hashable = None
        """Set during the passes of a loop that registers a tool in each."""
        self._accounts: dict[ir.Function, _Account] = defaultdict(_Account)

    @property
    def is_impatient(self) -> bool:
        return self._patience[self.path in self.bundles] < 0

    def _is_impatient_with(self, path: str) -> bool:
        return self._patience[path in self.bundles] < 0

    def charge(self, frame: Frame, steps: int) -> None:
        """Book a finished run, without the steps of its callees."""
        frame.own_steps = steps
        self._start_up_overran |= not self._on_tools and frame.machine.steps > self.budget
        frame.is_potent = any(map(_is_potent, frame.facts)) or any(callee.is_potent for callee in frame.calls)
        frame.has_effects = frame.is_potent or bool(frame.facts)
        if not frame.has_effects and not self.is_worn_file(frame.path):
            frame.has_effects = any(callee.has_effects for callee in frame.calls)
        frame.has_effects = frame.has_effects or (frame.context > START_UP and _leaves_work(frame))
        if frame.has_effects and frame.context <= START_UP:
            own = any(type(fact) is Registration for fact in frame.facts)
            nearest = max([callee.registers for callee in frame.calls if not callee.is_sketchy], default=0)
            frame.registers = _CALLS_FROM_A_REGISTRATION if own else max(nearest - 1, 0)
        if frame.is_pioneer and _loaded_cheaply(frame):
            steps = -_STEPS_PER_CALL
        is_repeat = frame.function is not None and self._accounts[frame.function.code].runs
        describes_tools = (
            frame.is_start_up and frame.path not in self.bundles and any(map(_is_table, frame.result.values))
        )
        if is_repeat and not frame.has_effects and frame.context <= START_UP and not (frame.row or describes_tools):
            self._idle_steps[frame.path] += steps + _STEPS_PER_CALL
        if self.reruns or (is_repeat and frame.context <= START_UP and not frame.registers):
            self._patience[frame.path in self.bundles] -= steps + _STEPS_PER_CALL
        if frame.function:
            account = self._accounts[frame.function.code]
            account.runs += 1
            account.with_callees += (frame.machine.steps - frame.started_at) * (frame.context > START_UP)
            self._on_tools += steps * (frame.context > START_UP)
            account.spent += steps + _STEPS_PER_CALL
            account.spent_for[frame.context] += steps + _STEPS_PER_CALL
            account.has_effects |= frame.has_effects
            account.registers |= bool(frame.registers)
            account.describes_tools |= describes_tools
            if not account.has_effects:
                account.picks_code |= any(type(atom) is Bound or type(atom) is Func for atom in frame.result.values)
                account.worth = max(account.worth, frame.stores * FOR_WORDS, *map(worth_of, frame.result.values))

    def admit(self, function: Func, arguments: Arguments, context: int, steps: int) -> tuple[Precision, Hashable]:
        """How to treat a new call, and the subject that sets it apart, if any."""
        account = self._accounts[function.code]
        spent, subject = account.spent_for[context], None
        if context <= START_UP:
            subject = self.row or new_subject(account.subjects, function, arguments)
            if spent < self._allowance(function, context == START_UP, subject is not None and steps < self.budget):
                return Precision.OWN, subject
        if self._blurs(function, arguments, steps):
            return Precision.BLURRED, None
        if self._is_shared(account, context):
            return Precision.SHARED, None
        if self.is_impatient and (self.reruns or context < START_UP):
            has_room = (account.spent if self.reruns else spent) < _BEFORE_BLURRING
        elif context <= START_UP:
            has_room = spent < _AT_START_UP
        else:
            has_room = not spent or (spent < _PER_TOOL and account.spent < _OVER_ALL_TOOLS)
        return (Precision.OWN if has_room and steps < self.budget else Precision.POOLED), subject

    def _allowance(self, function: Func, is_start_up: bool, is_new: bool) -> int:
        """What a function may spend on calls that could be building the table of tools."""
        account = self._accounts[function.code]
        registers, is_cheap = account.registers, self.is_cheap(function)
        if is_start_up and (self.row or registers):
            return _ON_REGISTERING
        if is_start_up and account.describes_tools:
            return _ON_DESCRIBING
        if not is_new or (self.is_impatient and not (is_cheap and (account.has_effects or account.picks_code))):
            return 0
        if registers and not self.is_impatient:
            return _ON_REGISTERING
        is_wasteful = self.is_impatient and (self.reruns or not account.picks_code)
        return _ON_NEW_SUBJECTS if is_start_up and is_cheap and not is_wasteful else _AT_START_UP

    def review(self, frame: Frame, function: Func, steps: int) -> Precision:
        """How to treat an activation that must run yet again."""
        account = self._accounts[function.code]
        is_table_row = frame.context == START_UP and frame.runs <= 4 and self.is_cheap(function)
        if (account.registers and frame.context == START_UP) or frame.row or (is_table_row and not self.is_impatient):
            return Precision.OWN
        if account.describes_tools and frame.is_start_up and account.spent < _ON_DESCRIBING:
            return Precision.OWN
        if frame.own_steps > _STEPS_OF_A_BUNDLE:  # Another activation would define all that is in it once more.
            return Precision.OWN
        if self._blurs(function, frame.arguments or NO_ARGUMENTS, steps):
            return Precision.BLURRED
        if self._is_shared(account, frame.context):
            return Precision.SHARED
        is_over = account.spent_for[frame.context] > 2 * _AT_START_UP or self.is_impatient
        return Precision.POOLED if is_over else Precision.OWN

    def _is_shared(self, account: _Account, context: int) -> bool:
        is_common = context > START_UP and len(account.spent_for) > _TOOLS_BEFORE_SHARING
        return is_common and self._on_tools > _BEFORE_SHARING and account.with_callees > _WORTH_SHARING

    def is_written_off(self, frame: Frame) -> bool:
        """Whether it only shuffles data, and has been run so often that its result is taken as unknown."""
        is_impatient = self._is_impatient_with(frame.path)
        if is_impatient and self.is_sweeping and frame.registers and frame.context == START_UP:
            return True  # Guesses about uncalled code must not blur the tools' names.
        if frame.is_final or self.keeps_running(frame):
            return True
        if frame.own_steps > _STEPS_OF_A_BUNDLE and frame.runs >= _RUNS_BEFORE_WRITING_OFF:
            return self.is_worn_file(frame.path)
        is_inert = frame.function is not None and not frame.has_effects and not frame.row
        return is_impatient and is_inert and frame.runs >= _RUNS_BEFORE_WRITING_OFF

    def is_idle_news(self, reader: Frame) -> bool:
        """Whether more data, where an unknown already was, can show nothing of what a tool's arguments reach."""
        return SWEEP in (reader.context, self.context) and self._is_impatient_with(reader.path)

    def _blurs(self, function: Func, arguments: Arguments, steps: int) -> bool:
        account = self._accounts[function.code]
        if account.has_effects or account.spent <= _BEFORE_BLURRING:
            return False
        if self.is_impatient and account.spent > _AT_START_UP + FOR_TARGETS * self.is_cheap(function):
            return True
        if any(type(atom) is Func or type(atom) is Bound for atom in arguments.everything()):
            return False
        if account.picks_code and self.is_cheap(function):
            return False
        return steps > self.budget or account.spent > account.worth * (4 if self.is_cheap(function) else 1)

    def is_dear(self, path: str) -> bool:
        return self._is_impatient_with(path) or self.is_worn_file(path)

    def is_worn_file(self, path: str) -> bool:
        return self._idle_steps[path] > _IDLE_STEPS_PER_FILE

    def is_runaway(self, function: Func) -> bool:
        """Whether it is a bundle's helper whose closures and results keep feeding its own calls."""
        account = self._accounts[function.code]
        is_spent = account.runs > _RUNS_OF_A_RUNAWAY and account.spent > _AT_START_UP + FOR_TARGETS
        return is_spent and not account.registers and function.closure.path in self.bundles

    def keeps_running(self, frame: Frame) -> bool:
        """Whether new data is no reason to run it again, and anything else can wait."""
        if frame.function is None or not (frame.is_in_bundle or self._start_up_overran):
            return False
        is_over = frame.runs >= _RUNS_BEFORE_WRITING_OFF and not frame.registers and self._is_hasty(frame)
        return is_over or self.is_runaway(frame.function)

    def _is_hasty(self, frame: Frame) -> bool:
        return self._start_up_overran and frame.context in (START_UP, SWEEP)

    def is_exhausted(self, function: Func, caller: Frame) -> bool:
        """Whether all its further calls get the one activation whose arguments are unknown."""
        if (is_runaway := bool(self.bundles) and self.is_runaway(function)) or caller.context > START_UP:
            return is_runaway
        account = self._accounts[function.code]
        spent = account.spent_for[SHARED] + account.spent_for[SWEEP] + account.spent_for[START_UP]
        is_dear = self._is_impatient_with(function.closure.path) and self.is_worn_file(function.closure.path)
        if self._is_hasty(caller):
            return not account.registers and spent > _AT_START_UP
        return is_dear and not account.registers and spent > _AT_START_UP + FOR_TARGETS * self.is_cheap(function)

    def may_load(self, function: Func, arguments: Arguments, subject: Hashable) -> bool:
        """Whether it may be a bundle's loader, asked for a new module. To pool its recursion would mix the modules."""
        is_by_name = type(subject) in (int, str) and len(arguments.positional) <= 2 and not arguments.keywords
        return is_by_name and self.is_cheap(function)

    def is_overspent(self, function: Func) -> bool:
        account = self._accounts[function.code]
        return account.spent > _OVER_ALL_TOOLS // 2 and not account.registers

    def is_worn_out(self, function: Func, caller: Frame) -> bool:
        """Whether evaluating it once more is unlikely to show anything."""
        if not self.is_dear(function.closure.path) or self.row is not None:
            return False
        account = self._accounts[function.code]
        if account.describes_tools and caller.is_start_up:
            return False
        if function.closure.path in self.detached and not account.has_effects:
            return True
        allowance = 0 if caller.is_sketchy else _BEFORE_BLURRING + account.worth * self.is_cheap(function)
        return not account.has_effects and account.spent > allowance

    def builds_targets(self, function: Func) -> bool:
        return self._accounts[function.code].worth > 0

    def haste(self, frame: Frame) -> int:
        """From 0 to 3: how much fewer alternatives its variables should hold."""
        account = self._accounts[frame.function.code] if frame.function else None
        if account is None or (account.registers and frame.context == START_UP):
            return 0
        spent = account.spent + frame.machine.own_steps() - frame.started_at
        is_dear = spent > _BEFORE_BLURRING and (frame.is_blurred or (self.is_impatient and not account.has_effects))
        if is_dear or spent > _BEFORE_HASTE * (1 if self.is_impatient else 3):
            return 3
        return 2 if spent > _BEFORE_HASTE else 0

    def is_cheap(self, function: Func) -> bool:
        account = self._accounts[function.code]
        return account.spent <= _CHEAP_RUN * account.runs

    def steps_per_run(self, steps: int) -> int:
        """After these, a run stops taking its loops pass by pass."""
        return _STEPS_PER_RUN if steps < self.budget else 0

    def loop_allowance(self, frame: Frame, over_code: bool, hurried: bool) -> int:
        """The steps that a loop may spend on running its passes one by one. Tables of handlers get most."""
        account = self._accounts[frame.function.code] if frame.function else None
        nesting = len(frame.iteration)
        if frame.context == START_UP and (account is None or account.registers):
            return _ON_REGISTERING // 2 >> (nesting if over_code else 7 * nesting)
        if frame.context == START_UP and self.row is not None:
            return _AT_START_UP
        spent = account.spent if account else 0
        if hurried or (frame.is_sketchy and not over_code):
            return -1
        if frame.context == START_UP and spent < _ON_NEW_SUBJECTS:
            return (_ON_NEW_SUBJECTS if over_code else 2 * _AT_START_UP) >> 7 * nesting
        if over_code and not nesting and frame.runs < 4:
            return _OVER_ALL_TOOLS if frame.context > START_UP else _PER_TOOL
        return -1 if frame.runs > 4 or spent > _OVER_ALL_TOOLS // 2 else _PER_TOOL // 2 >> nesting


def _loaded_cheaply(frame: Frame) -> bool:
    """A bundle's loader leads to new code in each call. That cannot outgrow the source, so it costs it nothing."""
    is_by_name = type(frame.subject) in (int, str) and frame.context <= START_UP
    return is_by_name and frame.runs <= 2 and frame.own_steps <= _CHEAP_RUN


def _is_table(atom: Atom) -> bool:
    return type(atom) is Obj and atom.classes is None and atom.holds_code and atom.kind in ("list", "mapping")


def _is_potent(fact: Fact) -> bool:
    return type(fact) is not Touch or fact.capability not in WEAK_CAPABILITIES


def _leaves_work(frame: Frame) -> bool:
    """Whether it makes a closure for something else to call, whose effects are not yet known."""
    return any(type(f) is Func and f.code.makes_calls and f not in frame.machine.entered for f in frame.defined)
