"""Lets tools share an activation without sharing their arguments.

Each parameter of a shared activation gets a stand-in for "the tool's arguments that were passed here". The caller
notes what it passed, and attribution follows those notes back, for one tool at a time.
"""

from collections.abc import Callable, Hashable, Iterable

from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import (
    RELAYED,
    Api,
    Arguments,
    Atom,
    Bound,
    Input,
    Text,
    Unknown,
    Values,
    make_text,
    unknown,
)
from blast_radius.engine.worth import worth_of

Labels = Callable[[Input], Iterable[Input]]


class Relay:
    """One call of a shared activation."""

    def __init__(self, function: Func) -> None:
        self._place = f"{function.closure.path}:{function.code.line}"
        self.passed: dict[Input, set[Input]] = {}

    def send(self, arguments: Arguments) -> Arguments:
        return arguments.each(self._anonymous)

    def receive(self, result: Values) -> Values:
        return _relabel(result, lambda origin: self.passed.get(origin, [origin])) if self.passed else result

    def _anonymous(self, values: Values, parameter: Hashable) -> Values:
        stand_in = Input(RELAYED, f"{self._place}:{parameter}")

        def label(origin: Input) -> list[Input]:
            self.passed.setdefault(stand_in, set()).add(origin)
            return [stand_in]

        flat = [unknown(atom.origins, lost=True) if _is_payload(atom) else atom for atom in values]  # type: ignore[union-attr]
        return _relabel(tuple(flat), label)


def _is_payload(atom: Atom) -> bool:
    return type(atom) is Obj and atom.classes is None and atom.is_plain_data() and not worth_of(atom)


def code_in(arguments: Arguments) -> Hashable:
    """What decides which code a call runs. Calls that differ in it must not share, or effects would be smeared."""
    found: set[Hashable] = set()
    for atom in arguments.everything():
        if type(atom) is Func or type(atom) is Bound:
            found.add(atom)
        elif type(atom) is Obj and atom.holds_only_handles():
            found.update([handle.route for handle in atom.handles])
        elif type(atom) is Obj and not atom.is_plain_data():
            found.add(atom.classes if atom.kind == "instance" else atom)
    return frozenset(found)


def _relabel(values: Values, labels: Labels) -> Values:
    return tuple(dict.fromkeys([_relabelled(atom, labels) for atom in values]))


def _relabelled(atom: Atom, labels: Labels) -> Atom:
    if type(atom) is Input:
        found = tuple(labels(atom))
        return found[0] if len(found) == 1 else unknown(found)
    if type(atom) is Unknown and atom.origins:
        origins = [new for old in atom.origins for new in (labels(old) if type(old) is Input else (old,))]
        return unknown(origins, atom.plain, atom.lost, atom.rooted)
    if type(atom) is Text:
        return make_text([_relabelled(part, labels) for part in atom.parts])  # type: ignore[misc]
    if type(atom) is Api and atom.memory:
        return Api(atom.route, tuple([(key, _relabel(held, labels)) for key, held in atom.memory]), atom.depth)
    return atom
