"""Guesses from a value whether it may end up naming a target, and so how many steps it is worth."""

from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import Api, Atom, Bound, Env, Text

FOR_WORDS = 300
FOR_TARGETS = 2000
_ROWS_OF_A_TABLE = 12


def worth_of(atom: Atom) -> int:
    if type(atom) is Obj:
        first = atom.cells.get(0) if atom.kind == "list" else None
        if first and any(type(word) is str and word.isidentifier() and word.islower() for word in first.values):
            return FOR_TARGETS
        if atom.holds_code and len(atom.slots) > _ROWS_OF_A_TABLE:
            return FOR_TARGETS
        held = (each for cell in atom.cells.values() for each in cell.values)
        return FOR_WORDS * (atom.holds_code or bool(atom.handles) or any(map(_is_address, held)))
    if type(atom) is Api:
        return FOR_TARGETS if atom.route.can_act else FOR_WORDS * bool(atom.memory)
    return FOR_TARGETS if type(atom) in (Func, Bound) or _is_address(atom) else FOR_WORDS * _is_word(atom)


def _is_address(atom: Atom) -> bool:
    start = atom.parts[0] if type(atom) is Text else atom
    return type(start) is Env or (type(start) is str and ("/" in start[:12] or start.count(".") > 1))


def _is_word(atom: Atom) -> bool:
    """Text that could be a name, a path or a URL."""
    parts = atom.parts if type(atom) is Text else (atom,)
    literal = "".join([part for part in parts if type(part) is str])
    return bool(literal) and "\n" not in literal and not literal[0].isupper()
