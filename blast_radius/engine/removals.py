"""What is no longer sure of a list or mapping once something removes from it or reorders it."""

from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj
from blast_radius.engine.values import Atom, Values


def remove(frame: Frame, record: Obj, keys: Values) -> None:
    """A key is also a list's position or element, with None for the last. With no keys, any may go or move."""
    is_local = record.made_by is frame and not record.is_kept  # Then only what follows in this call is affected.
    is_news = not is_local and not record.is_shrinking
    record.is_shrinking |= not is_local
    if record.kind == "list":
        start = min([_first_to_move(record, key, is_local and not frame.open_loops) for key in keys], default=0)
        is_news |= start < record.in_place
        record.in_place = min(start, record.in_place)
    elif is_local:
        is_named = bool(keys) and all(type(key) is str for key in keys)
        for key in record.cells.keys() & keys if is_named else record.cells:
            record.cells[key].certain = False
    for cell in (record.shape, *record.cells.values()) if is_news else ():
        cell.wake()
    if is_news and record.merged_into not in (None, record):
        remove(frame, record.merged(), ())


def _first_to_move(record: Obj, key: Atom, happens_once: bool) -> int:
    count = min(sum(cell.certain for cell in record.cells.values()), record.in_place)
    if key is None or (type(key) is int and key < 0):
        return max(count + (key or -1), 0) if happens_once else 0
    if type(key) is not str and type(key) is not int:
        return 0
    for position in range(count):
        values = record.cell(position).values
        if position == key or key in values or not all(type(atom) is str for atom in values):
            return position
    return min(key, count) if isinstance(key, int) else count
