"""The pipeline from a target to a verdict, which is also the Python API."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from blast_radius.catalog.loading import Catalog
from blast_radius.declarations import load_declarations
from blast_radius.engine.machine import Machine
from blast_radius.engine.program import Program
from blast_radius.frontends.python.sources import PythonSources
from blast_radius.gate import decide
from blast_radius.inventory.building import build_inventory
from blast_radius.model.inventory import ACTIONS, BlindSpot, Dependency, Inventory
from blast_radius.model.report import GateMode, Report
from blast_radius.model.tree import SourceTree
from blast_radius.targets import discover

Progress = Callable[[str], None]

_RECURSION_LIMIT = 20_000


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
    return decide(root, _analyse(tree, Catalog(rules), progress), declarations, gate_mode)


def take_inventory(
    target: str | Path,
    *,
    rules: Sequence[Path] = (),
    include_peripheral: bool = False,
    progress: Progress | None = None,
) -> Inventory:
    """What the code in the folder `target` can touch, with no judgement of it."""
    return _analyse(discover(Path(target), include_peripheral=include_peripheral), Catalog(rules), progress)


def _analyse(tree: SourceTree, catalog: Catalog, progress: Progress | None) -> Inventory:
    shipped = [file for file in tree.files if file.scope == "shipped"]
    sources = PythonSources(tree, catalog.knows)
    with _room_to_evaluate():
        sources.read([file.path for file in shipped], progress)
        if progress:
            progress("following calls")
        machine = Machine(sources, catalog, sum(file.size for file in shipped))
        inventory = build_inventory(Program(machine), tree, [file.path for file in shipped if not file.obstacle])
    unread = [outcome for outcome in sources.outcomes.values() if isinstance(outcome, BlindSpot)]
    spots = [*tree.blind_spots, *unread, *inventory.blind_spots]
    if not sources.outcomes:
        spots.append(BlindSpot("no-source", ".", "there is no source code in scope"))
    return replace(
        inventory,
        blind_spots=tuple(sorted(spots, key=lambda spot: (spot.kind, spot.name, spot.line))),
        dependencies=tuple(_described(dependency, catalog) for dependency in tree.dependencies),
        scanned_files=len(sources.outcomes) - len(unread),
        excluded_file_count=len(tree.files) - len(sources.outcomes),
    )


def _described(dependency: Dependency, catalog: Catalog) -> Dependency:
    known = catalog.capabilities_of(dependency.name)
    capabilities = tuple(capability for capability in ACTIONS if capability in (known or ()))
    return replace(dependency, known=known is not None, capabilities=capabilities)


@contextmanager
def _room_to_evaluate() -> Iterator[None]:
    """The evaluator recurses deeply, and keeps nearly all it allocates, so collecting would only cost time."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()
