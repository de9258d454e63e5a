"""Picks the call paths that are worth showing for some effects."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from blast_radius.model.inventory import CallStep, Effect
from blast_radius.model.places import place, source_order
from blast_radius.reports.text.page import Style
from blast_radius.reports.text.wording import Concern, describe, targets_of, worst_concern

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


def plain_settings(effects: Sequence[Effect]) -> list[str]:
    """The names of the ordinary variables, if there are too many for a trail each."""
    settings = [effect for effect in effects if _is_setting(effect)]
    names = sorted({describe(target) for effect in settings for target in effect.targets})
    return names if len(settings) > _MAX_SETTINGS_WITH_PATHS else []


def trails_of(effects: Sequence[Effect], *, every_one: bool = False) -> list[Trail]:
    """The worst first. Unless `every_one` is asked for, `plain_settings` have none."""
    if not every_one and plain_settings(effects):
        effects = [effect for effect in effects if not _is_setting(effect)]
    alike: dict[Effect, list[Effect]] = defaultdict(list)
    for effect in sorted(effects, key=lambda item: (worst_concern(item), source_order(item))):
        key = effect if every_one else replace(effect, detail="", source_file="", line=0, column=0, call_path=())
        alike[key].append(effect)
    trails: list[Trail] = []
    for first, *others in alike.values():
        steps, previous = _steps(first), trails[-1].steps if trails else ()
        shared = sum(takewhile(bool, map(operator.eq, steps[:-1], previous)))
        targets = [describe(target) for target in targets_of(first.targets)]
        trails.append(Trail(first, targets, worst_concern(first).style, steps, shared, list(map(place, others))))
    return trails


def _is_setting(effect: Effect) -> bool:
    return effect.capability == "env" and worst_concern(effect) is Concern.ORDINARY


def _steps(effect: Effect) -> tuple[CallStep, ...]:
    if effect.call_path and place(effect.call_path[-1]) == place(effect):
        return effect.call_path
    return (*effect.call_path, CallStep(effect.detail, effect.source_file, effect.line, effect.column))
