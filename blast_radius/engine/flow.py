"""What a value derives from: the tool arguments, variables and secret files inside it."""

from collections.abc import Iterable

from blast_radius.engine.heap import Frame, Obj
from blast_radius.engine.values import (
    UNKNOWN,
    Api,
    Atom,
    Bound,
    Env,
    Input,
    Origin,
    Text,
    Unknown,
    Values,
    data_origins,
    is_secret,
    unknown,
)

_DEEPEST_LOOK = 3
# The parts of a library value that are its content, and not its settings.
_CONTENT = ("text", "content")


def contents(frame: Frame, obj: Obj) -> list[Atom]:
    """Everything that a container holds, under any key."""
    obj.shape.read(frame)
    atoms = [atom for cell in obj.cells.values() for atom in cell.read(frame)]
    atoms += [atom for values in obj.slots for atom in values]
    if obj.loose:
        atoms += obj.loose.read(frame)
    return atoms


def survey(frame: Frame, atoms: Iterable[Atom], active: list[Atom] | None = None, depth: int = 0) -> set[Origin]:
    """The origins of these values. Functions and library values met on the way are added to `active`."""
    found: set[Origin] = set()
    for atom in atoms:
        if type(atom) is str:
            continue
        if type(atom) is Unknown:
            found |= atom.origins
        elif type(atom) is Input or (type(atom) is Env and is_secret(atom)):
            found.add(atom)
        elif type(atom) is Text:
            found |= data_origins(atom.parts)
        elif type(atom) is Obj:
            is_data = atom.kind in ("list", "mapping") or (atom.kind == "instance" and _has_fields(atom))
            if is_data and depth < _DEEPEST_LOOK and type(atom.owner) is not Obj:
                inner = active if atom.kind != "instance" else None
                found |= survey(frame, contents(frame, atom), inner, depth + 1)
            found |= survey(frame, atom.source, None, _DEEPEST_LOOK) if atom.source and is_data else set()
        elif type(atom) is Api:
            if is_environment(atom):
                found.add(Env("*"))
            for key, values in atom.memory:
                if key in _CONTENT and not (atom.route.stream and key == "text"):
                    found |= survey(frame, values, None, depth + 1)
            if active is not None:
                active.append(atom)
        elif active is not None and (type(atom) is Bound or hasattr(atom, "code")):
            active.append(atom)
    return found


def _has_fields(instance: Obj) -> bool:
    return bool(instance.classes and instance.classes.fields)


def is_environment(api: Api) -> bool:
    """Whether to go through this value is to read every variable."""
    effects = api.route.member("__iter__").on_call.effects
    return bool(effects) and any(row.capability == "env.read" for row in effects)


def derive(frame: Frame, atoms: Iterable[Atom]) -> Values:
    origins = survey(frame, atoms)
    return (unknown(origins),) if origins else UNKNOWN
