"""Takes the inventory of a target's files, one language at a time."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from blast_radius.catalog.loading import Catalog, Catalogs
from blast_radius.frontends import index_modules
from blast_radius.frontends.files import LoweredFiles
from blast_radius.inventory.copies import find_twins
from blast_radius.inventory.merging import merge
from blast_radius.inventory.twins import without_repeats
from blast_radius.model.inventory import ACTIONS, BlindSpot, Dependency, Inventory
from blast_radius.model.tree import FRONT_ENDS, CodeFile, SourceTree

Progress = Callable[[str], None]

_RECURSION_LIMIT = 20_000


def analyse(tree: SourceTree, rules: Sequence[Path], progress: Progress | None, *, cache: bool = True) -> Inventory:
    catalogs = Catalogs(rules)
    shipped = [file for file in tree.files if file.scope == "shipped"]
    outcomes: dict[str, BlindSpot | None] = {file.path: file.obstacle for file in shipped}
    twins = find_twins(tree)
    copies = frozenset(path for pair in twins for path in pair.secondary)
    parts = []
    with _room_to_evaluate():
        for language in dict.fromkeys(FRONT_ENDS.values()):
            if files := [file for file in shipped if FRONT_ENDS.get(file.language) == language and not file.obstacle]:
                lowered = LoweredFiles(tree, language)
                lowered.read(files, progress, meanwhile=partial(_prepare, catalogs, language))
                if progress:
                    progress("following calls")
                parts.append(_evaluate(tree, files, lowered, catalogs.of(language), copies))
                outcomes |= {path: o if isinstance(o, BlindSpot) else None for path, o in lowered.outcomes.items()}
    inventory = without_repeats(merge(parts), twins)
    unread = [spot for spot in outcomes.values() if spot]
    spots = [*tree.blind_spots, *unread, *inventory.blind_spots]
    if not outcomes:
        spots.append(BlindSpot("no-source", ".", "there is no source code in scope"))
    return replace(
        inventory,
        blind_spots=tuple(sorted(spots, key=lambda spot: (spot.kind, spot.name, spot.line, spot.column))),
        dependencies=tuple(_described(dependency, catalogs) for dependency in tree.dependencies),
        scanned_files=len(outcomes) - len(unread),
        excluded_file_count=len({file.path for file in tree.files} - outcomes.keys()),
    )


def _prepare(catalogs: Catalogs, language: str) -> None:
    """What takes time and need not wait for the workers."""
    import_module("blast_radius.inventory.building")
    catalogs.of(language)


def _evaluate(
    tree: SourceTree, files: list[CodeFile], lowered: LoweredFiles, catalog: Catalog, copies: frozenset[str]
) -> Inventory:
    from blast_radius.inventory.building import build_inventory

    modules = index_modules(catalog.name, tree, catalog.knows)
    return build_inventory(tree, files, modules, lowered.load, catalog, copies)


def _described(dependency: Dependency, catalogs: Catalogs) -> Dependency:
    known = catalogs.of(dependency.language).capabilities_of(dependency.name)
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
