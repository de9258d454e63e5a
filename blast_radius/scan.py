"""The Python API. Each function raises GateError where no result can be given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from blast_radius.cache import lies_within
from blast_radius.model.inventory import Inventory
from blast_radius.model.origin import OpenTarget
from blast_radius.model.report import Report
from blast_radius.pipeline.judging import judge_change
from blast_radius.pipeline.servers import Server
from blast_radius.pipeline.settings import GateOptions, PolicyOptions, ScanOptions, Settings
from blast_radius.pipeline.terms import terms_of_diff
from blast_radius.pipeline.version import Version
from blast_radius.sources import open_target

TargetLike = str | Path | OpenTarget


def scan(target: TargetLike, **options: Unpack[GateOptions]) -> Report:
    """Read the target as one server, and judge it."""
    return Server.whole(open_version(target, Settings(**options))).report()


def find_servers(target: TargetLike, **options: Unpack[GateOptions]) -> Sequence[Server]:
    """Each server in a monorepo, or the one in any other target. Ask each for its `report()`."""
    return Server.whole(open_version(target, Settings(**options))).parts()


def compare(old: TargetLike, new: TargetLike, **options: Unpack[PolicyOptions]) -> Report:
    """The report on `new`, with its `changes` from `old`. It fails if `new` can touch more."""
    settings = Settings(**options)
    before, after = open_version(old, settings), open_version(new, settings)
    origin = before.opened.origin
    name = f"{origin.name} {origin.version}".strip() if origin else "the old version"
    return judge_change(before, after, terms_of_diff(after), name)


def take_inventory(target: TargetLike, **options: Unpack[ScanOptions]) -> Inventory:
    """What the target's code can touch, with no judgement of it."""
    return open_version(target, Settings(**options)).inventory()


def open_version(target: TargetLike, settings: Settings) -> Version:
    if not isinstance(target, OpenTarget):
        target = open_target(target, cache=settings.cache, progress=settings.progress)
    # A monorepo's servers and a baseline are read apart, and would not see that the cache lies in the target.
    return Version(target, replace(settings, cache=False) if lies_within(target.root) else settings)
