"""Joins sets of alternatives, and widens those that grow too large or too late."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from blast_radius.catalog.routes import Route

if TYPE_CHECKING:
    from blast_radius.engine.heap import Func
from blast_radius.engine.values import (
    ANY_TOOLS_INPUT,
    DATA_TYPES,
    LOST,
    NONE,
    UNKNOWN,
    Api,
    Atom,
    Bound,
    Env,
    Escapable,
    Holder,
    Hole,
    Input,
    Origin,
    Text,
    Unknown,
    Values,
    all_scalars,
    blur,
    data_origins,
    is_lost,
    make_text,
    unknown,
)

MOST_ALTERNATIVES = 64
MOST_ALIKE_OBJECTS = 6
_KINDS_OF_DATA = 4
_MOST_CALLEES = 160
_MOST_OBJECTS_IN_HASTE = 6
_MOST_STATIC_RECORDS = 24
_DEEPEST_MEMORY = 4
_WIDENED = DATA_TYPES | {Api}


def make_api(route: Route, memory: dict[str, Values]) -> Api:
    depth = 0
    for key, values in memory.items():
        for atom in values:
            if type(atom) is Api and atom.depth >= depth:
                depth = atom.depth + 1
        if depth > _DEEPEST_MEMORY:
            memory[key] = unique([Api(atom.route) if type(atom) is Api else atom for atom in values])
            depth = _DEEPEST_MEMORY
    return Api(route, tuple(memory.items()), depth)


def unique(atoms: Iterable[Atom]) -> Values:
    values = tuple(atoms)
    if len(values) < 2:
        return values
    values = tuple(dict.fromkeys(values))
    return values if len(values) <= 2 * MOST_ALIKE_OBJECTS else narrow_down(values, MOST_ALTERNATIVES)[0]


def join(first: Values, second: Values) -> Values:
    if first is second or not second:
        return first
    if len(second) == 1 and second[0] in first:
        return first
    return unique(first + second) if first else second


def beyond(old: Values, fresh: Values) -> Values:
    """Without the numbers, None and unknowns that an unknown among the old values already stands for."""
    for known in old:
        if type(known) is Unknown and not (known.plain or known.assumed or known.rooted):
            fresh = tuple([atom for atom in fresh if not _stands_for(known, atom)])
    return tuple([atom for atom in fresh if type(atom) is not Api or _remembers_more(atom, old)])


def _remembers_more(api: Api, old: Values) -> bool:
    alike = [atom for atom in old if type(atom) is Api and atom.route is api.route]
    for key in {key for each in (api, *alike) for key, _ in each.memory}:
        known = tuple([atom for each in alike for atom in each.recall(key) or NONE])
        if beyond(known, tuple([atom for atom in api.recall(key) or NONE if atom not in known])):
            return True
    return not alike


def outline(old: Values, fresh: Values, is_closed: bool = False) -> Values:
    """What can act among the fresh values, and one unknown for all the rest."""
    kept: list[Atom] = []
    data: list[Atom] = [atom for atom in old if type(atom) is Unknown]
    below: list[Atom] = []
    origins: set[Origin] = set()
    known = len(data)
    kinds = {atom.classes for atom in old if isinstance(atom, Holder)}
    routes = {atom.route for atom in old if type(atom) is Api}
    for atom in fresh:
        if isinstance(atom, Holder) and atom.holds_only_handles():
            kept.append(atom.dissolved())
            data.append(unknown(atom.origins, lost=True))
        elif isinstance(atom, Holder) and atom.is_armed:
            kept.append(atom.arms())
        elif isinstance(atom, Holder) and (atom.is_plain_data() or (is_closed and atom.kind != "module")):
            atom.escape()
            origins |= atom.origins
            data += LOST
        elif isinstance(atom, Holder) and atom.kind == "instance" and atom.classes in kinds:
            kept.append(atom.merged())
        elif type(atom) is Api and atom.route.can_act:
            vague = {key: outline((), values) for key, values in atom.memory}
            kept.append(make_api(atom.route, vague) if atom.route in routes else atom)
        elif type(atom) is Text and _is_chosen_below_its_start(atom):
            below.append(atom)
        elif type(atom) in _WIDENED:
            data.append(atom)
        else:
            kept.append(atom)
    if below:
        kept += widen((*below, *filter(_is_chosen_below_its_start, old)), 3)
    if len(data) > known and is_closed:
        kept.append(unknown([ANY_TOOLS_INPUT] if Input in map(type, origins | data_origins(data)) else [], lost=True))
    elif len(data) > known:
        kept.append(unknown(origins | data_origins(data), lost=any(map(is_lost, data))))
    return tuple(dict.fromkeys(kept))


def _stands_for(known: Unknown, atom: Atom) -> bool:
    if type(atom) is Unknown:
        return atom.lost <= known.lost and atom.origins <= known.origins
    if type(atom) is Text and type(atom.parts[0]) is Unknown and atom.parts[-1] == "/*":
        return data_origins((atom,)) <= known.origins
    return atom is None or isinstance(atom, int) or (type(atom) is str and ("\n" in atom or not atom))


def narrow_down(values: Values, limit: int, level: int = 0, haste: int = 0) -> tuple[Values, int]:
    """Widen by as few levels as bring the data within the limit. Nothing that can be called is dropped."""
    values = values if all_scalars(values) else _thinned(values, haste)
    limit = max(limit >> haste, 4)
    if level:
        values = widen(values, level)
    while len(values) > limit and level < 3 and sum([type(atom) in _WIDENED for atom in values]) > limit:
        level += 1
        values = widen(values, level)
    return values, level


def _thinned(values: Values, haste: int) -> Values:
    """Beyond the first few of their kind, objects give way to something that stands for them all."""
    most = MOST_ALIKE_OBJECTS >> min(haste, 2)
    counts: dict[object, int] = {}
    kept: list[Atom] = []
    lost: list[Holder] = []
    apis: dict[Route, list[Api]] = {}
    records = objects = idle = 0
    for atom in values:
        if isinstance(atom, Holder) and atom.kind != "module" and atom.kind != "class":
            objects += 1
            if haste and objects > most and atom.holds_only_handles():
                kept.append(atom.dissolved())
                lost.append(atom)
                continue
            is_data = atom.is_plain_data()
            records += is_data
            # A syntax tree, say, has too many classes for a limit on each to be any limit.
            is_excess = is_data and records > most * _KINDS_OF_DATA and (haste or not atom.is_static)
            if is_excess or (haste > 2 and objects > _MOST_OBJECTS_IN_HASTE):
                kept += [atom.arms()] if atom.is_armed else []
                atom.escape()
                lost.append(atom)
                continue
            if not atom.is_static or (objects > _MOST_STATIC_RECORDS and not atom.classes):
                kind = atom.classes or (atom.kind, atom.holds_code)
                counts[kind] = count = counts.get(kind, 0) + 1
                if count > most:
                    kept.append(atom.merged()) if atom.holds_code or atom.handles or atom.classes else lost.append(atom)
                    continue
        elif type(atom) is Api and not atom.memory and atom.route.is_idle and (idle := idle + 1) > most:
            kept += UNKNOWN
            continue
        elif type(atom) is Api and atom.memory and haste:
            apis.setdefault(atom.route, []).append(atom)
            continue
        kept.append(atom)
    kept += [merge_apis(group, haste=haste) for group in apis.values()]
    if lost:
        kept.append(unknown([origin for holder in lost for origin in holder.origins], lost=True))
    values = tuple(dict.fromkeys(kept))
    most = _MOST_CALLEES >> haste
    return values if len(values) <= most else _shed(values, most)


def _shed(values: Values, most: int) -> Values:
    """The last resort. What is let go of here is evaluated later with unknown arguments."""
    kept = list(values[:most])
    for atom in values[most:]:
        owner = atom.function if type(atom) is Bound else atom
        if not (isinstance(owner, Escapable) and owner.can_be_shed() and owner.escape()):
            kept.append(atom)
    return tuple(dict.fromkeys([*kept, *LOST])) if len(kept) < len(values) else values


_HEAD = re.compile(r"[^/]*//[^/]*/|[^/]*/")


def widen(values: Values, level: int) -> Values:
    """Level 1 merges text with holes by its start; 2 keeps only a host or top folder; 3 keeps nothing."""
    kept: list[Atom] = []
    heads: dict[tuple[str | Hole, ...], list[Atom]] = {}
    apis: dict[Route, list[Api]] = {}
    methods: dict[Func, list[Atom]] = {}
    for atom in values:
        if type(atom) is Api:
            apis.setdefault(atom.route, []).append(atom)
        elif type(atom) is Bound:
            methods.setdefault(atom.function, []).extend(atom.receivers)
        elif type(atom) not in DATA_TYPES or (level == 1 and (type(atom) is str or type(atom) is Env)):
            kept.append(atom)
        else:
            head, rest = _split_head(atom, level)
            heads.setdefault(head, []).extend(rest)
    kept += [make_text((*head, blur(rest))) for head, rest in heads.items()]
    kept += [Bound(function, tuple(dict.fromkeys(receivers))) for function, receivers in methods.items()]
    kept += [merge_apis(group, level) for group in apis.values()]
    return tuple(dict.fromkeys(kept))


def _split_head(atom: Atom, level: int) -> tuple[tuple[str | Hole, ...], Values]:
    parts: Values = atom.parts if type(atom) is Text else (atom,)
    first = parts[0]
    if level < 3 and type(first) is Env and len(parts) > 1 and str(parts[1]).startswith("/"):
        return (first, "/"), parts[1:]
    if level < 3 and type(first) is str and (head := _HEAD.match(first)):
        return (head[0],), parts
    if _is_chosen_below_its_start(atom):
        return (Unknown(), "/"), parts
    return ((first[:40],), parts) if level == 1 and type(first) is str else ((), parts)


def _is_chosen_below_its_start(atom: Atom) -> bool:
    """Whether a tool's argument is in it, but only past a host or top folder. To blur it all would make that chosen."""
    is_past = False
    for part in atom.parts if type(atom) is Text else ():
        if type(part) is str:
            is_past = is_past or "/" in part.replace("//", "")
        elif type(part) is Input or (type(part) is Unknown and Input in map(type, part.origins)):
            return is_past
    return False


def merge_apis(group: list[Api], level: int = 0, haste: int = 0) -> Api:
    """One value for several of one route."""
    if len(group) == 1:
        return group[0]
    keys = dict.fromkeys(key for api in group for key, _ in api.memory)
    # One that remembers nothing under a key must still fall back on the rule's default.
    pooled = {key: tuple(dict.fromkeys(a for api in group for a in api.recall(key) or NONE)) for key in keys}
    return make_api(
        group[0].route, {key: narrow_down(v, MOST_ALTERNATIVES, level, haste)[0] for key, v in pooled.items()}
    )
