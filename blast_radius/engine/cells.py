"""Cells, which only grow, and wake the activations that read them when they do."""

from typing import TYPE_CHECKING

from msgspec import Struct

from blast_radius.engine.values import LOST, Api, Atom, Escapable, Holder, Input, Unknown, Values, is_armed, is_bulk
from blast_radius.engine.widening import MOST_ALIKE_OBJECTS, beyond, narrow_down, outline

if TYPE_CHECKING:
    from blast_radius.engine.frames import Frame
    from blast_radius.engine.heap import Obj


_MOST_IN_A_CELL = 32
_MOST_WHEN_CAPPED = 5
_DISTURBANCES_PER_LEVEL = 3
_BEFORE_CLOSING = 2


class Cell(Struct, eq=False):
    """Whoever reads a cell runs again when it grows."""

    holder: "Obj | None" = None
    is_capped: bool = False
    """Only idle code fills it, so it takes few values that cannot act."""
    values: Values = ()
    readers: "dict[Frame, None]" = {}
    certain: bool = False
    """In a record: the key is there however the code that built it branched."""
    level: int = 0
    """How far its values are widened."""
    disturbances: int = 0
    seen: set[Atom] | None = None

    def read(self, frame: "Frame") -> Values:
        self.readers[frame] = None
        return self.values

    def add(self, values: Values) -> bool:
        """Returns whether it grew."""
        old = self.values
        if values == old:
            return False
        if self.is_capped and len(old) + len(values) > _MOST_WHEN_CAPPED:
            values = _capped(tuple([atom for atom in values if atom not in old]), _MOST_WHEN_CAPPED - len(old))
        if not old and len(values) <= _MOST_IN_A_CELL:
            self.values = values
        else:
            # Widening replaces values, so only a record of all that came before can tell what is new.
            seen = self.seen = self.seen or set(old)
            fresh = tuple([atom for atom in values if atom not in seen])
            seen.update(fresh)
            if self.readers:
                fresh = beyond(old, fresh)
                if fresh and next(iter(self.readers)).machine.economy.is_impatient:
                    fresh = beyond(old, outline(old, fresh, is_closed=self.disturbances >= _BEFORE_CLOSING))
                    fresh = tuple([atom for atom in fresh if atom not in old])
            if not fresh:
                return False
            self.values = old + fresh
            haste = min(self.disturbances // _DISTURBANCES_PER_LEVEL, 3)
            if self.level or haste or len(self.values) > MOST_ALIKE_OBJECTS:
                self.values, self.level = narrow_down(self.values, _MOST_IN_A_CELL, self.level, haste)
                seen.update(self.values)
                if len(old) == len(self.values) and set(old) == set(self.values):
                    self.values = old
                    return False
        if self.readers:
            # One that keeps growing after it was read may be a loop that feeds itself, so it widens sooner.
            self.disturbances += 1
            can_wait = Unknown in map(type, old) and is_bulk(values)
            self.wake(
                can_wait,
                was_open=can_wait and any(type(atom) is Unknown and not atom.plain for atom in old),
                acts=_can_act(values, old) or (not old and not is_bulk(values)),
            )
        return True

    def enrol(self, member: Atom) -> None:
        """For an index, such as that of a class's subclasses, which no cap may thin."""
        self.seen = self.seen or set()
        if member not in self.seen:
            self.seen.add(member)
            self.values += (member,)
            self.wake(acts=True)

    def wake(self, can_wait: bool = False, acts: bool = False, was_open: bool = False) -> None:
        """What `can_wait` is data, unlikely to change which code runs. If it `was_open`, readers saw an unknown."""
        readers, self.readers = self.readers, {}
        for frame in readers:
            if frame.running and self.holder and self.holder.is_new_to(frame):
                # The next call has another such object, so only a loop can bring this write to that read.
                self.readers[frame] = None
                frame.late_writes += 1
            elif not acts and frame.machine.economy.is_written_off(frame):
                self.readers[frame] = None
                frame.leave_open()
                if not was_open:
                    frame.machine.debts.runs[frame].append(self)
            elif can_wait and not frame.is_start_up:
                self.readers[frame] = None
                if not (was_open and frame.machine.economy.is_idle_news(frame)):
                    frame.machine.postponed[frame] = None
            elif frame.machine.economy.keeps_running(frame):
                self.readers[frame] = None
                frame.machine.postponed[frame] = None
            else:
                frame.machine.enqueue(frame)


def _capped(fresh: Values, room: int) -> Values:
    room = max(room, 0)
    arms = [atom.arms() for atom in fresh[room:] if isinstance(atom, Holder) and atom.is_armed]
    return (*fresh[:room], *filter(_must_be_kept, fresh[room:]), *arms, *LOST) if len(fresh) > room else fresh


def _must_be_kept(atom: Atom) -> bool:
    if isinstance(atom, Escapable):
        return atom.is_potent()
    return type(atom) is Input or (type(atom) is Api and not atom.route.is_idle and bool(atom.route.capabilities))


def _can_act(values: Values, old: Values) -> bool:
    if any(is_armed(atom) and type(atom) is not Api and atom not in old for atom in values):
        return True
    routes = {atom.route for atom in values if type(atom) is Api and atom.route.can_act}
    return bool(routes - {atom.route for atom in old if type(atom) is Api})
