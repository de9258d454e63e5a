"""Parses each rule file only when the scanned code imports its package."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import msgspec
import tomli

from blast_radius.catalog.files import shipped_rules
from blast_radius.catalog.routes import Node, Route, Stage, add_rules
from blast_radius.catalog.schema import (
    Default,
    Language,
    Programs,
    RuleFile,
    TypeRow,
    as_list,
    parse_rule_file,
)

_SEPARATORS = re.compile(r"[-_.]+")
_Source = RuleFile | str
"""Rules, or the name of a shipped file that has not been parsed."""


class Catalogs:
    """The rules for each language. The user's are checked at once, whether or not they are needed."""

    def __init__(self, user_rules: Sequence[tuple[str, str]] = ()) -> None:
        self._user_rules = [parse_rule_file(text, name) for name, text in user_rules]
        self._loaded: dict[str, Catalog] = {}

    def of(self, language: str) -> "Catalog":
        if language not in self._loaded:
            self._loaded[language] = Catalog(language, [r for r in self._user_rules if r.language == language])
        return self._loaded[language]


class Catalog:
    def __init__(self, name: str, user_rules: Sequence[RuleFile] = ()) -> None:
        self.name = name
        self.language = msgspec.convert(tomli.loads(shipped_rules("languages")[f"{name}.toml"]), Language)
        self.programs = msgspec.convert(tomli.loads(shipped_rules("")["programs.toml"]), Programs)
        self._root = Node()
        self._routes: dict[str, Route] = {}
        self._types: dict[tuple[Node, tuple[Node, ...]], Route] = {}
        self._compiled: set[RuleFile] = set()
        self._by_module: dict[str, list[_Source]] = defaultdict(list)
        self._by_package: dict[str, list[_Source]] = defaultdict(list)
        self._settings: dict[RuleFile, frozenset[str]] = {}
        self._standard: set[str] = set()
        for file, header in _headers(name).items():
            if "modules" in header:
                self._index(file, as_list(header["package"]), header["modules"])
            else:
                self._add(self._parse(file))
        for rules in user_rules:
            self._add(rules)

    def _index(self, source: _Source, packages: Iterable[str], modules: Iterable[str]) -> None:
        tops = dict.fromkeys(module.partition(".")[0] for module in modules)
        for top in tops:
            self._by_module[top].append(source)
        for package in packages:
            self._by_package[_canonical(package)].append(source)
            if package == "stdlib":
                self._standard.update(tops)

    def _add(self, rules: RuleFile) -> None:
        self._index(rules, as_list(rules.package), rules.modules)
        for package, modules in rules.inert_packages.items():
            self._index(RuleFile(schema=1, package=package, modules=modules, default="inert"), [package], modules)

    def _parse(self, source: _Source) -> RuleFile:
        return source if isinstance(source, RuleFile) else _shipped_file(self.name, source)

    def knows(self, top_level_module: str) -> bool:
        return top_level_module in self._by_module

    def package_name(self, dotted: str) -> str:
        """The import name of the package that holds something with no rules: `acme`, or `google.cloud.acme`."""
        steps = dotted.replace("(", ".").replace("…", ".").split(".")
        for count in range(1, len(steps)):
            if not self.route(".".join(steps[:count])).nodes:
                return ".".join(steps[:count])
        return ".".join(steps)

    def is_standard(self, top_level_module: str) -> bool:
        return top_level_module in self._standard

    def route(self, dotted: str) -> Route:
        """The route of a module, or of something in it."""
        if dotted not in self._routes:
            parent, _, last = dotted.rpartition(".")
            if parent and not dotted.startswith("."):
                self._routes[dotted] = self.route(parent).member(last)
            else:
                for rules in map(self._parse, self._by_module.get(dotted, ())):
                    if rules not in self._compiled:
                        self._compiled.add(rules)
                        add_rules(self._root, rules)
                node = self._root.children.get(dotted)
                self._routes[dotted] = Route(dotted, (node,) if node else (), None)
        return self._routes[dotted]

    def typed(self, row: TypeRow, node: Node, also: tuple[Node, ...]) -> Route:
        """The route of a type. `also` holds rows that name the same value by the way it was reached."""
        key = (node, tuple(other for other in also if other.children or other.wildcards))
        if key not in self._types:
            module = node.package.modules[0] if node.package else ""
            self._types[key] = Route(f"{module}.{row.name}", (node, *key[1]), None, Stage.OBJECT)
        return self._types[key]

    def settings_of(self, rules: RuleFile) -> frozenset[str]:
        """The names that a package's effects select as `self.NAME`."""
        if rules not in self._settings:
            rows = [row for row in (rules.default, *rules.effects) if isinstance(row, Default)]
            selectors = " ".join(selector for row in rows for selector in row.roles.values())
            self._settings[rules] = frozenset(re.findall(r"\.(\w+)", selectors)) - {"text"}
        return self._settings[rules]

    def capabilities_of(self, distribution: str) -> set[str] | None:
        """What the rules say that a package can do, or None if there are none for it."""
        sources = self._by_package.get(_canonical(distribution))
        if not sources:
            return None
        rows = [row for rules in map(self._parse, sources) for row in (rules.default, *rules.effects)]
        named = [as_list(row.capability) for row in rows if isinstance(row, Default)]
        return {capability.partition(".")[0] for group in named for capability in group}


@cache
def _headers(language: str) -> dict[str, dict[str, Any]]:
    return {file: tomli.loads(text.partition("\n\n")[0]) for file, text in shipped_rules(language).items()}


@cache
def _shipped_file(language: str, file: str) -> RuleFile:
    return parse_rule_file(shipped_rules(language)[file], f"rules/{language}/{file}")


def _canonical(package: str) -> str:
    """As `packaging` has it, whose import would take longer than reading the rules."""
    return _SEPARATORS.sub("-", package).lower()
