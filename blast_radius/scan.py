"""The pipeline from a target to a verdict, which is also the Python API."""

from collections.abc import Sequence
from pathlib import Path

from blast_radius.analysis import Progress, analyse
from blast_radius.declarations import load_declarations
from blast_radius.gate import decide
from blast_radius.model.inventory import Inventory
from blast_radius.model.report import GateMode, Report
from blast_radius.targets import discover


def scan(
    target: str | Path,
    *,
    gate_mode: GateMode = "enforce",
    manifest: Path | None = None,
    policy: Path | None = None,
    rules: Sequence[Path] = (),
    include_peripheral: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Read the folder `target` and judge it. Raises GateError where no verdict can be given."""
    root = Path(target)
    tree = discover(root, include_peripheral=include_peripheral)
    declarations = load_declarations(root, manifest=manifest, policy=policy)
    rules = [*rules, *(path for declaration in declarations for path in declaration.rule_files)]
    return decide(root, analyse(tree, rules, progress), declarations, gate_mode)


def take_inventory(
    target: str | Path,
    *,
    rules: Sequence[Path] = (),
    include_peripheral: bool = False,
    progress: Progress | None = None,
) -> Inventory:
    """What the code in the folder `target` can touch, with no judgement of it."""
    return analyse(discover(Path(target), include_peripheral=include_peripheral), rules, progress)
