"""Whatever reaches an effect: a tool, or a phase such as start-up. Each comes with its call paths."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from blast_radius.model.inventory import CallStep, Effect, Inventory, Tool
from blast_radius.model.places import place, source_order
from blast_radius.reports.text.explain import is_setting
from blast_radius.reports.text.page import Page, Style
from blast_radius.reports.text.tools import COLUMNS, ranking, reach_of
from blast_radius.reports.text.wording import describe, is_controlled, targets_of, worst_concern

_MAX_SETTINGS_WITH_PATHS = 3


class Trail(NamedTuple):
    """One call path, which stands for the effects that differ from it only in their place."""

    effect: Effect
    targets: list[str]
    tone: Style
    steps: tuple[CallStep, ...]
    shared: int
    """How many of the steps the trail before it has just shown."""
    elsewhere: list[str]


class Caller(NamedTuple):
    anchor: str
    name: str
    effects: tuple[Effect, ...]
    tool: Tool | None = None

    @property
    def is_controlled(self) -> bool:
        return any(map(is_controlled, self.effects))

    @property
    def summary(self) -> list[tuple[str, str, Style]]:
        """Its row in the text report's table of tools, less the empty cells."""
        cells = zip(COLUMNS.values(), reach_of(Page(colour=False, verbose=False), self.effects), strict=True)
        return [(title, text, tone) for title, (text, tone) in cells if tone != "dim"]

    @property
    def settings(self) -> list[str]:
        """Ordinary variables, if there are too many for a call path each."""
        effects = [effect for effect in self.effects if is_setting(effect)]
        names = sorted({describe(target) for effect in effects for target in effect.targets})
        return names if len(effects) > _MAX_SETTINGS_WITH_PATHS else []

    @property
    def trails(self) -> list[Trail]:
        names_settings = bool(self.settings)
        return trails_of([effect for effect in self.effects if not (names_settings and is_setting(effect))])


def callers_of(inventory: Inventory, anchor: str) -> list[Caller]:
    """Install-time code, the tools with the worst first, and then the rest."""
    tools = sorted(inventory.tools, key=lambda tool: (ranking(tool.effects), tool.kind != "tool", tool.name))
    callers = [
        Caller(f"{anchor}-install", "(install)", inventory.install),
        *(Caller(f"{anchor}-tool{number}", _name(tool), tool.effects, tool) for number, tool in enumerate(tools)),
        Caller(f"{anchor}-start-up", "(start-up)", inventory.start_up),
        Caller(f"{anchor}-no-caller", "(no known caller)", inventory.unattributed),
    ]
    return [caller for caller in callers if caller.tool or caller.effects]


def trails_of(effects: Sequence[Effect]) -> list[Trail]:
    alike: dict[Effect, list[Effect]] = defaultdict(list)
    for effect in sorted(effects, key=lambda item: (worst_concern(item), source_order(item))):
        alike[replace(effect, detail="", source_file="", line=0, column=0, call_path=())].append(effect)
    trails: list[Trail] = []
    for first, *others in alike.values():
        steps, previous = _steps(first), trails[-1].steps if trails else ()
        shared = sum(takewhile(bool, map(operator.eq, steps[:-1], previous)))
        targets = [describe(target) for target in targets_of(first.targets)]
        trails.append(Trail(first, targets, worst_concern(first).style, steps, shared, list(map(place, others))))
    return trails


def _steps(effect: Effect) -> tuple[CallStep, ...]:
    if effect.call_path and place(effect.call_path[-1]) == place(effect):
        return effect.call_path
    return (*effect.call_path, CallStep(effect.detail, effect.source_file, effect.line, effect.column))


def _name(tool: Tool) -> str:
    return tool.name if tool.kind == "tool" else f"{tool.kind}:{tool.name}"
