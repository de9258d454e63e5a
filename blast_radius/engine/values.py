"""Abstract values. An expression evaluates to a small tuple of alternatives; the empty one means "not yet"."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import TYPE_CHECKING, TypeAlias, Union

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.catalog.routes import Route
from blast_radius.model.sensitivity import is_secret_name

if TYPE_CHECKING:
    from blast_radius.engine.heap import Func, Obj

_MOST_PARTS = 16
_LONGEST_TEXT = 4000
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
    rooted: bool = False
    """An absolute path, and so no URL."""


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

    def can_be_shed(self) -> bool:
        """Whether a call with unknown arguments can stand in for those that go unseen."""
        return True

    def is_potent(self) -> bool:
        """Whether calling it is known to lead to effects."""
        return False


class Holder(Escapable):
    """What widening needs to know of an object on the heap."""

    __slots__ = ("classes", "handles", "holds_code", "is_armed", "is_static", "kind", "origins")
    kind: str
    classes: object
    holds_code: bool
    handles: frozenset[Api]
    is_armed: bool
    """A list or mapping that was written out with a library value in it that has effects. No cap loses that."""
    is_static: bool
    origins: frozenset[Origin]

    def is_plain_data(self) -> bool:
        raise NotImplementedError

    def merged(self) -> "Obj":
        raise NotImplementedError

    def holds_only_handles(self) -> bool:
        """Whether it is a list or mapping of data and handles."""
        return bool(self.handles) and not self.holds_code and self.classes is None

    def dissolved(self) -> "Obj":
        raise NotImplementedError

    def arms(self) -> "Obj":
        raise NotImplementedError


class Missing(Enum):
    ABSENT = "an argument or key that may not be there"

    __hash__ = object.__hash__  # That of `Enum` is written in Python, and values are hashed all the time.


ABSENT = Missing.ABSENT
Atom: TypeAlias = Union[str, int, Text, Input, Env, Unknown, Api, Bound, Super, Missing, "Obj", "Func", None]
Values: TypeAlias = tuple[Atom, ...]

UNKNOWN: Values = (Unknown(),)
LOST: Values = (Unknown(lost=True),)
PLAIN: Values = (Unknown(plain=True),)
NONE: Values = (None,)
NOTHING: Values = (ABSENT,)
TRUE: Values = (True,)
FALSE: Values = (False,)
MAYBE: Values = (True, False)
OTHER_NAME = "\x00other name\x00"
"""Given to a dispatcher as the tool's name. It equals nothing, so it meets every name that is tested for."""
# A private-use block. A hole is written as one such character, so that plain string code can handle text.
FIRST_MARK = 0xF0000
MARK = "\U000f0000-\U000fffff"
DATA_TYPES = frozenset({str, int, Text, Input, Env, Unknown})
_WITH_ORIGINS = frozenset({Input, Env, Text, Api})
_SCALARS = DATA_TYPES | {bool, type(None)}


def unknown(origins: Iterable[Origin], plain: bool = False, lost: bool = False, rooted: bool = False) -> Unknown:
    found = frozenset(origins)
    # State that every tool writes would otherwise make the work grow with the square of their number.
    if len(found) > _MOST_TOOLS_IN_ORIGINS or ANY_TOOLS_INPUT in found:
        tools = {origin.tool for origin in found if type(origin) is Input}
        if len(tools) > _MOST_TOOLS_IN_ORIGINS or -1 in tools:
            found = frozenset([ANY_TOOLS_INPUT, *(origin for origin in found if type(origin) is not Input)])
    return Unknown(found, plain, False, lost, rooted)


def is_secret(variable: Env) -> bool:
    """Only secrets are followed into what is derived from them: each origin multiplies the work."""
    return variable.name == "*" or is_secret_name(variable.name)


def data_origins(atoms: Iterable[Atom]) -> set[Origin]:
    found: set[Origin] = set()
    for atom in atoms:
        if type(atom) is Unknown:
            if atom.origins:
                found |= atom.origins
        elif type(atom) not in _WITH_ORIGINS:
            continue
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
    plain, lost, rooted = True, False, bool(atoms)
    for atom in atoms:
        if type(atom) is Unknown:
            plain, lost, rooted = plain and atom.plain, lost or atom.lost, rooted and atom.rooted
        else:
            plain, rooted = plain and type(atom) is int, rooted and is_rooted(atom)
    return unknown(data_origins(atoms), plain, lost, rooted)


def is_rooted(atom: Atom) -> bool:
    start = atom.parts[0] if type(atom) is Text else atom
    return start.rooted if type(start) is Unknown else type(start) is str and start.startswith(("/", "~", "${"))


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


def is_armed(atom: Atom) -> bool:
    """Whether it is a library value that can act, or a record that holds one."""
    return atom.route.can_act if type(atom) is Api else isinstance(atom, Holder) and atom.is_armed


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
            merged[-1] = replace(blur((last, part)), rooted=True) if is_rooted(last) else blur((last, part))
        elif last == "/" and type(part) is Unknown and len(merged) > 1 and _covers(merged, part):
            merged.pop()
        else:
            merged.append(part)
    if len(merged) > _MOST_PARTS:
        merged[_MOST_PARTS - 1 :] = [blur(merged[_MOST_PARTS - 1 :])]
    if len(merged) > 1:
        return Text(tuple(merged))
    return merged[0] if merged else ""


def _covers(folder: list[str | Hole], name: Unknown) -> bool:
    """Whether a name after this folder and its slash says nothing more."""
    last = folder[-2]
    if type(last) is not Unknown or not name.origins <= last.origins:
        return False
    if last.plain:  # As for `*/*/*`.
        return name.plain and len(folder) > 3 and folder[-3] == "/" and type(folder[-4]) in (Unknown, Input)
    return not (name.plain and last.origins and not name.origins)  # A made-up name in a chosen folder is not chosen.


class Arguments(Value, frozen=True):
    positional: tuple[Values, ...] = ()
    keywords: tuple[tuple[str, Values], ...] = ()
    more: Values = ()
    """What any further positional argument can be."""
    more_keywords: Values = ()

    def at(self, index: int) -> Values:
        if index < len(self.positional):
            return self.positional[index]
        return (*self.more, ABSENT) if self.more else NOTHING

    def named(self, name: str) -> Values:
        for key, values in self.keywords:
            if key == name:
                return values
        return (*[part_of(atom, name) for atom in self.more_keywords], ABSENT) if self.more_keywords else NOTHING

    def after(self, receivers: Values) -> "Arguments":
        return Arguments((receivers, *self.positional), self.keywords, self.more, self.more_keywords)

    def each(self, change: Callable[[Values, int | str], Values]) -> "Arguments":
        """With every argument changed, given its position or keyword."""
        positional = tuple([change(values, index) for index, values in enumerate(self.positional)])
        keywords = tuple([(name, change(values, name)) for name, values in self.keywords])
        return Arguments(positional, keywords, change(self.more, "*"), change(self.more_keywords, "**"))

    def everything(self) -> list[Atom]:
        atoms: list[Atom] = []
        for values in self.positional:
            atoms += values
        for _, values in self.keywords:
            atoms += values
        atoms += self.more + self.more_keywords
        return atoms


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
