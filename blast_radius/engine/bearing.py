"""Tells which cells bear on a target that is so far known in full. Only there can a missed store hide anything."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from blast_radius.engine.cells import Cell
from blast_radius.engine.facts import Touch
from blast_radius.engine.flow import held_by
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj
from blast_radius.engine.values import Api, Atom, Env, Text, Unknown, all_scalars
from blast_radius.model.inventory import UNKNOWN

_WORD = re.compile(r"\$\{env:\w+\}|[\w.-]{2,}")
_MARKER = re.compile(r"<[a-z-]+>")
_START_OF_A_TEXT = 120
# The top level of a bundle reads everything.
_STEPS_OF_A_BUNDLE = 4000


def fixed_touches(live: list[Frame]) -> list[tuple[Frame, Touch]]:
    """The effects that a manifest can hold to their targets, at sites where none of these is unknown yet."""
    touches = [(f, fact) for f in live if f.facts for fact in f.facts if type(fact) is Touch and _is_bounded(fact)]
    vague = {(touch.path, touch.line) for _, touch in touches if UNKNOWN in touch.targets}
    return [(frame, touch) for frame, touch in touches if (touch.path, touch.line) not in vague]


def files_that_bear(live: list[Frame]) -> set[str]:
    """Those that imports link, in either direction, to such an effect. Nothing in another file can reach it."""
    linked: dict[str, set[str]] = defaultdict(set)
    for importer, paths in live[0].machine.imported_by.items() if live else ():
        linked[importer.path].update(paths)
        for path in paths:
            linked[path].add(importer.path)
    found = list({frame.path for frame, _ in fixed_touches(live)})
    seen = set(found)
    for path in found:
        fresh = linked[path] - seen
        seen |= fresh
        found += fresh
    return seen


class Bearing:
    def __init__(self, live: list[Frame]) -> None:
        fixed = fixed_touches(live)
        targets = " ".join({_MARKER.sub(" ", target) for _, touch in fixed for target in touch.targets})
        self._words = {word.lower() for word in _WORD.findall(targets)}
        # A variable's name is nearly always written where it is read.
        aiming = {frame for frame, touch in fixed if touch.capability != "env"}
        aiming |= {frame for frame in live if self.names_a_target(frame.result.values)}
        given = [frame for frame in aiming if frame.arguments and self.names_a_target(frame.arguments.everything())]
        aiming |= {caller for frame in given for caller in frame.callers}
        self.aiming = {frame for frame in aiming if frame.own_steps < _STEPS_OF_A_BUNDLE}
        """The activations that have such an effect, or that return or pass on a part of its target."""

    def of_cell(self, cell: Cell) -> bool:
        if Unknown in map(type, cell.values):
            return False
        return self.names_a_target(cell.values) or (
            all_scalars(cell.values) and not self.aiming.isdisjoint(cell.readers)
        )

    def of_key(self, obj: Obj, key: str | None) -> bool:
        """None stands for a new element, or a key that is not known."""
        if key is not None:
            return key in obj.cells and self.of_cell(obj.cells[key])
        held = held_by(obj)
        readers = chain(obj.shape.readers, obj.opening.readers)
        is_used = self.names_a_target(held) if held else not self.aiming.isdisjoint(readers)
        return is_used and Unknown not in map(type, held)

    def names_a_target(self, atoms: Iterable[Atom]) -> bool:
        for atom in atoms:
            if type(atom) is str:
                if not self._words.isdisjoint(_WORD.findall(atom[:_START_OF_A_TEXT].lower())[:3]):
                    return True
            elif type(atom) is Env:
                if "${env:" + atom.name.lower() + "}" in self._words:
                    return True
            elif type(atom) is Text:
                if self.names_a_target(atom.parts):
                    return True
            elif type(atom) is Api and self.names_a_target(each for _, held in atom.memory for each in held):
                return True
        return False


def _is_bounded(touch: Touch) -> bool:
    return touch.action != "stat" and touch.capability != "dynamic-code"
