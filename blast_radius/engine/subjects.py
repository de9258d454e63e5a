"""Finds what a call at start-up is about: the name, function or class that makes it one row of a table."""

from collections.abc import Hashable

from blast_radius.catalog.routes import Stage
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import LOST, UNKNOWN, Api, Arguments, Atom, Bound


def new_subject(seen: set[Hashable], function: Func, arguments: Arguments) -> Hashable:
    """Something definite that this code has not been given before. There are only so many in a source."""
    subject = None
    given = [*arguments.positional, *(values for _, values in arguments.keywords), (function,)]
    for atom in [values[0] for values in given if len(values) == 1]:
        mark, root = _identity(atom)
        if mark is not None and mark not in seen:
            seen.add(mark)
            subject = root if subject is None else subject
    return subject


def sole_module(arguments: Arguments) -> Api | None:
    """The library module that is all a call is given, as when a bundle wraps what it imports."""
    given = arguments.positional[arguments.positional[:1] == (LOST,) :]
    if len(given) != 1 or not given[0] or type(module := given[0][0]) is not Api or given[0][1:] not in ((), UNKNOWN):
        return None
    return module if module.route.parent is None and module.route.stage is Stage.MODULE else None


def _identity(atom: Atom) -> tuple[Hashable, Hashable]:
    """What tells a value from others that the source can make, and the subject that it belongs to."""
    if type(atom) is Bound and len(atom.receivers) == 1:
        mark, root = _identity(atom.receivers[0])
        return (atom.function.code, mark), (atom.function.code, root)
    if type(atom) is Func:
        mark = (atom.code, atom.closure.subject)
        return mark, mark if atom.closure.subject is None else atom.closure.subject
    if type(atom) is Obj:
        _, subject, iteration = atom.mark
        return atom.mark, atom.mark if subject is None else (subject, iteration) if iteration else subject
    return (atom, atom) if type(atom) in (str, Api, int) else (None, None)
