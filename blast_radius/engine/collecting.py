"""The selector functions that build, fill and go through lists and mappings."""

from collections.abc import Callable

from blast_radius.engine import (
    calls,
    choices,
    containers,
    members,
    removals,
    text,
)
from blast_radius.engine.flow import derive
from blast_radius.engine.heap import Obj
from blast_radius.engine.uses import Use
from blast_radius.engine.values import (
    DATA_TYPES,
    NONE,
    PLAIN,
    Api,
    Arguments,
    Unknown,
    Values,
    blur,
    present,
)
from blast_radius.engine.widening import join, unique


def _list(use: Use) -> Values:
    return use.sequence([*((values, True) for values in use.operands), (use.more, False)])


def _each(use: Use) -> Values:
    return use.sequence([(use[0], False)])


def _copy(use: Use) -> Values:
    """A change to the copy must not show in the original, which other tools may share."""
    found = [atom for atom in use[0] if not containers.is_record(atom)]
    for kind, add_all in (("list", containers.extend), ("mapping", containers.update)):
        if originals := tuple([obj for obj in use.holders() if obj.kind == kind]):
            found.append(copy := use.new(originals[0].kind, kind))
            add_all(use.frame, copy, originals, use.site)
    return tuple(found)


def _some(use: Use) -> Values:
    if all(type(atom) in DATA_TYPES for atom in use[0]):
        return (blur(use[0]),)
    return use.sequence([(values, False) for values, _ in containers.elements(use.frame, use[0], use.site)])


def _map(use: Use) -> Values:
    elements = containers.worth_unrolling(use.frame, containers.elements(use.frame, use[1], use.site))
    others = (use[2],) if use[2] else ()
    return use.sequence(
        [(calls.call(use.frame, use[0], Arguments((values, *others)), use.site), sure) for values, sure in elements]
    )


def _filter(use: Use) -> Values:
    """The elements that a predicate may accept."""
    use.is_view = True
    kept = []
    for values, certain in containers.worth_unrolling(use.frame, containers.elements(use.frame, use[1], use.site)):
        outcome = choices.truth(calls.call(use.frame, use[0], Arguments((values, PLAIN)), use.site))
        if outcome is not False:
            kept.append((values, certain and bool(outcome)))
    return use.sequence(kept)


def _visit(use: Use) -> Values:
    """Call with each value and its key, after the third operand if there is one."""
    keyed = tuple([atom for atom in use[1] if type(atom) is Obj and atom.kind == "mapping"])
    others = containers.elements(use.frame, tuple([atom for atom in use[1] if atom not in keyed]), use.site)
    rows = [(values, keys) for keys, values, _ in containers.pairs(use.frame, keyed, use.site)]
    rows += [(values, PLAIN) for values, _ in containers.worth_unrolling(use.frame, others) if values]
    first = (use[2],) if use[2] else ()
    return unique(a for row in rows for a in calls.call(use.frame, use[0], Arguments((*first, *row)), use.site))


def _sequence(use: Use) -> Values:
    """An argument that is a list or may be one, as opposed to options or a callback."""
    return tuple([a for a in use[0] if type(a) in DATA_TYPES or (type(a) is Obj and a.kind == "list")])


def _chain(use: Use) -> Values:
    """Text is joined, and so are lists, to which anything else is added as an element."""
    if not use.holders():
        return text.concat(use.frame, use.in_order(), use.site)
    record = use.new("list")
    for values in use.in_order():
        lists = tuple([atom for atom in values if type(atom) is Obj and atom.kind == "list"])
        containers.extend(use.frame, record, lists, use.site)
        if others := tuple([atom for atom in values if atom not in lists]):
            containers.append(use.frame, record, others, certain=not lists and values is not use.more)
    return (record,)


def _inherit(use: Use) -> Values:
    for record in use.holders():
        record.add_source(tuple([atom for atom in use[1] if type(atom) in (Obj, Api) and atom is not record]))
    return use[0]


def _lookup(use: Use) -> Values:
    """An item, or the default where it may be missing."""
    owners, keys = use[0], use[1]
    if len(owners) == 1 and type(owners[0]) is Unknown:
        return join(owners, use[2] or NONE)
    found = containers.get_item(use.frame, owners, keys, use.site)
    cells = [o.cells.get(key) if type(o) is Obj and not o.is_shrinking else None for o in owners for key in keys]
    return found if not keys or all(cell and cell.certain for cell in cells) else join(found, use[2] or NONE)


def _changed(use: Use, keys: Values = ()) -> list[Obj]:
    if Unknown in map(type, use[0]):
        use.frame.note_store(None, keys)
    return use.holders()


def _append(use: Use) -> Values:
    for record in _changed(use):
        containers.append(use.frame, record, use[1])
    return NONE


def _remove(use: Use) -> Values:
    for record in use.holders():
        removals.remove(use.frame, record, use[1])
    return ()


def _extend(use: Use) -> Values:
    for record in _changed(use):
        for values in use.in_order(1):
            containers.extend(use.frame, record, values, use.site)
    return use[0]


def _store(use: Use) -> Values:
    for record in _changed(use, use[1]):
        containers.store(use.frame, record, use[1], use[2])
    return NONE


def _fill(use: Use, record: Obj, start: int) -> None:
    for values in use.in_order(start):
        (containers.extend if record.kind == "list" else containers.update)(use.frame, record, values, use.site)
    for name, values in use.keywords.items():
        containers.store(use.frame, record, (name,), values)
    containers.open_up(record, use.more_keywords)


def _update(use: Use) -> Values:
    for record in _changed(use):
        _fill(use, record, 1)
    return NONE


def _mapping(use: Use) -> Values:
    record = use.new("mapping")
    _fill(use, record, 0)
    return (record,)


def _record(use: Use) -> Values:
    """A tuple whose positions also have names."""
    record = use.new("mapping")
    listed = containers.values_of(use.frame, tuple(use.holders()), use.site) or use[0]
    names = [name for atom in listed if type(atom) is str for name in atom.replace(",", " ").split()]
    arguments = use.arguments(1)
    for index, name in enumerate(names):
        values = present(arguments.at(index) + arguments.named(name))
        for key in (index, name):
            containers.store(use.frame, record, (key,), values)
    return (record,) if names else derive(use.frame, use.everything())


def _shared(use: Use) -> Values:
    return (use.frame.machine.container(use[0]),)


def _keys(use: Use) -> Values:
    use.is_view = True
    if modules_or_objects := [obj for obj in use.holders() if not containers.is_record(obj)]:
        names = [name for obj in modules_or_objects for name in members.names_in(use.frame, obj)]
        return use.sequence([((name,), False) for name in names])
    return use.sequence([(keys, certain) for keys, _, certain in containers.pairs(use.frame, use[0], use.site)])


def _values(use: Use) -> Values:
    use.is_view = True
    return use.sequence([(values, certain) for _, values, certain in containers.pairs(use.frame, use[0], use.site)])


def _items(use: Use) -> Values:
    use.is_view = True
    found = containers.pairs(use.frame, use[0], use.site)
    return use.sequence([(use.sequence([(k, True), (v, True)], _tag(k)), certain) for k, v, certain in found])


def _tag(keys: Values) -> object:
    return keys if len(keys) == 1 and isinstance(keys[0], str | int) else "other"


def _zip(use: Use) -> Values:
    columns = [containers.elements(use.frame, values, use.site) for values in use.in_order()]
    aligned = [column for column in columns if column and all(certain for _, certain in column)]
    pooled = [unique(atom for values, _ in column for atom in values) for column in columns]
    # Rows follow one column that is known in full, or else the last, whose elements stay apart.
    guide = min(aligned, key=len) if aligned else columns[-1] if columns else []
    rows = []
    for index, (_, certain) in enumerate(guide[:256]):
        row = [c[index][0] if c is guide or c in aligned else pool for c, pool in zip(columns, pooled, strict=True)]
        rows.append((use.sequence([(values, True) for values in row], index), certain))
    if len(guide) > len(rows):
        rows.append((use.sequence([(values, True) for values in pooled], "other"), False))
    return use.sequence(rows)


FUNCTIONS: dict[str, Callable[[Use], Values]] = {
    "list": _list,
    "each": _each,
    "copy": _copy,
    "some": _some,
    "map": _map,
    "filter": _filter,
    "visit": _visit,
    "sequence": _sequence,
    "chain": _chain,
    "inherit": _inherit,
    "lookup": _lookup,
    "append": _append,
    "remove": _remove,
    "extend": _extend,
    "store": _store,
    "update": _update,
    "mapping": _mapping,
    "record": _record,
    "shared": _shared,
    "keys": _keys,
    "values": _values,
    "items": _items,
    "zip": _zip,
}
