"""Keeps library values out of the crowds of objects that a bundle's generic helpers mix.

One `http` in such a crowd would spread through the whole file, and make a request of every `.get`. So it is taken out.
Its unmistakable members are then known by name. Its other uses go unseen, so the file is a blind spot.
"""

from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import LOST, Api, Atom, Bound, Values
from blast_radius.engine.widening import join

_OBJECTS_OF_A_CROWD = 5


def thinned(frame: Frame, values: Values) -> Values:
    """For code in a bundle."""
    if Api not in map(type, values):
        return values
    objects = [atom for atom in values if type(atom) in (Obj, Func, Bound)]
    if len(objects) < _OBJECTS_OF_A_CROWD and not any(type(a) is Obj and a.merged_into is a for a in objects):
        return values
    kept = without_libraries(frame, values)
    return values if len(kept) == len(values) else join(kept, LOST)


def without_libraries(frame: Frame, values: Values) -> Values:
    return tuple([atom for atom in values if not _lets_go(frame, atom)])


def _lets_go(frame: Frame, atom: Atom) -> bool:
    if type(atom) is not Api:
        return False
    route = atom.route
    if not route.package or route.default or (route.package.entries and frame.is_start_up):
        return False
    if (frame.path, route) not in frame.machine.let_go:
        frame.machine.let_go.add((frame.path, route))
        if route.capabilities - {"other"}:
            frame.machine.give_up(frame.path, "limit", f"mixes {route.name} with too many other objects to follow it")
        owner = route.root()
        for name in owner.member_names():
            if name[0].islower() and not name.islower() and owner.member(name).acts_when_called:  # Of several words.
                frame.machine.named["stray", name].add((Api(owner.member(name)),))
    return True
