"""The pipeline from a target to a verdict, which is also the Python API."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.analysis import Progress, analyse
from blast_radius.declarations import load_declarations
from blast_radius.gate import decide
from blast_radius.model.inventory import Inventory
from blast_radius.model.origin import OpenTarget
from blast_radius.model.report import GateMode, Report
from blast_radius.sources import open_target
from blast_radius.targets import discover

TargetLike = str | Path | OpenTarget


def scan(
    target: TargetLike,
    *,
    gate_mode: GateMode = "enforce",
    manifest: Path | None = None,
    policy: Path | None = None,
    rules: Sequence[Path] = (),
    include_peripheral: bool = False,
    cache: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Read the target and judge it. Raises GateError where no verdict can be given."""
    opened = _opened(target, cache, progress)
    tree = discover(opened.root, include_peripheral=include_peripheral)
    declarations = load_declarations(opened.root, manifest=manifest, policy=policy)
    rules = [*rules, *(path for declaration in declarations for path in declaration.rule_files)]
    report = decide(opened.root, analyse(tree, rules, progress, cache=cache), declarations, gate_mode)
    return replace(report, origin=opened.origin, scratch=opened.scratch)


def take_inventory(
    target: TargetLike,
    *,
    rules: Sequence[Path] = (),
    include_peripheral: bool = False,
    cache: bool = True,
    progress: Progress | None = None,
) -> Inventory:
    """What the target's code can touch, with no judgement of it."""
    opened = _opened(target, cache, progress)
    return analyse(discover(opened.root, include_peripheral=include_peripheral), rules, progress, cache=cache)


def _opened(target: TargetLike, cache: bool, progress: Progress | None) -> OpenTarget:
    return target if isinstance(target, OpenTarget) else open_target(target, cache=cache, progress=progress)
