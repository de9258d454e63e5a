"""Tells, from its vocabulary, that a function can have no effect unless it is handed something that does.

Most of a bundle is such code: parsers, validators and formatters. To check costs a tenth of evaluating it.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from blast_radius import ir
from blast_radius.catalog.routes import Route, Stage
from blast_radius.engine import binding, expressions, members, modules
from blast_radius.engine.facts import WEAK_CAPABILITIES
from blast_radius.engine.flow import contents, survey
from blast_radius.engine.frames import SWEEP, Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import NONE, Api, Atom, Bound, Values, unknown
from blast_radius.engine.vocabulary import Vocabularies
from blast_radius.engine.widening import widen

if TYPE_CHECKING:
    from blast_radius.engine.machine import Machine

_DEEPEST_LOOK = 2
_MOST_IN_A_SKETCH = 4
_WEAK, _STRONG = 1, 2


class Relevance:
    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self.vocabularies = Vocabularies()
        self._probes: dict[Func, Frame] = {}
        self._levels: dict[ir.Function, int] = {}

    def note_effects(self, path: str, code: ir.Function, is_potent: bool) -> None:
        """From now on, to mention this function is relevant, and so perhaps is a member of its name."""
        self._machine.named["acts", code].add((_WEAK,))
        if is_potent:
            self._machine.named["acts", code.name, path if self._machine.economy.is_worn_file(path) else ""].add(
                (_WEAK,)
            )

    def note_stored(self, path: str, keys: Values, values: Values) -> None:
        for atom in values:
            if type(atom) is Api and (atom.route.capabilities - WEAK_CAPABILITIES or _acts_itself(atom.route)):
                # What came back from a call is mostly data, and is stored under names as common as `length`.
                for key in keys:
                    self._machine.named["acts", key, "" if atom.route.can_act else path].add((_WEAK,))

    def is_idle(self, function: Func) -> bool:
        return not self._level(function)

    def is_potent(self, function: Func) -> bool:
        return self._level(function) == _STRONG

    def stands_alone(self, code: ir.Function) -> bool:
        """Whether a module imports nothing and has no way to, like a script for a web page. It can serve no tool."""
        ambient = self._machine.catalog.route(self._machine.catalog.language.ambient_module)
        return self._machine.keys_are_members and all(
            name == ambient.name and (member.startswith("__") or "other" not in ambient.member(member).capabilities)
            for name, member in self.vocabularies[code].imports
        )

    def matters(self, frame: Frame) -> bool:
        return bool(frame.facts) or any(callee.is_potent for callee in frame.calls)

    def holds_work(self, reader: Frame, function: Func) -> bool:
        """Whether a closure has a function of its own to run, as a bundle's loader of one module does."""
        maker = function.closure
        given = maker.arguments.everything() if maker.arguments and maker.function else []
        held = [a for obj in given if type(obj) is Obj and len(obj.cells) == 1 for a in contents(reader, obj)]
        return any(type(atom) is Func and atom not in self._machine.entered for atom in given + held)

    def sketch(self, frame: Frame, values: Values) -> Values:
        """For idle code: the first few of many alternatives, and of the rest those that can act."""
        if len(values) <= _MOST_IN_A_SKETCH + 1:
            return values
        rest = values[_MOST_IN_A_SKETCH:]
        acting = widen(tuple([atom for atom in rest if type(atom) is Api and atom.route.capabilities]), 2)
        acting += tuple({atom.arms(): None for atom in rest if type(atom) is Obj and atom.is_armed})
        if frame.function:
            self._machine.debts.lend(rest, frame.function.code)
        return (*values[:_MOST_IN_A_SKETCH], *acting, unknown(survey(frame, rest), lost=True))

    def _level(self, function: Func) -> int:
        code = function.code
        if self._levels.get(code) == _STRONG:
            return _STRONG
        probe = self._probes.get(function)
        if probe is None:
            probe = Frame(self._machine, function.closure.path, SWEEP, lambda _: NONE, function)
            self._probes[function] = probe
        if probe.stale:  # Something that it looked at has grown.
            probe.stale = False
            if (level := self._look(probe, function)) > self._levels.get(code, 0):
                self._levels[code] = level
                if level == _STRONG:
                    self._machine.named["acts", code].add((_STRONG,))
        return self._levels.get(code, 0)

    def _look(self, probe: Frame, function: Func) -> int:
        machine, code = self._machine, function.code
        words = self.vocabularies[code]
        values = [atom for default in function.defaults for atom in default]
        for annotation in [parameter.annotation for parameter in code.parameters if parameter.annotation]:
            values += binding.annotation_of(probe, annotation, function.closure)
        for variable in words.outer.values():
            values += expressions.evaluate(probe, variable)
        for module, member in words.imports:
            imported = modules.import_module(probe, module)
            values += members.get(probe, imported, member, members.NOWHERE) if member else imported
        if level := max([self.weigh(probe, atom, words.members) for atom in values], default=0):
            return level
        is_named = any(machine.named["acts", n, path].read(probe) for n in words.members for path in ("", probe.path))
        return is_named or any(machine.data_methods.member(name).capabilities for name in words.members)

    def weigh(self, reader: Frame, atom: Atom, names: Collection[str] = (), depth: int = 0) -> int:
        """How relevant it is to use a value, or its members of these names. Zero if it is not."""
        if type(atom) is Api:
            if getters := atom.recall("getter"):
                return max([self.weigh(reader, getter) for getter in getters])
            return self._weigh_route(atom.route, names)
        if type(atom) is Func or type(atom) is Bound:
            function = members.function_of(atom)
            known = self._machine.named["acts", function.code].read(reader)
            return _STRONG if self._level(function) == _STRONG else bool(known)
        if type(atom) is not Obj or depth > _DEEPEST_LOOK:
            return 0
        held = [*atom.summary.read(reader), *atom.source, *(atom.classes.library_bases if atom.classes else ())]
        for holder in [atom, *(info.obj for info in atom.classes.order)] if atom.classes else [atom]:
            holder.shape.read(reader)
            cells = holder.cells
            shared = [n for n in cells if n in names] if len(cells) < len(names) else [n for n in names if n in cells]
            held += [each for name in (*shared, "__init__") if name in cells for each in cells[name].read(reader)]
        return max([self.weigh(reader, each, names, depth + 1) for each in dict.fromkeys(held)], default=0)

    def _weigh_route(self, route: Route, names: Collection[str]) -> int:
        """Of something with many members, such as the global object, only those that are named count in full."""
        if not route.capabilities - WEAK_CAPABILITIES:
            return bool(route.capabilities)
        if route.default or not route.package or route.on_call.listed or route.stage is not Stage.MODULE:
            return _STRONG
        named = [route.member(name) for name in route.member_names() if name in names]
        if not named and not route.name.startswith(self._machine.catalog.language.ambient_module):
            return _STRONG
        return max([_WEAK, *(_STRONG for each in named if each.capabilities - WEAK_CAPABILITIES)])


def _acts_itself(route: Route) -> bool:
    """As opposed to a value, such as a schema, that has effects only on what it is given."""
    return bool(route.capabilities) and (route.stage is Stage.MODULE or route.acts_if_handed_over)
