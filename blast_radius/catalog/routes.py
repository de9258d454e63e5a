"""Routes: the names of library values, matched against the rules one step at a time."""

import re
from enum import Enum
from fnmatch import fnmatchcase
from functools import cached_property

from blast_radius.catalog.schema import (
    KINDS,
    Default,
    EffectRow,
    EntryRow,
    FlowRow,
    RuleFile,
    TypeRow,
    as_list,
    expand_routes,
)

_STEP = re.compile(r"<\w+>|\(\)|[\w*@/$-]+")
_STATEFUL = re.compile(
    r"\b(shared|call|command|import|include|included|foreign|supply|fields|instance|modules_in)\(|self\."
)
# An import, but not of the helpers named `__like_this__` with which rules build values.
_IMPORTS = re.compile(r"\bimport\((?!'[^']*'\)\.__)(?:'([^']*)')?")
_LONGEST_ROUTE = 10


class Rows:
    """What the rules say of calling, or of reading, one route."""

    def __init__(self) -> None:
        self.effects: list[EffectRow] = []
        self.flows: list[FlowRow] = []
        self.entries: list[EntryRow] = []
        self.types: list[tuple[TypeRow, Node]] = []
        self.listed = False

    @cached_property
    def only_compute(self) -> bool:
        """Whether the result depends on nothing but the arguments, if those are plain values."""
        selectors = " ".join(f"{row.returns} {row.performs or ''}" for row in self.flows)
        return bool(self.flows) and not (self.effects or self.entries or self.types or _STATEFUL.search(selectors))


_NO_ROWS = Rows()


class Node:
    """A place in the trie of all routes that rules mention."""

    def __init__(self, vagueness: int = 0, repeats: bool = False) -> None:
        self.vagueness = vagueness
        self.repeats = repeats
        self.children: dict[str, Node] = {}
        self.wildcards: dict[str, Node] = {}
        self.on_call = self.on_read = _NO_ROWS
        self.inert = False
        self.stream = False
        self.package: RuleFile | None = None

    def child(self, step: str) -> "Node":
        table = self.wildcards if "*" in step else self.children
        if step not in table:
            cost = {"**": 100, "*": 10}.get(step, int("*" in step))
            table[step] = Node(self.vagueness + cost, step == "**")
        return table[step]

    def rows(self, call: bool) -> Rows:
        rows = self.on_call if call else self.on_read
        if rows is _NO_ROWS:
            rows = Rows()
            rows.listed = True
            setattr(self, "on_call" if call else "on_read", rows)
        return rows


def add_rules(root: Node, rules: RuleFile) -> None:
    types = {f"<{row.name}>": Node() for row in rules.types}

    def nodes(routes: str | list[str]) -> list[Node]:
        found = []
        for route in expand_routes(routes):
            first, *steps = _STEP.findall(route.removesuffix(".__call__"))
            node = types.get(first) or root.child(first)
            for step in steps:
                node = node.child(step)
            found.append(node)
        return found

    for node in [*nodes(rules.modules), *types.values()]:
        node.package = node.package or rules
    for node in nodes(rules.inert):
        node.inert = True
    for row in rules.types:
        target = types[f"<{row.name}>"]
        target.stream |= row.stream
        for route in expand_routes(row.from_):
            nodes(route.removesuffix("()"))[0].rows(route.endswith("()")).types.append((row, target))
    for call in (True, False):
        for effect in rules.effects:
            for node in nodes(effect.call if call else effect.read):
                node.rows(call).effects.append(effect)
        for flow in rules.flows:
            for node in nodes(flow.call if call else flow.read):
                node.rows(call).flows.append(flow)
    for entry in rules.entries:
        for node in nodes(entry.call):
            node.rows(True).entries.append(entry)


def _leads_elsewhere(row: FlowRow, package: RuleFile) -> bool:
    return any(module not in package.modules for module in _IMPORTS.findall(f"{row.returns} {row.performs}"))


class Stage(Enum):
    MODULE = "reached from an import by members alone"
    OBJECT = "built by a constructor, or of a named type"
    FETCHED = "returned by a call that had the package's default effect"

    __hash__ = object.__hash__  # That of `Enum` is written in Python.


class Route:
    """One library value. Equal routes are one object, so they compare by identity."""

    def __init__(
        self,
        name: str,
        nodes: tuple[Node, ...],
        package: RuleFile | None,
        stage: Stage = Stage.MODULE,
        parent: "Route | None" = None,
    ) -> None:
        self.name = name
        self.last = name.rpartition(".")[2]
        self.nodes = nodes
        self.parent = parent
        """What it is a member of."""
        self.stage = stage
        self.package = next((node.package for node in nodes if node.package), package)
        """None if no rule file describes it."""
        self.stream = any(node.stream for node in nodes)
        self.inert: bool = any(node.inert for node in nodes) or bool(parent and parent.inert)
        default = self.package.default if self.package else None
        self.default = default if isinstance(default, Default) and not self.inert else None
        winner = next((node for node in nodes if node.on_call.listed or node.inert), None)
        self.on_call = winner.on_call if winner else _NO_ROWS
        self.exact = bool(winner and not winner.vagueness)
        self.on_read = next((n.on_read for n in nodes if n.on_read.listed or n.inert or n is winner), _NO_ROWS)
        self.is_inert_call = bool(self.package) and not (self.on_call.listed or self.default or self.last == "*")
        self._next: dict[object, Route] = {}

    def member(self, name: str) -> "Route":
        return self._next.get(name) or self._next.setdefault(name, self._member(name))

    def _member(self, name: str) -> "Route":
        nodes = [node.children[name] for node in self.nodes if name in node.children]
        if not name.startswith("__"):
            for node in self.nodes:
                nodes += [child for pattern, child in node.wildcards.items() if fnmatchcase(name, pattern)]
                nodes += [node] * node.repeats
        nodes.sort(key=lambda node: node.vagueness)
        if self.is_idle:
            return self  # Deep in a package that does nothing, one member is as good as another.
        # Chains must end, or a loop over `x = x.parent` would make new routes for ever.
        endless = self.name.count(".") >= _LONGEST_ROUTE or (self.stage is Stage.FETCHED and not nodes)
        if self.parent and self.nodes == self.parent.nodes and not (self.default or self.on_call.effects):
            endless = True  # The name would never be shown, and to tell such chains apart multiplies the work.
        if endless and self.parent and all(node.repeats for node in nodes):
            return self.parent.member(name)
        return Route(f"{self.name}.{name}", tuple(dict.fromkeys(nodes)), self.package, self.stage, self)

    @cached_property
    def is_environment(self) -> bool:
        """Whether to go through this value is to read every variable."""
        return any(row.capability == "env.read" for row in self.member("__iter__").on_call.effects)

    @cached_property
    def can_act(self) -> bool:
        """Whether using this value, or anything reached from it, might have an effect."""
        if self.package is None or self.stage is Stage.FETCHED:
            return False
        if self.default or self.on_call.effects or (self.on_call.flows and self.stage is Stage.OBJECT):
            return True
        # One that only gives data, such as a regular expression, can be taken as unknown.
        members = [child for node in self.nodes for child in (*node.children.values(), *node.wildcards.values())]
        flows = [row for member in members for row in (*member.on_call.flows, *member.on_read.flows)]
        keeps_or_calls = any(row.performs or "call(" in (row.returns or "") for row in flows)
        return bool(self.package.effects and members and (self.capabilities or keeps_or_calls))

    @cached_property
    def capabilities(self) -> frozenset[str]:
        """Those that the rules give anything reached from here. `other` stands for tools, and for what is unknown."""
        if self.package is None or self.default:
            return frozenset({"other"})
        found: set[str] = set()
        reached, seen = list(self.nodes), set(self.nodes)
        for node in reached:
            for rows in (node.on_call, node.on_read):
                found.update(KINDS[name][0] for effect in rows.effects for name in as_list(effect.capability))
                if rows.entries or any(_leads_elsewhere(row, self.package) for row in rows.flows):
                    found.add("other")
            types = [target for rows in (node.on_call, node.on_read) for _, target in rows.types]
            fresh = {*node.children.values(), *node.wildcards.values(), *types} - seen
            seen |= fresh
            reached += fresh
        return frozenset(found)

    @cached_property
    def is_potent(self) -> bool:
        """Whether it can lead to a request, a program or a file."""
        return bool(self.default) or not self.capabilities.isdisjoint(("network", "subprocess", "filesystem"))

    @cached_property
    def is_idle(self) -> bool:
        """Whether nothing is lost by taking it as unknown data."""
        return bool(self.package) and not self.default and not self.nodes

    @cached_property
    def acts_when_called(self) -> bool:
        """By a row of its own. A wildcard cannot tell a method from a plain member."""
        is_callable_object = self.stage is Stage.OBJECT and self.parent is None
        return self.exact and bool(self.on_call.effects or (self.on_call.flows and is_callable_object))

    @cached_property
    def acts_if_handed_over(self) -> bool:
        return self.acts_when_called or self.is_environment

    @cached_property
    def is_handle(self) -> bool:
        """Whether it is an object, such as a path, that acts only through its own members."""
        is_object = self.can_act and self.stage is Stage.OBJECT and self.parent is None
        return is_object and not self.acts_if_handed_over and self.capabilities <= {"filesystem"}

    def member_names(self) -> list[str]:
        """The members that have rows of their own."""
        return sorted({name for node in self.nodes for name in node.children} - {"()"})

    def continues(self) -> bool:
        """Whether rules name something in this route's result."""
        return any("()" in node.children for node in self.nodes)

    def result(self, stage: Stage) -> "Route":
        if stage not in self._next:
            nodes = tuple(node.children["()"] for node in self.nodes if "()" in node.children)
            if nodes or self.stage is Stage.MODULE:
                self._next[stage] = Route(self.name + "()" * (stage is Stage.FETCHED), nodes, self.package, stage)
            else:
                self._next[stage] = self.root().fetched()
        return self._next[stage]

    def root(self) -> "Route":
        return self.parent.root() if self.parent else self

    def fetched(self) -> "Route":
        if self.stage is Stage.FETCHED and not self.nodes:
            return self
        route = Route(f"{self.name}…", (), self.package, Stage.FETCHED)
        return self._next.setdefault("…", route)
