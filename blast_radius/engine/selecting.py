"""Evaluates a rule's selectors and conditions against one call."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from blast_radius.catalog.routes import Stage
from blast_radius.catalog.schema import Condition, as_list
from blast_radius.catalog.selectors import Selector, parse_selector
from blast_radius.engine import containers, functions, members, text
from blast_radius.engine.heap import Frame, Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    NONE,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Text,
    Unknown,
    Values,
    join,
    present,
    unique,
)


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
        return self.evaluate(parse_selector(selector))

    def evaluate(self, selector: Selector) -> Values:
        values = self._evaluate(selector)
        return tuple([atom for atom in values if atom is not ABSENT]) if ABSENT in values else values

    def _evaluate(self, selector: Selector) -> Values:
        """ABSENT among the result means that the selector may select nothing."""
        arguments = self.arguments
        match selector.kind:
            case "position":
                return arguments.at(selector.index)
            case "keyword":
                return self._keyword(selector.name)
            case "literal":
                return (selector.name,)
            case "function":
                return functions.apply(self, selector)
            case "first":
                return self._first(selector.operands)
            case "self":
                return self._receiver()
            case "member":
                return self._member(selector.operands[0], selector.name)
            case "rest":
                return unique([atom for values in self.rest(selector.index) for atom in values])
            case "keywords":
                return unique([*(a for _, values in arguments.keywords for a in values), *arguments.more_keywords])
            case "elements":
                return containers.values_of(self.frame, self.evaluate(selector.operands[0]), self.site)
            case "item":
                key = int(selector.name) if selector.name.isdigit() else selector.name
                return self._item(self.evaluate(selector.operands[0]), key)
            case _:
                return self._evaluate(selector.operands[0])

    def _keyword(self, name: str) -> Values:
        values = self.arguments.named(name)
        if not self.arguments.more_keywords or any(key == name for key, _ in self.arguments.keywords):
            return values
        return tuple([replace(atom, assumed=True) if type(atom) is Unknown else atom for atom in values])

    def rest(self, index: int) -> list[Values]:
        return [*self.arguments.positional[index:], *[self.arguments.more] * bool(self.arguments.more)]

    def _first(self, options: tuple[Selector, ...]) -> Values:
        found: Values = ()
        for option in options[:-1]:
            values = self._evaluate(option)
            given = present(values)
            # A variable with no default may be unset.
            found = join(found, given)
            if given and len(given) == len(values) and not all(type(atom) is Env for atom in given):
                return found
            # `f(None)` passed something, although a later option can add to it.
            if None in values and options[-1].kind in ("position", "keyword"):
                found = join(found, NONE)
        last = self._evaluate(options[-1])
        return join(found, last)

    def _receiver(self) -> Values:
        if self.receivers is not None:
            return self.receivers
        api = self.api
        return (Api(api.route.parent, api.memory, api.depth),) if api.route.parent else (api,)

    def _recall(self, api: Api, name: str) -> Values:
        assigned = self.frame.machine.named[api.route.package, name].read(self.frame)
        return join(api.recall(name) or (ABSENT,), assigned)

    def _member(self, owner: Selector, name: str) -> Values:
        if owner.kind == "self" and self.receivers is None:
            return self._recall(self.api, name)
        found: list[Atom] = []
        for atom in self.evaluate(owner):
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

    def _item(self, owners: Values, key: Atom) -> Values:
        holders = tuple([atom for atom in owners if type(atom) is not str and type(atom) is not Text])
        return containers.get_item(self.frame, holders, (key,), self.site)

    def holds(self, conditions: Condition | list[Condition]) -> bool:
        return not conditions or all(self._holds(condition) for condition in as_list(conditions))

    def _holds(self, condition: Condition) -> bool:
        options = condition.is_ if condition.is_ is not None else condition.is_not or []
        for atom in self._evaluate(parse_selector(condition.value)) or NONE:
            for outcome in self._compare(atom, options):
                if outcome is (condition.is_ is not None) or (outcome is None and not condition.surely):
                    return True
        return False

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
        if containers.is_record(atom) or type(atom) in (Func, Bound) or (type(atom) is Api and atom.route.stream and not atom.recall("text")):
            return [False]
        return [text.matches(each, patterns, len(patterns) < len(options)) for each in text.texts(self.frame, (atom,))]
