"""Binds a script's variables. One that may be read before the script assigns it comes from the environment."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from blast_radius import ir
from blast_radius.frontends.shell.runtime import Statements, operation

ARGUMENTS, FOLDER, OUTPUT = "@", "<folder>", "<output>"
"""Every function has its own."""

_NUMBERS = re.compile(r"[#?$!]|S?RANDOM|SECONDS|LINENO|E?UID|PPID|BASHPID|OPTIND|EPOCH\w+|PIPESTATUS")
_SET_BY_SHELL = re.compile(
    r"[-_]|IFS|REPLY|OPTARG|OPTERR|OLDPWD|DIRSTACK|FUNCNAME|GROUPS|HOSTNAME|(?:HOST|MACH|OS)TYPE|MAPFILE|COPROC"
    r"|SHELLOPTS|BASHOPTS|SHLVL|PS[0-4]|BASH(?:_(?!ENV)\w+)?|COMP_\w+|COMPREPLY|(?:ZSH|KSH)_VERSION"
)


class Outcome(NamedTuple):
    """What is surely set at the end of an arm: so many names from before it, and its own."""

    inherited: int
    added: set[str]


class Scope:
    """The top level of a script, or a function."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.locals: set[str] = set()
        self.assigned: dict[str, int] = {}
        """The variables, and functions as `name()`, that are surely set at the place being lowered.

        They are numbered in order, so that an arm can be undone without a copy of them all."""
        self.has_left = False
        """Whether that place follows an `exit` or the like."""
        self.written: list[str] = []
        self.moves = False
        """Whether it changes its caller's working folder."""

    def assign(self, names: Iterable[str]) -> None:
        for name in names:
            self.assigned.setdefault(name, len(self.assigned))

    def undo_since(self, kept: int) -> set[str]:
        return {self.assigned.popitem()[0] for _ in range(len(self.assigned) - kept)}


class Variables:
    def __init__(self) -> None:
        self.scope = self._top = Scope(0)
        self.sources_others = False
        self.serials = count()
        self._reads: list[tuple[ir.Block, str, Scope, bool, int | None]] = []
        self._local_stores: dict[str, list[ir.Name]] = {}
        self._calls: list[tuple[ir.Const, str, Scope]] = []
        self._writers: dict[str, set[Scope]] = defaultdict(set)
        self._definers: dict[str, set[Scope]] = defaultdict(set)
        """The writers that do more than extend or default a variable's earlier value."""

    def mark(self) -> int:
        return len(self._reads)

    def read(self, name: str, line: int, from_environment: bool = True) -> ir.Expression:
        if _NUMBERS.fullmatch(name):
            return operation("number", line)
        if name in self.scope.locals:
            return ir.Name(name)
        if _SET_BY_SHELL.fullmatch(name):
            return ir.Opaque()
        read = ir.Block((), ir.Name(name))
        self._reads.append((read, name, self.scope, name in self.scope.assigned, line if from_environment else None))
        return read

    def write(self, name: str, value: ir.Expression, since: int | None = None) -> ir.Set:
        """`since` is the mark from before the value was lowered."""
        scope = self.scope
        target = ir.Name(name, scope.depth, shared=name not in scope.locals)
        scope.written.append(name)
        if name in scope.locals:
            self._local_stores.setdefault(name, []).append(target)
        else:
            scope.assign([name])
            self._writers[name].add(scope)
            if since is None or all(read[1] != name for read in self._reads[since:]):
                self._definers[name].add(scope)
        return ir.Set(target, value)

    def own(self, name: str, value: ir.Expression) -> ir.Set:
        """Set one of the variables that every function has for itself."""
        self.scope.written.append(name)
        return ir.Set(ir.Name(name), value)

    def may_be_program(self, name: str) -> ir.Const:
        """Whether a function of this name may not be defined yet where it is called."""
        answer = ir.Const(False)
        if f"{name}()" not in self.scope.assigned:
            self._calls.append((answer, f"{name}()", self.scope))
        return answer

    @contextmanager
    def function(self) -> Iterator[Scope]:
        outer, self.scope = self.scope, Scope(self.scope.depth + 1)
        try:
            yield self.scope
        finally:
            self.scope = outer

    @contextmanager
    def arm(self, outcomes: list[Outcome] | None = None) -> Iterator[None]:
        """Code that may not run. If it can reach its end, what it leaves assigned joins `outcomes`."""
        scope = self.scope
        inherited, has_left = len(scope.assigned), scope.has_left
        yield
        added = scope.undo_since(inherited)
        if outcomes is not None and not scope.has_left:
            outcomes.append(Outcome(inherited, added))
        scope.has_left = has_left

    def after_one_of(self, outcomes: list[Outcome]) -> None:
        if not outcomes:
            return
        scope, common = self.scope, outcomes[0].added
        for inherited, added in outcomes[1:]:  # A later arm also inherits what the tests before it set.
            common = {name for name in common if name in added or scope.assigned.get(name, inherited) < inherited}
        scope.undo_since(outcomes[0].inherited)
        scope.assign(common)

    @contextmanager
    def subshell(self, body: Statements) -> Iterator[None]:
        """Undo, at the end of `body`, what it assigns."""
        scope, start, moves = self.scope, len(self.scope.written), self.scope.moves
        with self.arm():
            yield
        names = sorted(set(scope.written[start:]))
        del scope.written[start:]
        scope.moves = moves
        saved = {name: ir.Name(f"{name}#{next(self.serials)}") for name in names}
        body[:0] = [ir.Set(copy, ir.Name(name)) for name, copy in saved.items()]
        body += [ir.Set(ir.Name(name), copy) for name, copy in saved.items()]

    def finish(self) -> None:
        """Fill in what could not be known until the whole script was seen."""
        for read, name, scope, is_assigned, line in self._reads:
            self._bind(read, name, scope, is_assigned, line)
        # A function sees the locals of its callers.
        free = {name for _, name, scope, is_assigned, _ in self._reads if scope.depth and not is_assigned}
        for name in free.intersection(self._local_stores):
            for target in self._local_stores[name]:
                target.shared = True
        for answer, function, scope in self._calls:
            answer.value = bool(self._writers[function]) and not (scope.depth and function in self._top.assigned)

    def _bind(self, read: ir.Block, name: str, scope: Scope, is_assigned: bool, line: int | None) -> None:
        near = {scope, self._top}
        is_tracked = self._writers[name] <= near and (is_assigned or not scope.depth)
        value: ir.Expression = ir.Name(name, scope.depth, tracked=is_tracked, shared=not is_tracked)
        if self.sources_others:
            sourced = operation("variable", line or 1, ir.Const(name), assigned=ir.Const(True))
            value = operation("either", line or 1, sourced, value)
        is_given = name in self._top.assigned or not self._definers[name] <= near or name in self._local_stores
        if line is not None and not is_assigned and not (scope.depth and is_given):
            value = operation("either", line, operation("variable", line, ir.Const(name)), value)
            if self._writers[name]:  # A later assignment may be conditional, and leave this value in place.
                read.body = (ir.Set(ir.Name(name, scope.depth, shared=True), value),)
                value = ir.Name(name)
        read.value = value
