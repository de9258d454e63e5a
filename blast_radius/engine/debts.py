"""Makes up, at the end, for the shortcuts that could otherwise leave a target looking fixed.

A call that was not evaluated with its own arguments, or an activation that was not run again, still gives an unknown
result. What it would have *stored* is missing. That is put right here, after attribution, where it blurs no tool.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from blast_radius import ir
from blast_radius.engine import binding, containers, expressions
from blast_radius.engine.bearing import Bearing
from blast_radius.engine.cells import Cell
from blast_radius.engine.facts import Touch
from blast_radius.engine.flow import held_by
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import LOST, UNKNOWN, Atom, Unknown, is_armed

if TYPE_CHECKING:
    from blast_radius.engine.machine import Machine


_DEEPEST_HELPER = 3


class Debts:
    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self.runs: dict[Frame, list[Cell]] = defaultdict(list)
        """Activations that were not run again when these cells, which they had read, grew."""
        self._skipped: set[ir.Function] = set()
        """Code of which a call was not evaluated."""
        self._lent: dict[ir.Function, dict[Obj, None]] = defaultdict(dict)

    def skip(self, code: ir.Function, passed: Iterable[Atom]) -> None:
        self._skipped.add(code)
        self.lend(passed, code)

    def lend(self, atoms: Iterable[Atom], code: ir.Function) -> None:
        """This code may change these objects, although it was not shown them."""
        lent = self._lent[code]
        for atom in atoms:
            if type(atom) is Obj:
                lent[atom] = None

    def pay(self, live: list[Frame], files: set[str]) -> bool:
        """Only stores in these files can bear on a target. Returns whether anything was owed."""
        machine, bearing = self._machine, Bearing([frame for frame in live if frame.path in files])
        self._stand_in_for_closures(live, bearing)
        activations: dict[ir.Function, list[Frame]] = defaultdict(list)
        for frame in live:
            if frame.function and frame.function.code in self._lent and frame.path in files:
                activations[frame.function.code].append(frame)
        for code, frames in activations.items():
            for obj, key in self._missed_stores(code, frames):
                if bearing.of_key(obj, key):
                    _open(obj, key)
        steps = machine.steps
        while self._run_again(bearing, files):
            machine.settle()
            machine.catch_up()
        return machine.steps > steps

    def _missed_stores(self, code: ir.Function, frames: list[Frame]) -> Iterator[tuple[Obj, str | None]]:
        """Where the calls that were evaluated stored, the others may too, or on their own arguments instead."""
        given = {atom for frame in frames for atom in binding.arguments_of(frame)}
        stored = _stores_of(frames)
        was_skipped = code in self._skipped
        keys = dict.fromkeys([key for obj, key in stored if obj is None or (was_skipped and obj in given)])
        yield from ((obj, key) for obj in self._lent[code] for key in keys)
        yield from ((obj, key) for obj, key in stored if was_skipped and obj and obj.is_kept and obj not in given)

    def _run_again(self, bearing: Bearing, files: set[str]) -> bool:
        runs, self.runs = self.runs, defaultdict(list)
        for frame, cells in runs.items():
            if frame.path not in files or (frame.registers and Touch not in map(type, frame.facts)):
                continue
            stored = _stores_of([frame])
            passes_on = (frame.has_effects or stored) and any(
                bearing.names_a_target(_seen_in(cell)) for cell in set(cells)
            )
            if passes_on or frame in bearing.aiming or any(obj and bearing.of_key(obj, key) for obj, key in stored):
                frame.is_owed = True
                self._machine.enqueue(frame)
        return self._machine.has_work

    def _stand_in_for_closures(self, live: list[Frame], bearing: Bearing) -> None:
        """Where a closure was never run, one with the same code stands for it, with unknowns where they differ."""
        machine = self._machine
        for function in [each for frame in live for each in frame.defined if each not in machine.entered]:
            if type(function) is not Func or not (stand_in := machine.latest.get(function.code)):
                continue
            other = Frame(machine, stand_in.path, stand_in.context, stand_in.body, function)
            for name in machine.relevance.vocabularies[function.code].outer.values():
                ours, theirs = (expressions.owner_of(frame, name).own_scope() for frame in (stand_in, other))
                if ours is not theirs:
                    cell = ours.cell(name.id)
                    missing = tuple([atom for atom in theirs.cell(name.id).values if atom not in cell.values])
                    self.lend(missing, function.code)
                    if missing and (bearing.of_cell(cell) or any(map(is_armed, missing))):
                        ours.write(name.id, binding.unseen(missing))


def _seen_in(cell: Cell) -> Sequence[Atom]:
    return held_by(cell.holder) if cell.holder and cell in (cell.holder.shape, cell.holder.opening) else cell.values


def _stores_of(frames: list[Frame]) -> dict[tuple[Obj | None, str | None], None]:
    near = dict.fromkeys(frames)
    for _ in range(_DEEPEST_HELPER):
        near |= {callee: None for frame in near for callee in frame.calls}
    return {place: None for frame in near for place in frame.stored or ()}


def _open(obj: Obj, key: str | None) -> None:
    """Let anything be stored there."""
    if key is not None and obj.kind != "list" and Unknown not in map(type, obj.cell(key).values):
        obj.write(key, LOST)
    elif key is None and obj.kind == "list":
        obj.write(containers.TAIL, LOST)
    elif key is None and obj.kind == "mapping":
        obj.write_loose(UNKNOWN, LOST)
