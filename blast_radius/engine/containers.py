"""Lists and mappings, and subscripts and iteration on any value."""

import re
from collections.abc import Hashable

from blast_radius.engine import calls, choices, classes, library, members, properties, text
from blast_radius.engine.cells import Cell
from blast_radius.engine.flow import active_in, contents, derive
from blast_radius.engine.frames import START_UP, SWEEP, Frame
from blast_radius.engine.heap import ALL, Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    DATA_TYPES,
    LOST,
    NO_ARGUMENTS,
    OTHER_NAME,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Input,
    Text,
    Unknown,
    Values,
    all_scalars,
    blur,
    is_bulk,
    part_of,
)
from blast_radius.engine.widening import MOST_ALTERNATIVES, join, unique

Element = tuple[Values, bool]
"""The alternatives for one element, and whether it is surely there, once, in this place."""

_MOST_SLOTS = 4096
_MOST_DATA_SLOTS = 12
_WIDEST_SLOT = 12
# In a list, the key of the cell that pools the elements for which there is no slot.
TAIL = "tail"
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_OWN = ("__file__", "__path__", "__class__")
_LONGEST_SPELT_NAME = 64
_MOST_DATA_PAIRS = 20
_LONGEST_EXACT_COPY = 256


def is_record(atom: Atom) -> bool:
    return type(atom) is Obj and (atom.kind == "list" or atom.kind == "mapping")


def _is_exact_key(key: Atom) -> bool:
    if type(key) is str:
        return True
    if type(key) is Obj:
        return key.kind == "class"
    return key is None or type(key) in (int, bool, Func) or (type(key) is Api and not key.memory)


def as_key(frame: Frame, key: Atom) -> Atom:
    """Where keys are members, `a["0"]` is `a[0]`."""
    return int(key) if type(key) is str and frame.machine.keys_are_members and _INDEX.fullmatch(key) else key


def _note_store(frame: Frame, record: Obj, keys: Values) -> None:
    if record.made_by is not frame and record.made_by not in frame.calls:
        frame.stores = True
        frame.note_store(None if record.remains is record else record, keys)


def append(frame: Frame, record: Obj, values: Values, certain: bool = True) -> None:
    _note_store(frame, record, UNKNOWN)
    if record.remains is record:
        return
    certain = certain and record.guard is frame.guard
    if certain and record.cursor >= 0:
        record.write(record.cursor, values).certain = True
        record.cursor += 1
        return
    if not values:
        return
    record.cursor = -1
    if values in record.slots or record.takes_vaguely(values):
        return
    if len(values) > 2 and frame.context == START_UP and (family := _by_class(values)):
        for alike in family.values():
            append(frame, record, alike, certain=False)
        return
    if len(record.slots) < _MOST_DATA_SLOTS:
        has_room = len(values) <= _WIDEST_SLOT
    else:
        most = _MOST_SLOTS if frame.context == START_UP and not frame.is_sketchy else _MOST_SLOTS >> 5
        has_room = len(values) <= 3 and len(record.slots) < most and any(_is_table_row(frame, a) for a in values)
    if has_room:
        record.slots[values] = certain
        record.absorb(values)
        record.shape.wake(can_wait=is_bulk(values))
        if record.merged_into:
            record.merged_into.write_loose((), values)
    else:
        record.write(TAIL, values)


def _by_class(values: Values) -> dict[Obj | None, Values]:
    """Sorts out a table of handlers, each of its own class, that a loop took in one pass. Empty for anything else."""
    family: dict[Obj | None, Values] = {}
    for atom in values:
        info = atom.classes if type(atom) is Obj else None
        kind = info.obj if info and info.order[1:] and not info.is_data else None
        family[kind] = (*family.get(kind, ()), atom)
    return family if len(family) > 3 else {}


def store(frame: Frame, record: Obj, keys: Values, values: Values) -> None:
    _note_store(frame, record, keys)
    if Api in map(type, values):
        frame.machine.relevance.note_stored(frame.path, keys, values)
    if frame.machine.keys_are_members and "__proto__" in keys:
        record.add_source(tuple([atom for atom in values if type(atom) is Obj and atom is not record]))
    certain = record.guard is frame.guard and len(keys) == 1
    if ABSENT in values:
        certain, values = False, tuple([atom for atom in values if atom is not ABSENT])
    if len(keys) > 2 and (family := _by_class(values)).keys() == set(keys):  # Instances, each under its class.
        for kind, instances in family.items():
            record.write(kind, instances)
        return
    for key in keys or UNKNOWN:
        if record.owner is not None and type(record.owner) is not Func:
            members.set_member(frame, (record.owner,), (key,), values, members.NOWHERE)
        elif _is_exact_key(key) and not (type(key) is int and key < 0):
            record.write(as_key(frame, key), values).certain |= certain
        else:
            store_loosely(frame, record, key, values)


def store_loosely(frame: Frame, record: Obj, key: Atom, values: Values) -> None:
    """Store under a key that is not known."""
    is_guesswork = frame.context == SWEEP and frame.arguments is None
    if is_guesswork and frame.function and frame.machine.economy.is_worn_file(frame.path):
        # A bundle's helper for copying, with all guesses at its callers pooled, would put one `eval` in every object.
        # It is taken as called here instead.
        calls.let_act(frame, [atom for atom in active_in(frame, values) if type(atom) is Api], frame.function.code)
        values = unique([LOST[0] if _brings_library_function(atom) else atom for atom in values])
    record.write_loose((key,), values)


def _brings_library_function(atom: Atom) -> bool:
    if type(atom) is Obj:
        return Api in map(type, atom.summary.values)
    return type(atom) is Api and atom.route.acts_if_handed_over


def open_up(record: Obj, data: Values) -> None:
    """Any key may now give a part of this data."""
    if inputs := tuple([atom for atom in data if type(atom) is Input or type(atom) is Unknown]):
        record.add_source(inputs)
    if others := tuple([atom for atom in data if atom not in inputs]):
        record.write_loose(UNKNOWN, others)


def extend(frame: Frame, record: Obj, values: Values, site: Site) -> None:
    found = elements(frame, tuple([atom for atom in values if atom is not record]), site)
    if len(found) > _LONGEST_EXACT_COPY:  # Or a list that is added to itself would double for ever.
        found[_LONGEST_EXACT_COPY:] = dict.fromkeys([(each, False) for each, _ in found[_LONGEST_EXACT_COPY:]])
    frame.machine.steps += len(found) >> 2
    for element, certain in found:
        append(frame, record, element, certain)


def update(frame: Frame, record: Obj, values: Values, site: Site) -> None:
    for other in values:
        if other is record or other is None or other is ABSENT:
            continue
        if type(other) is Obj and other.kind == "list":
            for pair, _ in worth_unrolling(frame, elements(frame, (other,), site)):
                store(frame, record, get_item(frame, pair, (0,), site), get_item(frame, pair, (1,), site))
        elif type(other) is Obj:
            for keys, value, certain in _entries(frame, other, site):
                store(frame, record, keys, value if certain and len(values) == 1 else (*value, ABSENT))
            record.add_source(other.source)
        else:
            if type(other) is Api:
                library.call_listed(frame, other, "__iter__", NO_ARGUMENTS, site)
            record.add_source((other,) if type(other) in (Input, Api) else derive(frame, (other,)))


def _entries(frame: Frame, record: Obj, site: Site) -> list[tuple[Values, Values, bool]]:
    """Keys, values and certainty of all that was stored in a mapping, or in the members of an object."""
    if type(record.owner) is Api:
        return [(UNKNOWN, members.get_computed(frame, (record.owner,), UNKNOWN, site), False)]
    if type(record.owner) is Obj:
        record = record.owner
    record.shape.read(frame)
    cells = list(record.cells.items())
    found: list[tuple[Values, Values, bool]] = []
    if frame.is_sketchy and len(cells) > _MOST_DATA_SLOTS:
        cells, found = [], [(UNKNOWN, _glimpse(frame, record, 1), False)]
    found += [
        ((key,), cell.read(frame), cell.certain and not record.is_shrinking) for key, cell in cells if cell.values
    ]
    if frame.machine.keys_are_members:
        exported = [entry for entry in found if record.kind != "module" or str(entry[0][0]).isidentifier()]
        found = [
            (k, properties.seen_through(frame, record, v, site), sure) for k, v, sure in exported if k[0] not in _OWN
        ]
    if record.loose and record.loose_keys:
        found.append((record.loose_keys.read(frame) or UNKNOWN, record.loose.read(frame), False))
    return found


def _glimpse(frame: Frame, record: Obj, most: int) -> Values:
    """For idle code: a few of the functions in a large record, and every library value in it that can act."""
    held = record.summary.read(frame)
    return join(LOST, (*held[:most], *[atom for atom in held[most:] if type(atom) is Api]))


def pairs(frame: Frame, values: Values, site: Site) -> list[tuple[Values, Values, bool]]:
    found: list[tuple[Values, Values, bool]] = []
    for atom in values:
        if type(atom) is Obj and atom.kind == "list":
            found += [(UNKNOWN, element, False) for element, _ in elements(frame, (atom,), site)]
        elif type(atom) is Obj:
            found += [(k, v, certain and len(values) == 1) for k, v, certain in _entries(frame, atom, site)]
            found += [(derive(frame, (data,)), derive(frame, (data,)), False) for data in atom.source]
        elif atom is not None:
            if type(atom) is Api:
                library.call_listed(frame, atom, "__iter__", NO_ARGUMENTS, site)
            found.append((derive(frame, (atom,)), derive(frame, (atom,)), False))
    if len(found) > _MOST_DATA_PAIRS and frame.context != START_UP:
        data = [entry for entry in found if not any(map(holds_code, entry[1]))]
        if len(data) > _MOST_DATA_PAIRS:
            found = [entry for entry in found if any(map(holds_code, entry[1]))]
            found.append((unique(k for e in data for k in e[0]), unique(v for e in data for v in e[1]), False))
    frame.machine.steps += len(found)
    return found


def values_of(frame: Frame, values: Values, site: Site) -> Values:
    """The elements of lists and the values of mappings."""
    found: list[Atom] = []
    for atom in values:
        if type(atom) is Obj and atom.kind == "mapping":
            found += [value for _, values, _ in pairs(frame, (atom,), site) for value in values]
        else:
            found += [value for element, _ in elements(frame, (atom,), site) for value in element]
    return unique(found)


def elements(frame: Frame, values: Values, site: Site) -> list[Element]:
    """What iterating gives."""
    found: list[Element] = []
    if len(values) > 1 and all(type(atom) is Obj and atom.kind == "list" for atom in values):
        return _side_by_side([elements(frame, (atom,), site) for atom in values])
    for atom in values:
        if type(atom) is Obj:
            found += _elements_of_object(frame, atom, site)
        elif type(atom) is Api:
            listed = library.call_listed(frame, atom, "__iter__", NO_ARGUMENTS, site)
            found.append((library.part(frame, atom) if listed is None else listed, False))
        elif type(atom) is Input or type(atom) is Unknown or type(atom) is Env:
            found.append(((atom,), False))
        elif type(atom) is str and len(values) == 1 and _is_spelt_out(frame, atom):
            found += [((letter,), True) for letter in atom]
        elif type(atom) is str or type(atom) is Text:
            found.append((derive(frame, (atom,)), False))
    if len(values) > 1:
        return list(dict.fromkeys([(element, False) for element, _ in found]))
    return found


def keys_or_elements(frame: Frame, atom: Atom, site: Site) -> list[Element]:
    if type(atom) is Obj and atom.kind == "mapping":
        return [(keys, certain) for keys, _, certain in pairs(frame, (atom,), site)]
    return elements(frame, (atom,), site)


def _is_spelt_out(frame: Frame, name: str) -> bool:
    """Tools can be named by going through the letters of a class's name."""
    return frame.context == START_UP and name.isidentifier() and len(name) <= _LONGEST_SPELT_NAME


def _side_by_side(lists: list[list[Element]]) -> list[Element]:
    """The elements of one list or another. Data that leads each, such as a program, keeps its place."""
    aligned: list[Element] = []
    for row in zip(*lists, strict=False):
        if not all(
            certain and all(type(a) is not Obj and not holds_code(a) for a in values) for values, certain in row
        ):
            break
        aligned.append((unique(atom for values, _ in row for atom in values), True))
    return aligned + list(dict.fromkeys([(values, False) for each in lists for values, _ in each[len(aligned) :]]))


def list_of(frame: Frame, atoms: Values, site: Site) -> Obj:
    record = frame.allocate((site, atoms), "list")
    for atom in atoms:
        append(frame, record, (atom,))
    return record


def _elements_of_object(frame: Frame, obj: Obj, site: Site) -> list[Element]:
    if obj.kind == "mapping" and frame.machine.keys_are_members:  # Only a `Map` can be gone through.
        rows = enumerate(pairs(frame, (obj,), site))
        return [((_pair(frame, keys, values, (site, obj, index)),), sure) for index, (keys, values, sure) in rows]
    if obj.kind == "mapping":
        return keys_or_elements(frame, obj, site)
    if obj.kind == "class":
        return [(values, False) for values in classes.constants(frame, obj)]
    if obj.kind != "list":
        iterators = members.call_protocol(frame, obj, "__iter__", NO_ARGUMENTS, site)
        iterators = iterators or members.call_protocol(frame, obj, "__aiter__", NO_ARGUMENTS, site)
        if obj in iterators:
            following = members.call_protocol(frame, obj, "__next__", NO_ARGUMENTS, site)
            return [(following or members.call_protocol(frame, obj, "__anext__", NO_ARGUMENTS, site), False)]
        records = tuple([atom for atom in iterators if is_record(atom)])
        if records:
            return elements(frame, records, site)
        return [(unique(contents(frame, obj) if _may_be_container(obj) else ()) or derive(frame, (obj,)), False)]
    obj.shape.read(frame)
    cells = [cell for key, cell in obj.cells.items() if key != TAIL and (cell.values or cell.certain)]
    found = [*((cell.read(frame), cell.certain) for cell in cells), *obj.slots.items()]
    if obj.in_place < ALL:
        found[obj.in_place :] = [(values, False) for values, _ in found[obj.in_place :]]
    if TAIL in obj.cells and (tail := obj.cells[TAIL].read(frame)):
        found.append((tail, False))
    if obj.loose:
        found.insert(0, (obj.loose.read(frame), False))
    return found


def _pair(frame: Frame, keys: Values, values: Values, place: Hashable) -> Obj:
    pair = frame.allocate(place, "list", own=True)
    append(frame, pair, keys)
    append(frame, pair, values)
    return pair


def _may_be_container(obj: Obj) -> bool:
    info = obj.classes
    if info is None or info.has_unknown_base:
        return info is not None
    routes = [base.route for base in info.library_bases]
    return any(info.is_data or not route.package or route.member("__container__").on_read.listed for route in routes)


def worth_unrolling(frame: Frame, found: list[Element]) -> list[Element]:
    """Elements one by one where that keeps names paired with functions, and together where it would not."""
    separate: list[Element] = []
    pooled: list[Atom] = []
    for values, certain in found:
        if certain:
            separate.append((values, certain))
        elif not any(_is_table_row(frame, atom) for atom in values):
            pooled += values
        elif family := _by_class(values):
            separate += [(alike, False) for alike in family.values()]
        elif len(values) > 1 and all(type(atom) in (Obj, Func, Bound) for atom in values):
            separate += [((atom,), False) for atom in values]
        else:
            separate.append((values, certain))
    if pooled or not separate:
        separate.append((unique(pooled), False))
    return separate


def holds_code(atom: Atom) -> bool:
    if type(atom) is Obj:
        return atom.holds_code or bool(atom.classes and not atom.classes.is_data)
    return type(atom) is Func or type(atom) is Bound


def _is_table_row(frame: Frame, atom: Atom) -> bool:
    """Whether it is, or holds, something to call. At start-up, where tools get their names, a literal counts."""
    if type(atom) is not Obj:
        return type(atom) is Func or type(atom) is Bound or (frame.context == START_UP and type(atom) in (str, Api))
    if atom.classes and (atom.classes.order[1:] or len(atom.classes.instances.values) < 2) and not atom.classes.is_data:
        return True  # One of a family of handlers, each of its own class.
    is_named = frame.context == START_UP or atom.kind == "instance"
    return atom.holds_code or (is_named and any(_is_literal(cell.values) for cell in atom.cells.values()))


def _is_literal(values: Values) -> bool:
    return len(values) == 1 and type(values[0]) is str


def yielded(frame: Frame, atom: Atom, site: Site) -> Values:
    """What a generator yields; nothing for any other value."""
    return values_of(frame, (atom,), site) if type(atom) is Obj and type(atom.owner) is Func else ()


def leading(frame: Frame, record: Obj) -> Values:
    """What can come first in a list."""
    if not record.in_place:
        return unique(contents(frame, record))
    record.shape.read(frame)
    found = record.loose.read(frame) if record.loose else ()
    if first := record.cell(0).read(frame):
        return join(first, found)
    possible = list(found)
    for values, certain in record.slots.items():
        possible += values
        if certain:
            return unique(possible)
    return unique([*possible, *(record.cells[TAIL].read(frame) if TAIL in record.cells else ())])


def _lookup(frame: Frame, record: Obj, key: Atom, site: Site) -> Values:
    if record.owner is not None and type(record.owner) is not Func:
        return members.get_computed(frame, (record.owner,), (key,), site)
    key = as_key(frame, key) if frame.machine.keys_are_members else key
    if not _is_exact_key(key):
        if frame.is_sketchy and len(record.cells) + len(record.slots) > _MOST_DATA_SLOTS:
            return _glimpse(frame, record, _WIDEST_SLOT)
        if record.kind == "mapping" and (pattern := text.pattern_of(key)):
            return _matching(frame, record, pattern)
        found = unique(contents(frame, record))
        found = frame.machine.relevance.sketch(frame, found) if frame.is_sketchy else found
    elif record.kind == "list" and key == 0:
        found = leading(frame, record)
    elif record.kind == "list" and type(key) is int and _may_have_moved(record, key):
        found = unique(contents(frame, record))
    else:
        names_all = type(key) is str and OTHER_NAME in key
        (record.opening if record.kind == "mapping" and not names_all else record.shape).read(frame)
        if record.kind == "list" and type(key) is int and key < 0 and not record.slots and TAIL not in record.cells:
            key += sum(cell.certain for cell in record.cells.values())
        if record.kind == "mapping":
            cell: Cell | None = record.cell(key)  # An empty one shows that the key was asked for.
        else:
            cell = record.cells.get(key) if key != TAIL or record.kind != "list" else None
        found = cell.read(frame) if cell else ()
        if record.kind == "list" and not found:
            found = unique(contents(frame, record)) if record.slots or TAIL in record.cells else ()
        if record.loose:
            found = join(found, record.loose.read(frame))
        if names_all:
            handled = [name for name, cell in record.cells.items() if not all_scalars(cell.values)]
            choices.note_names(frame, [text.unwrap(str(key), OTHER_NAME, name) for name in handled], site)
    if not record.source or record.is_being_searched:  # Prototypes that were merged can form a ring.
        return found
    record.is_being_searched = True
    try:
        is_copy_of_a_module = frame.machine.keys_are_members and not all(map(is_record, record.source))
        inherit = properties.get_item if is_copy_of_a_module else get_item
        return join(found, inherit(frame, record.source, (key,), site))
    finally:
        record.is_being_searched = False


def _matching(frame: Frame, record: Obj, pattern: re.Pattern[str]) -> Values:
    """Any key that is not known may match, so a cache's readers need not hear of each new one."""
    record.shape.read(frame)
    cells = [cell for key, cell in record.cells.items() if text.may_match(pattern, key)]
    frame.machine.steps += len(record.cells) >> 2
    found = [atom for cell in (*cells, record.loose or record.shape) for atom in cell.read(frame)]
    return unique([*found, *derive(frame, record.source)] if record.source else found)


def _may_have_moved(record: Obj, position: int) -> bool:
    return bool(record.loose) or (record.in_place < ALL and not 0 <= position < record.in_place)


def get_item(frame: Frame, owners: Values, keys: Values, site: Site) -> Values:
    found: list[Atom] = []
    keys = keys or UNKNOWN
    if len(keys) > 1 and len(keys) * len(owners) > MOST_ALTERNATIVES * 2:
        keys = (blur(keys),)
    for owner in owners:
        if type(owner) is Unknown:
            found.append(owner)
        elif type(owner) is Input:
            found += [part_of(owner, key) for key in keys]
        elif type(owner) is Obj and (owner.kind == "list" or owner.kind == "mapping"):
            for key in keys if len(keys) == 1 else _distinct_keys(keys):
                found += _lookup(frame, owner, key, site)
        elif type(owner) is Obj:
            found += _item_of_object(frame, owner, keys, site)
        elif type(owner) is Api:
            listed = library.call_listed(frame, owner, "__getitem__", Arguments((keys,)), site)
            found += library.part(frame, owner) if listed is None else listed
        elif type(owner) in DATA_TYPES:
            found.append(blur((owner, *UNKNOWN)))
    return unique(found)


def _distinct_keys(keys: Values) -> Values:
    """One key that can be anything makes the others redundant."""
    return next(((key,) for key in keys if type(key) is Unknown or type(key) is Input), keys)


def _item_of_object(frame: Frame, obj: Obj, keys: Values, site: Site) -> Values:
    if obj.kind == "class":  # An enumeration's member by name, or a generic class with its parameters.
        by_name = all(type(key) in DATA_TYPES for key in keys)
        return members.get_computed(frame, (obj,), keys, site) if by_name else (obj,)
    found = members.call_protocol(frame, obj, "__getitem__", Arguments((keys,)), site)
    if obj.classes and (classes.defines(obj.classes, "__getitem__") or not _may_be_container(obj)):
        return found or derive(frame, (obj,))
    # A named tuple, a typed dictionary, or a subclass of a container.
    names = list(obj.classes.fields) if obj.classes else []
    for key in keys:
        name = names[key] if type(key) is int and -len(names) <= key < len(names) else key
        found = join(found, _lookup(frame, obj, name, site))
    return found or UNKNOWN


def set_item(frame: Frame, owners: Values, keys: Values, values: Values, site: Site) -> None:
    arguments = Arguments((keys, values))
    for owner in owners:
        if type(owner) is Obj:
            members.call_protocol(frame, owner, "__setitem__", arguments, site)
            if is_record(owner) or _may_be_container(owner):
                store(frame, owner, keys, values)
        elif type(owner) is Api and library.call_listed(frame, owner, "__setitem__", arguments, site) is not None:
            continue
        elif type(owner) is Api or type(owner) is Unknown:
            frame.note_store(None, keys)
            members.remember_stray(frame, keys, values)


def get_slice(frame: Frame, owners: Values, bounds: list[Values], site: Site) -> Values:
    known = [b[0] for b in bounds if len(b) == 1 and (b[0] is None or type(b[0]) is int)]
    window = slice(*known) if len(known) == 3 and known[2] != 0 else None
    found: list[Atom] = []
    for owner in owners:
        if type(owner) is str and window:
            found.append(owner[window])
        elif type(owner) in DATA_TYPES:
            # Trimming the end, as of a final slash, leaves the start as it was.
            trims_end = window == slice(None, -1) or (type(owner) is Input or type(owner) is Unknown)
            found.append(owner if trims_end else blur((owner, *UNKNOWN)))
        elif type(owner) is Obj and owner.kind == "list":
            piece = frame.allocate((site, owner is frame.made.get((site, False))), "list")
            items = elements(frame, (owner,), site)
            exact = window and all(certain for _, certain in items)
            for values, certain in items[window] if window and exact else items:
                append(frame, piece, values, certain and bool(exact))
            found.append(piece)
        else:
            found += get_item(frame, (owner,), UNKNOWN, site)
    return unique(found)


def spread(frame: Frame, values: Values, positional: list[Values], more: Values, site: Site) -> Values:
    """Add `*values` to a call's arguments. Returns what can follow those whose position is known."""
    found = elements(frame, values, site)
    lists = [atom for atom in values if type(atom) is Obj and atom.kind == "list"]
    if not more and found and len(lists) == len(values) and not found[0][1] and not lists[0].owner:
        # The first is not certain, but fewer things can be first than can follow: it may be a program.
        positional.append(unique(atom for record in lists for atom in leading(frame, record)))
    for element, certain in found:
        if certain and not more:
            positional.append(element)
        else:
            more = join(more, element)
    return more


def spread_keywords(frame: Frame, values: Values, keywords: dict[str, Values], site: Site) -> Values:
    """Add `**values` to a call's arguments. Returns what any other keyword can be."""
    more: list[Atom] = []
    for atom in values:
        if type(atom) is Obj:
            for keys, value, certain in _entries(frame, atom, site):
                if len(keys) == 1 and type(name := keys[0]) is str:
                    sure = certain and len(values) == 1
                    keywords[name] = join(keywords.get(name, ()), value if sure else (*value, ABSENT))
                else:
                    more += value
            more += [data if type(data) is Input else derive(frame, (data,))[0] for data in atom.source]
        elif atom is not None:
            if type(atom) is Api:
                library.call_listed(frame, atom, "__iter__", NO_ARGUMENTS, site)
            more += (atom,) if type(atom) is Input else derive(frame, (atom,))
    return unique(more)
