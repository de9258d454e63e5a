"""The shape of a rule file, and the checks that its rows must pass."""

import re
from collections.abc import Iterator
from typing import Literal, TypeVar

import msgspec
import tomli
from msgspec import Struct, field

from blast_radius.catalog.selectors import parse_selector
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import ACTIONS

# The first role of each capability holds its target.
ROLES: dict[str, tuple[str, ...]] = {
    "network": ("url", "body"),
    "subprocess": ("argv", "args"),
    "filesystem": ("path",),
    "env": ("name",),
    "dynamic-code": ("name",),
}
KINDS = {f"{capability}.{action}": (capability, action) for capability in ACTIONS for action in ACTIONS[capability]}
_ROUTE = re.compile(r"(<\w+>|[\w@/$-]+)(\.[\w*$-]+|\(\))*")
_ID_PREFIXES = {"python": "py", "javascript": "js", "shell": "sh"}
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")

EntryRowKind = Literal["server", "tool", "resource", "prompt", "route", "dispatch", "list", "describe", "mount"]
EntryRole = Literal[
    "server", "handler", "name", "description", "annotations", "arguments", "child", "renames", "prefix"
]

T = TypeVar("T")


def as_list(value: T | list[T] | None) -> list[T]:
    """Most keys take one value or a list of them."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def expand_routes(routes: str | list[str]) -> Iterator[str]:
    """Spell out every `{a,b}`."""
    for route in [routes] if isinstance(routes, str) else routes:
        if group := _ALTERNATIVES.search(route):
            head, tail = route[: group.start()], route[group.end() :]
            yield from expand_routes([head + option.strip() + tail for option in group[1].split(",")])
        else:
            yield route


class Row(Struct, forbid_unknown_fields=True, kw_only=True, eq=False):
    pass


class Example(Row):
    code: str
    target: str | None = None


class Condition(Row):
    value: str
    is_: list[str | int | bool] | None = field(name="is", default=None)
    is_not: list[str | int | bool] | None = None
    surely: bool = False

    def __post_init__(self) -> None:
        parse_selector(self.value)
        if (self.is_ is None) == (self.is_not is None):
            raise ValueError("a condition needs either `is` or `is_not`")


class Default(Row, kw_only=True):
    capability: str | list[str]
    roles: dict[str, str] = {}
    when: Condition | list[Condition] = []
    optional: bool = False
    examples: list[Example]
    id: str = ""

    def __post_init__(self) -> None:
        allowed: set[str] = set()
        for capability in as_list(self.capability):
            if capability not in KINDS:
                raise ValueError(f"capability {capability!r} is not one of {', '.join(KINDS)}")
            allowed.update(ROLES[capability.partition(".")[0]])
        for role, selector in self.roles.items():
            if role not in allowed:
                raise ValueError(f"role {role!r} is not one of {', '.join(sorted(allowed))}")
            parse_selector(selector)
        if not self.examples:
            raise ValueError("an effect needs an example")


class EffectRow(Default, kw_only=True):
    id: str
    call: str | list[str] = []
    read: str | list[str] = []


class TypeRow(Row):
    name: str
    from_: str | list[str] = field(name="from")
    remember: dict[str, str] = {}
    when: Condition | list[Condition] = []
    stream: bool = False

    def __post_init__(self) -> None:
        for selector in self.remember.values():
            parse_selector(selector)


class FlowRow(Row):
    call: str | list[str] = []
    read: str | list[str] = []
    returns: str | None = None
    performs: str | None = None
    when: Condition | list[Condition] = []

    def __post_init__(self) -> None:
        for selector in as_list(self.returns) + as_list(self.performs):
            parse_selector(selector)


class EntryRow(Row):
    """Where an SDK is handed something that a client can call."""

    call: str | list[str]
    kind: EntryRowKind
    roles: dict[EntryRole, str]
    when: Condition | list[Condition] = []

    def __post_init__(self) -> None:
        for selector in self.roles.values():
            parse_selector(selector)


class RuleFile(Row):
    schema: Literal[1]
    language: Literal["python", "javascript", "shell"] = "python"
    package: str | list[str] = []
    modules: list[str] = []
    default: Literal["inert"] | Default | None = None
    inert: list[str] = []
    computed_members: Literal["dynamic-code"] | None = None
    near_misses: list[str] = []
    types: list[TypeRow] = field(name="type", default_factory=list)
    effects: list[EffectRow] = field(name="effect", default_factory=list)
    flows: list[FlowRow] = field(name="flow", default_factory=list)
    entries: list[EntryRow] = field(name="entry", default_factory=list)
    inert_packages: dict[str, list[str]] = {}

    def __post_init__(self) -> None:
        if not self.inert_packages and not (self.package and self.modules and self.default):
            raise ValueError("a rule file needs `package`, `modules` and `default`")
        if isinstance(self.default, Default):
            self.default.id = f"{_ID_PREFIXES[self.language]}.{self.modules[0]}.default"
        seen: set[str] = set()
        for effect in self.effects:
            if effect.id in seen:
                raise ValueError(f"the id {effect.id!r} is used twice")
            seen.add(effect.id)
        self._check_routes()

    def _check_routes(self) -> None:
        routes = self.inert + [route for row in self.types for route in as_list(row.from_)]
        routes += [route for entry in self.entries for route in as_list(entry.call)]
        rows: list[EffectRow | FlowRow] = [*self.effects, *self.flows]
        for row in rows:
            if not row.call and not row.read:
                raise ValueError("every effect and flow needs `call` or `read`")
            routes += as_list(row.call) + as_list(row.read)
        roots = {f"<{row.name}>" for row in self.types} | {name.partition(".")[0] for name in self.modules}
        for route in expand_routes(routes):
            if not (match := _ROUTE.fullmatch(route)):
                raise ValueError(f"{route!r} is not a route")
            if match[1] not in roots:
                raise ValueError(f"route {route!r} starts with neither a module nor a type of this file")


class Language(Row):
    """What the engine must know of a language beyond its IR."""

    schema: Literal[1]
    ambient_module: str
    data_methods_route: str
    after_init: list[str]
    converters: frozenset[str]
    text_methods: frozenset[str]
    kinds: dict[str, Literal["text", "number", "list", "mapping"]]
    keys_are_members: bool = False
    types_are_erased: bool = False
    function_methods: frozenset[str] = frozenset()
    passive_bases: frozenset[str] = frozenset()
    bundled_classes: dict[str, frozenset[str]] = {}


class Programs(Row):
    """Programs that run other programs."""

    schema: Literal[1]
    shells: frozenset[str]
    shell_flags: list[str]
    shell_keywords: frozenset[str]
    wrappers: frozenset[str]
    system_folders: frozenset[str]
    interpreters: dict[str, frozenset[str]]


def parse_rule_file(text: str, name: str) -> RuleFile:
    try:
        return msgspec.convert(tomli.loads(text), RuleFile)
    except (tomli.TOMLDecodeError, msgspec.ValidationError) as error:
        raise GateError(f"{name}: invalid rule file: {error}") from None
