"""Abstract values. An expression evaluates to a small tuple of alternatives; the empty one means "not yet"."""

import re
from collections.abc import Callable, Iterable
from enum import Enum
from typing import TYPE_CHECKING, TypeAlias, Union

from msgspec import Struct

from blast_radius.catalog.routes import Route
from blast_radius.model.sensitivity import is_secret_name

if TYPE_CHECKING:
    from blast_radius.engine.heap import Func, Obj

MOST_ALTERNATIVES = 64
MOST_ALIKE_OBJECTS = 6
_KINDS_OF_DATA = 4
_MOST_CALLEES = 160
_MOST_OBJECTS_IN_HASTE = 6
_MOST_STATIC_RECORDS = 24
_MOST_PARTS = 16
_LONGEST_TEXT = 4000
_DEEPEST_MEMORY = 4
_MOST_TOOLS_IN_ORIGINS = 4


class Value(Struct, frozen=True, cache_hash=True):
    pass


class Input(Value, frozen=True):
    """A tool's argument, or any part of it. With no name, the mapping of all its arguments."""

    tool: int
    name: str


class Env(Value, frozen=True):
    name: str


class FileContent(Value, frozen=True):
    """Only ever an origin: what was read from a credential file."""

    pattern: str


Origin = Input | Env | FileContent
ANY_TOOLS_INPUT = Input(-1, "")
RELAYED = -2
"""As an input's tool: whichever arguments were passed to one parameter of an activation that tools share."""


class Unknown(Value, frozen=True):
    origins: frozenset[Origin] = frozenset()
    plain: bool = False
    """Cannot hold a path separator or shell syntax."""
    assumed: bool = False
    """A keyword argument that nothing shows to be passed: unknown `**options` might hold it."""
    lost: bool = False
    """May be one of the project's own objects, as opposed to data or something of a library's."""


Hole = Input | Env | Unknown


class Text(Value, frozen=True):
    """Text with holes. Text with none is a `str`."""

    parts: tuple[str | Hole, ...]


class Api(Value, frozen=True):
    """A library value, with what the rules told it to remember."""

    route: Route
    memory: tuple[tuple[str, "Values"], ...] = ()
    depth: int = 0

    def recall(self, name: str) -> "Values":
        for key, values in self.memory:
            if key == name:
                return values
        return ()


class Bound(Value, frozen=True):
    function: "Func"
    receivers: "Values"


class Super(Value, frozen=True):
    after: "Obj"
    receivers: "Values"


class Escapable:
    __slots__ = ()

    def escape(self) -> bool:
        """Note that calls to this may go unseen. False if it cannot be let go of."""
        raise NotImplementedError


class Holder(Escapable):
    """What widening needs to know of an object on the heap."""

    __slots__ = ("classes", "holds_code", "is_static", "kind", "origins")
    kind: str
    classes: object
    holds_code: bool
    is_static: bool
    origins: frozenset[Origin]

    def is_plain_data(self) -> bool:
        raise NotImplementedError

    def merged(self) -> "Obj":
        raise NotImplementedError


class Missing(Enum):
    ABSENT = "an argument or key that may not be there"


ABSENT = Missing.ABSENT
Atom: TypeAlias = Union[str, int, Text, Input, Env, Unknown, Api, Bound, Super, Missing, "Obj", "Func", None]
Values: TypeAlias = tuple[Atom, ...]

UNKNOWN: Values = (Unknown(),)
LOST: Values = (Unknown(lost=True),)
PLAIN: Values = (Unknown(plain=True),)
NONE: Values = (None,)
TRUE: Values = (True,)
FALSE: Values = (False,)
MAYBE: Values = (True, False)
OTHER_NAME = "\x00other name\x00"
"""Given to a dispatcher as the tool's name. It equals nothing, so it meets every name that is tested for."""
# A private-use block. A hole is written as one such character, so that plain string code can handle text.
FIRST_MARK = 0xF0000
MARK = "\U000f0000-\U000fffff"
DATA_TYPES = frozenset({str, int, Text, Input, Env, Unknown})
_SCALARS = DATA_TYPES | {bool, type(None)}
_WIDENED = DATA_TYPES | {Api}


def unknown(origins: Iterable[Origin], plain: bool = False, lost: bool = False) -> Unknown:
    found = frozenset(origins)
    # State that every tool writes would otherwise make the work grow with the square of their number.
    if len(found) > _MOST_TOOLS_IN_ORIGINS or ANY_TOOLS_INPUT in found:
        tools = {origin.tool for origin in found if type(origin) is Input}
        if len(tools) > _MOST_TOOLS_IN_ORIGINS or -1 in tools:
            found = frozenset([ANY_TOOLS_INPUT, *(origin for origin in found if type(origin) is not Input)])
    return Unknown(found, plain, False, lost)


def is_secret(variable: Env) -> bool:
    """Only secrets are followed into what is derived from them: each origin multiplies the work."""
    return variable.name == "*" or is_secret_name(variable.name)


def data_origins(atoms: Iterable[Atom]) -> set[Origin]:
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
        elif type(atom) is Api:
            if atom.route.is_environment:
                found.add(Env("*"))
            for key, values in atom.memory:
                # Its content counts and its settings do not. A stream's text is only the name of its file.
                if key == "content" or (key == "text" and not atom.route.stream):
                    found |= data_origins(values)
    return found


def blur(atoms: Iterable[Atom]) -> Unknown:
    """One unknown that stands for all of these."""
    atoms = tuple(atoms)
    plain = all(type(atom) is int or (type(atom) is Unknown and atom.plain) for atom in atoms)
    return unknown(data_origins(atoms), plain, any(map(is_lost, atoms)))


def is_stand_in(atom: Atom) -> bool:
    """Paths are kept as they are written in a report (`~`, `.`), so no test on one can be decided."""
    return type(atom) is str and atom.startswith(("~", "$", ".", "/", "\\"))


def all_scalars(atoms: Iterable[Atom]) -> bool:
    """Whether nothing among these is on the heap or can act, so that what is computed from them never changes."""
    return _SCALARS.issuperset(map(type, atoms))


def is_bulk(values: Values) -> bool:
    """Whether these are all data, with nothing in them to call."""
    for atom in values:
        if type(atom) not in _SCALARS and not (isinstance(atom, Holder) and atom.is_plain_data()):
            return False
    return True


def is_lost(atom: Atom) -> bool:
    return type(atom) is Unknown and atom.lost


def make_text(parts: Iterable[str | Hole]) -> str | Hole | Text:
    merged: list[str | Hole] = []
    for part in parts:
        last = merged[-1] if merged else None
        if type(part) is str:
            if type(last) is str:
                part = last + part
                merged.pop()
            if part.endswith("*/*/*"):  # A walk down a tree would otherwise grow for ever.
                part = part[:-2]
            if len(part) > _LONGEST_TEXT:
                merged += [part[: _LONGEST_TEXT // 2], Unknown()]
            elif part:
                merged.append(part)
        elif type(part) is not Env and (type(last) is Unknown or type(last) is Input):
            merged[-1] = blur((last, part))
        elif last == "/" and type(part) is Unknown and len(merged) > 1 and _covers(merged[-2], part):
            merged.pop()
        else:
            merged.append(part)
    if len(merged) > _MOST_PARTS:
        merged[_MOST_PARTS - 1 :] = [blur(merged[_MOST_PARTS - 1 :])]
    if len(merged) > 1:
        return Text(tuple(merged))
    return merged[0] if merged else ""


def _covers(first: str | Hole, second: Unknown) -> bool:
    """Whether `first/second` says no more than `first` does."""
    return type(first) is Unknown and not first.plain and second.origins <= first.origins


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
        if type(known) is Unknown and not known.plain and not known.assumed:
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
    origins: set[Origin] = set()
    known = len(data)
    kinds = {atom.classes for atom in old if isinstance(atom, Holder)}
    for atom in fresh:
        if isinstance(atom, Holder) and (atom.is_plain_data() or (is_closed and atom.kind != "module")):
            atom.escape()
            origins |= atom.origins
            data += LOST
        elif isinstance(atom, Holder) and atom.kind == "instance" and atom.classes in kinds:
            kept.append(atom.merged())
        elif type(atom) is Api and atom.route.can_act:
            is_known = any(type(other) is Api and other.route is atom.route for other in old)
            vague = {key: outline((), values) for key, values in atom.memory}
            kept.append(make_api(atom.route, vague) if is_known else atom)
        elif type(atom) in _WIDENED:
            data.append(atom)
        else:
            kept.append(atom)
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
    values = _thinned(values, haste)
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
            is_data = atom.is_plain_data()
            records += is_data
            # A syntax tree, say, has too many classes for a limit on each to be any limit.
            is_excess = is_data and records > most * _KINDS_OF_DATA and (haste or not atom.is_static)
            if is_excess or (haste > 2 and objects > _MOST_OBJECTS_IN_HASTE):
                atom.escape()
                lost.append(atom)
                continue
            if not atom.is_static or (objects > _MOST_STATIC_RECORDS and not atom.classes):
                kind = atom.classes or (atom.kind, atom.holds_code)
                counts[kind] = count = counts.get(kind, 0) + 1
                if count > most:
                    kept.append(atom.merged()) if atom.holds_code or atom.classes else lost.append(atom)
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
    """The last resort. What is let go of here is evaluated later with unknown arguments, so no effect is lost."""
    kept = list(values[:most])
    for atom in values[most:]:
        owner = atom.function if type(atom) is Bound else atom
        if not (isinstance(owner, Escapable) and owner.escape()):
            kept.append(atom)
    return tuple(dict.fromkeys([*kept, *LOST]))


_HEAD = re.compile(r"[^/]*//[^/]*/|[^/]*/")


def widen(values: Values, level: int) -> Values:
    """Level 1 merges text with holes by its start; 2 keeps only a host or top folder; 3 keeps nothing."""
    kept: list[Atom] = []
    heads: dict[tuple[str | Env, ...], list[Atom]] = {}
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


def _split_head(atom: Atom, level: int) -> tuple[tuple[str | Env, ...], Values]:
    parts: Values = atom.parts if type(atom) is Text else (atom,)
    first = parts[0]
    if level < 3 and type(first) is Env and len(parts) > 1 and str(parts[1]).startswith("/"):
        return (first, "/"), parts[1:]
    if level < 3 and type(first) is str and (head := _HEAD.match(first)):
        return (head[0],), parts
    return ((first[:40],), parts) if level == 1 and type(first) is str else ((), parts)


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


class Arguments(Value, frozen=True):
    positional: tuple[Values, ...] = ()
    keywords: tuple[tuple[str, Values], ...] = ()
    more: Values = ()
    """What any further positional argument can be."""
    more_keywords: Values = ()

    def at(self, index: int) -> Values:
        if index < len(self.positional):
            return self.positional[index]
        return (*self.more, ABSENT)

    def named(self, name: str) -> Values:
        for key, values in self.keywords:
            if key == name:
                return values
        return (*[part_of(atom, name) for atom in self.more_keywords], ABSENT)

    def after(self, receivers: Values) -> "Arguments":
        return Arguments((receivers, *self.positional), self.keywords, self.more, self.more_keywords)

    def each(self, change: Callable[[Values, int | str], Values]) -> "Arguments":
        """With every argument changed, given its position or keyword."""
        positional = tuple([change(values, index) for index, values in enumerate(self.positional)])
        keywords = tuple([(name, change(values, name)) for name, values in self.keywords])
        return Arguments(positional, keywords, change(self.more, "*"), change(self.more_keywords, "**"))

    def everything(self) -> list[Atom]:
        atoms = [atom for values in self.positional for atom in values]
        atoms += [atom for _, values in self.keywords for atom in values]
        return [*atoms, *self.more, *self.more_keywords]


NO_ARGUMENTS = Arguments()
UNKNOWN_ARGUMENTS = Arguments(more=LOST, more_keywords=LOST)


def part_of(atom: Atom, name: Atom) -> Atom:
    """A tool's mapping of arguments gives the argument of that name; anything else is its own part."""
    if type(atom) is Input and not atom.name and type(name) is str:
        return Input(atom.tool, name)
    return atom


def present(values: Values) -> Values:
    """Without the alternatives that mean "not given"."""
    if None in values or ABSENT in values:
        return tuple([atom for atom in values if atom is not None and atom is not ABSENT])
    return values
