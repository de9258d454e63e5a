"""Keeps apart the callbacks of a function that lends them a client, as in `with_client(lambda c: c.get(url))`.

Pooled arguments hold only so many callbacks. The others are called with unknown arguments, which would hide an effect
that they have only through what they are lent.
"""

from collections.abc import Hashable

from msgspec.structs import replace

from blast_radius import ir
from blast_radius.engine import binding, classes, members
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import Api, Arguments, Bound, Unknown, Values, is_lost, present

_MOST_BORROWERS = 3


class Lenders(dict[ir.Function, frozenset[str]]):
    """Each with the names of the methods by which it calls its borrowers."""

    def note_lost_call(self, frame: Frame, arguments: Arguments, method: str = "__call__") -> None:
        """Something that we lost track of is called with these."""
        if any(map(_is_client, [*arguments.positional, *(values for _, values in arguments.keywords)])):
            self._add(frame, frozenset([method]))

    def borrowers(self, caller: Frame, function: Func, arguments: Arguments) -> frozenset[Hashable]:
        """The code that a call of a lender passes to it, leaving out a method's own receiver."""
        is_method = function.code.receiver == "this" or binding.is_in_class(function)
        passed = replace(arguments, positional=arguments.positional[is_method:]).everything()
        methods = self[function.code]
        if any(map(is_lost, passed)):
            self._add(caller, methods)
        found = [members.function_of(atom).code for atom in passed if type(atom) is Func or type(atom) is Bound]
        infos = dict.fromkeys([atom.classes for atom in passed if type(atom) is Obj and atom.classes])
        kinds = [info for info in infos if not info.is_data and any(classes.defines(info, name) for name in methods)]
        # A call that is written for a borrower passes little else. Each mixture of many would get an activation.
        return frozenset([*found, *kinds]) if len(found) + len(kinds) <= _MOST_BORROWERS else frozenset()

    def _add(self, frame: Frame, methods: frozenset[str]) -> None:
        code = frame.function.code if frame.function else None
        if code and not methods <= self.get(code, frozenset()) and _may_have_lost_code(frame):
            self[code] = methods | self.get(code, frozenset())
            frame.result.wake(acts=True)


def _is_client(values: Values) -> bool:
    """Among other things, such a value is most likely there only because data was mixed."""
    known = [atom for atom in present(values) if type(atom) is not Unknown]
    return bool(known) and all(type(atom) is Api and atom.route.is_potent for atom in known)


def _may_have_lost_code(frame: Frame) -> bool:
    return any(map(is_lost, binding.arguments_of(frame)))
