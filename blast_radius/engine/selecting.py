"""Evaluates a rule's selectors and conditions against one call."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache

from msgspec.structs import replace

from blast_radius.catalog.routes import Stage
from blast_radius.catalog.schema import Condition, as_list
from blast_radius.catalog.selectors import Selector, parse_selector
from blast_radius.engine import containers, functions, members, properties, text
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    NONE,
    NOTHING,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Text,
    Unknown,
    Values,
    present,
)
from blast_radius.engine.widening import join, unique


class Invocation:
    """One call of, or read from, a library value."""

    __slots__ = ("api", "arguments", "content", "frame", "receivers", "site")

    def __init__(
        self, frame: Frame, api: Api, arguments: Arguments, site: Site, receivers: Values | None = None
    ) -> None:
        self.frame = frame
        self.api = api
        self.arguments = arguments
        self.site = site
        self.receivers = receivers
        """Set for the methods of plain data, whose receiver is no library value."""
        self.content: Values = ()
        """Set once the call is known to read a secret file."""

    def select(self, selector: str) -> Values:
        values = _compiled(selector)(self)
        return given(values) if ABSENT in values else values

    def keyword(self, name: str) -> Values:
        values = self.arguments.named(name)
        if not self.arguments.more_keywords or any(key == name for key, _ in self.arguments.keywords):
            return values
        return tuple([replace(atom, assumed=True) if type(atom) is Unknown else atom for atom in values])

    def receiver(self) -> Values:
        if self.receivers is not None:
            return self.receivers
        api = self.api
        return (Api(api.route.parent, api.memory, api.depth),) if api.route.parent else (api,)

    def _recall(self, api: Api, name: str) -> Values:
        assigned = self.frame.machine.named[api.route.package, name].read(self.frame)
        return join(api.recall(name) or (ABSENT,), assigned)

    def remembered(self, name: str) -> Values:
        return self._recall(self.api, name) if self.receivers is None else self.member(self.receivers, name)

    def member(self, owners: Values, name: str) -> Values:
        found: list[Atom] = []
        for atom in owners:
            if type(atom) is Api and name == "__name__":
                found.append(atom.route.last)
            elif type(atom) is Api and atom.route.stage is not Stage.MODULE and not atom.route.member(name).exact:
                found += self._recall(atom, name)
            elif type(atom) is Obj and atom.kind == "class" and not name.startswith("__"):
                found += members.own_or_inherited(self.frame, atom, name) or (ABSENT,)
            elif atom is not None and type(atom) not in (str, Text, Env, int, bool):
                found += members.get(self.frame, (atom,), name, self.site) or (ABSENT,)
            else:
                found.append(ABSENT)
        return unique(found)

    def item(self, owners: Values, key: Atom) -> Values:
        holders = tuple([atom for atom in owners if type(atom) is not str and type(atom) is not Text])
        if self.frame.machine.keys_are_members:
            return properties.get_item(self.frame, holders, (key,), self.site) or NOTHING
        return containers.get_item(self.frame, holders, (key,), self.site)

    def holds(self, conditions: Condition | list[Condition]) -> bool:
        return not conditions or all(self._holds(condition) for condition in as_list(conditions))

    def _holds(self, condition: Condition) -> bool:
        return any(self.meets(atom, condition) for atom in _compiled(condition.value)(self) or NONE)

    def meets(self, atom: Atom, condition: Condition) -> bool:
        options = condition.is_ if condition.is_ is not None else condition.is_not or []
        wanted = (condition.is_ is not None,) if condition.surely else (condition.is_ is not None, None)
        return any(outcome in wanted for outcome in self._compare(atom, options))

    def _compare(self, atom: Atom, options: list[str | int | bool]) -> list[bool | None]:
        """Whether the value is one of the options; None where that cannot be told."""
        if atom is None or atom is ABSENT:
            return ["<none>" in options or any(option is False for option in options)]
        if options == ["<none>"]:
            return [False]
        patterns = [option for option in options if isinstance(option, str)]
        if type(atom) is Api and atom.route.stage is Stage.MODULE:
            return [any(fnmatchcase(atom.route.name, pattern) for pattern in patterns)]
        if isinstance(atom, int | str) and any(option is bool(atom) for option in options):
            return [True]
        if isinstance(atom, int):
            return [atom in options]
        if (
            containers.is_record(atom)
            or type(atom) in (Func, Bound)
            or (type(atom) is Api and atom.route.stream and not atom.recall("text"))
        ):
            return [False]
        return [text.matches(each, patterns, len(patterns) < len(options)) for each in text.texts(self.frame, (atom,))]


Compiled = Callable[[Invocation], Values]
"""ABSENT among its result means that the selector may select nothing."""


def given(values: Values) -> Values:
    if values is NOTHING:
        return ()
    return tuple([atom for atom in values if atom is not ABSENT]) if ABSENT in values else values


@cache
def _compiled(selector: str) -> Compiled:
    return compile_selector(parse_selector(selector))


def compile_selector(selector: Selector) -> Compiled:
    name, index = selector.name, selector.position
    if selector.kind == "function":
        return functions.compile_call(selector)
    operands = [compile_selector(operand) for operand in selector.operands]
    match selector.kind:
        case "position":
            return lambda call: call.arguments.at(index)
        case "keyword":
            return lambda call: call.keyword(name)
        case "literal":
            return lambda call: (name,)
        case "self":
            return Invocation.receiver
        case "first":
            return lambda call: _first(call, operands, selector.operands[-1].kind in ("position", "keyword"))
        case "member" if selector.operands[0].kind == "self":
            return lambda call: call.remembered(name)
        case "member":
            return lambda call: call.member(given(operands[0](call)), name)
        case "rest":
            return lambda call: unique(
                Arguments(call.arguments.positional[index:], (), call.arguments.more).everything()
            )
        case "keywords":
            return lambda call: unique(
                Arguments((), call.arguments.keywords, (), call.arguments.more_keywords).everything()
            )
        case "elements":
            return lambda call: containers.values_of(call.frame, given(operands[0](call)), call.site)
        case "item":
            return lambda call: call.item(given(operands[0](call)), int(name) if name.isdigit() else name)
        case _:
            return operands[0]


def _first(call: Invocation, options: list[Compiled], ends_in_argument: bool) -> Values:
    found: Values = ()
    for option in options[:-1]:
        values = option(call)
        if values == NOTHING:
            continue
        passed = present(values)
        found = join(found, passed)
        # A variable with no default may be unset.
        if passed and len(passed) == len(values) and not all(type(atom) is Env for atom in passed):
            return found
        if ends_in_argument and None in values:  # With no default to fall back on, None is what was passed.
            found = join(found, NONE)
    return join(found, options[-1](call))
