"""What a value derives from, and what in it could act if a library got hold of it."""

from collections.abc import Iterable, Sequence

from blast_radius.engine import crowds
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import UNKNOWN, Api, Atom, Bound, Origin, Values, data_origins, unknown


def held_by(obj: Obj) -> list[Atom]:
    """Everything that a container holds, under any key."""
    atoms = [atom for cell in obj.cells.values() for atom in cell.values]
    atoms += [atom for values in obj.slots for atom in values]
    return [*atoms, *obj.loose.values] if obj.loose else atoms


def contents(frame: Frame, obj: Obj) -> list[Atom]:
    """The same, for an activation that must run again when it grows."""
    for cell in (obj.shape, obj.loose or obj.shape, *obj.cells.values()):
        cell.readers[frame] = None
    atoms = held_by(obj)
    frame.machine.steps += len(atoms) >> 5
    return atoms


def survey(frame: Frame, atoms: Sequence[Atom]) -> set[Origin]:
    """The tool arguments, secret variables and secret files that these values derive from."""
    found = data_origins(atoms)
    for atom in atoms:
        if type(atom) is Obj:
            atom.summary.readers[frame] = None
            found |= atom.origins
    return found


def active_in(frame: Frame, atoms: Iterable[Atom]) -> list[Atom]:
    """The functions and library values among these, or in lists and mappings among them."""
    found: list[Atom] = []
    for atom in atoms:
        if type(atom) is Func or type(atom) is Bound or (type(atom) is Api and atom.route.acts_if_handed_over):
            found.append(atom)
        elif type(atom) is Obj and atom.kind == "class" and atom.classes and not atom.classes.fields:
            found += [base for base in atom.classes.library_bases if base.route.on_call.effects]
        elif type(atom) is Obj and (atom.kind == "list" or atom.kind == "mapping"):
            atom.summary.readers[frame] = None
            is_crowd = atom.merged_into is atom and frame.is_in_bundle
            found += crowds.without_libraries(frame, atom.summary.values) if is_crowd else atom.summary.values
    return found


def derive(frame: Frame, atoms: Sequence[Atom]) -> Values:
    origins = survey(frame, atoms)
    return (unknown(origins),) if origins else UNKNOWN
