"""Words for what the code does, and how much attention each thing deserves."""

from enum import IntEnum
from functools import lru_cache

from blast_radius.model.inventory import (
    ANY_NAME,
    MODEL_CHOSEN,
    UNKNOWN,
    WHOLE_ENVIRONMENT,
    Capability,
    Effect,
    Target,
)
from blast_radius.model.sensitivity import is_credential_path, is_secret_name
from blast_radius.reports.text.page import Style


class Concern(IntEnum):
    """Worst first."""

    CREDENTIAL_FILE = 0
    WHOLE_ENVIRONMENT = 1
    RUNS_ANY_CODE = 2
    MODEL_CHOSEN = 3
    UNKNOWN = 4
    EVERY_INTERFACE = 5
    SECRET = 6
    CHANGES = 7
    ORDINARY = 8
    LOOKS_ONLY = 9

    @property
    def style(self) -> Style:
        if self <= Concern.RUNS_ANY_CODE:
            return "red"
        return "yellow" if self == Concern.MODEL_CHOSEN else "plain"


def concern_of(capability: Capability, action: str, target: Target) -> Concern:
    if action == "stat":
        return Concern.LOOKS_ONLY
    if capability == "filesystem" and is_credential_path(target.text):
        return Concern.CREDENTIAL_FILE
    if WHOLE_ENVIRONMENT in target.pattern:
        return Concern.WHOLE_ENVIRONMENT
    if action in ("shell", "eval", "deserialize", "native"):
        return Concern.RUNS_ANY_CODE
    if MODEL_CHOSEN in target.pattern:
        return Concern.MODEL_CHOSEN
    if UNKNOWN in target.pattern:
        return Concern.UNKNOWN
    if action == "listen" and target.pattern in ("0.0.0.0", "::"):
        return Concern.EVERY_INTERFACE
    if capability == "env" and is_secret_name(target.text):
        return Concern.SECRET
    return Concern.ORDINARY if action == "read" else Concern.CHANGES


def worst_concern(effect: Effect) -> Concern:
    return _worst_concern(effect.capability, effect.action, effect.targets, bool(effect.controlled_by))


@lru_cache(4096)  # Many tools reach the same effect.
def _worst_concern(capability: Capability, action: str, targets: tuple[Target, ...], has_arguments: bool) -> Concern:
    concerns = [concern_of(capability, action, target) for target in targets_of(targets)]
    return min(*concerns, Concern.MODEL_CHOSEN) if has_arguments and action != "stat" else min(concerns)


def is_controlled(effect: Effect) -> bool:
    return effect.action != "stat" and (bool(effect.controlled_by) or has_model_chosen_target(effect))


def has_model_chosen_target(effect: Effect) -> bool:
    return any(MODEL_CHOSEN in target.pattern for target in effect.targets)


def targets_of(targets: tuple[Target, ...]) -> tuple[Target, ...]:
    return targets or (Target(UNKNOWN),)


def describe(target: Target) -> str:
    return target.pattern.replace(ANY_NAME, "*")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
