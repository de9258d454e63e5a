"""Takes the inventory of a target's files, one language at a time, and keeps each language's for the next scan."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.cache import Store, open_store
from blast_radius.cache.packing import PackedInventory, pack, unpack
from blast_radius.cache.records import keep, key_of, recall
from blast_radius.catalog.files import shipped_digest, user_rules
from blast_radius.frontends import index_modules
from blast_radius.frontends.reading import Answer, TargetReader
from blast_radius.inventory.copies import find_twins
from blast_radius.inventory.merging import merge
from blast_radius.inventory.twins import without_repeats
from blast_radius.model.inventory import ACTIONS, BlindSpot, Dependency, Inventory
from blast_radius.model.tree import FRONT_ENDS, CodeFile, SourceTree

if TYPE_CHECKING:
    from blast_radius.catalog.loading import Catalogs
    from blast_radius.frontends.files import LoweredFiles

Progress = Callable[[str], None]

_RECURSION_LIMIT = 20_000
_SLOTS_OF_STACK = 300_000


def analyse(tree: SourceTree, rules: Sequence[Path], progress: Progress | None, *, cache: bool = True) -> Inventory:
    store = open_store(cache, target=tree.root)
    rulebook = _Rulebook(rules)
    twins = find_twins(tree)
    copies = frozenset(path for pair in twins for path in pair.secondary)
    with _room_to_evaluate():
        languages = [_Language(name, tree, copies, rulebook, store) for name in dict.fromkeys(FRONT_ENDS.values())]
        parts = _parts([language for language in languages if language.files], progress)
    outcomes = {file.path: file.obstacle for file in tree.files if file.scope == "shipped"}
    for part in parts:
        outcomes |= part.outcomes
    inventory = without_repeats(merge([part.inventory for part in parts]), twins)
    unread = [spot for spot in outcomes.values() if spot]
    spots = [*tree.blind_spots, *unread, *inventory.blind_spots]
    if not outcomes:
        spots.append(BlindSpot("no-source", ".", "there is no source code in scope"))
    return replace(
        inventory,
        blind_spots=tuple(sorted(spots, key=lambda spot: (spot.kind, spot.name, spot.line, spot.column))),
        dependencies=rulebook.describe(tree.dependencies, store),
        scanned_files=len(outcomes) - len(unread),
        excluded_file_count=len({file.path for file in tree.files} - outcomes.keys()),
    )


class _Rulebook:
    """The rules, which are parsed only if the store lacks an answer."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._users = user_rules(paths)

    @cached_property
    def catalogs(self) -> "Catalogs":
        from blast_radius.catalog.loading import Catalogs

        return Catalogs(self._users)

    def identity(self, language: str) -> object:
        return shipped_digest(language), [text for _, text in self._users]

    def describe(self, dependencies: tuple[Dependency, ...], store: Store) -> tuple[Dependency, ...]:
        languages = sorted({dependency.language for dependency in dependencies})
        key = key_of(dependencies, [self.identity(language) for language in languages], self._users) if store else ""
        if (described := recall(store, key, tuple[Dependency, ...])) is None:
            catalogs = self.catalogs  # Which refuses an invalid rule file, even if nothing needs it.
            described = tuple([_described(dependency, catalogs) for dependency in dependencies])
            keep(store, key, described)
        return described


def _described(dependency: Dependency, catalogs: "Catalogs") -> Dependency:
    known = catalogs.of(dependency.language).capabilities_of(dependency.name)
    capabilities = tuple(capability for capability in ACTIONS if capability in (known or ()))
    return replace(dependency, known=known is not None, capabilities=capabilities)


class _Part(Struct):
    """What the code in one language can touch."""

    inventory: Inventory
    outcomes: dict[str, BlindSpot | None]
    """Each file that came into scope, with the reason if it could not be read."""


class _KeptPart(Struct):
    inventory: PackedInventory
    outcomes: dict[str, BlindSpot | None]
    rests_on: list[Answer]


class _Language:
    """All that the analysis of one language is given. Its key is made of the same, so the two cannot drift apart."""

    def __init__(self, name: str, tree: SourceTree, copies: frozenset[str], rulebook: _Rulebook, store: Store) -> None:
        self._name = name
        self._whole_tree = tree
        self._copies = copies
        self._rulebook = rulebook
        self._store = store
        self._reader = TargetReader(tree.root)
        self.files = [file for file in tree.files if self._starts_from(file)]

    def _starts_from(self, file: CodeFile) -> bool:
        return file.scope == "shipped" and FRONT_ENDS.get(file.language) == self._name and not file.obstacle

    @cached_property
    def _tree(self) -> SourceTree:
        """Without what changes when a test, or a file in another language, is edited."""
        tree = self._whole_tree
        files = [
            file if self._starts_from(file) or file.scope == "dependency" else replace(file, size=0)
            for file in tree.files
        ]
        return SourceTree(tree.root, tuple(files), tree.entry_points)

    @cached_property
    def _key(self) -> str:
        tree = self._tree
        for file in self.files:
            self._reader.code(file.path)
        # Where the target lies does not matter, and its name only if it is itself a package.
        package = tree.root.name if any(file.path.startswith("__init__.") for file in tree.files) else ""
        layout = package, tree.files, tree.entry_points, sorted(self._copies)
        return key_of(self._name, self._rulebook.identity(self._name), layout, self._reader.answers())

    def recall(self) -> _Part | None:
        kept = recall(self._store, self._key, _KeptPart) if self._store else None
        return _Part(unpack(kept.inventory), kept.outcomes) if kept and self._reader.would_give(kept.rests_on) else None

    def start_lowering(self, stack: ExitStack) -> "LoweredFiles":
        from blast_radius.frontends.files import LoweredFiles

        lowered = LoweredFiles(self._tree, self._name, self._reader, self._store)
        stack.callback(lowered.stop)
        lowered.start(self.files)
        return lowered

    def evaluate(self, lowered: "LoweredFiles", progress: Progress | None) -> _Part:
        # All that takes time and need not wait for the workers comes first.
        from blast_radius.inventory.building import build_inventory

        catalog = self._rulebook.catalogs.of(self._name)
        modules = index_modules(self._name, self._tree, catalog.knows, self._reader)
        lowered.finish(progress)
        if progress:
            progress("following calls")
        inventory = build_inventory(self._tree, self.files, modules, lowered.load, catalog, self._copies)
        outcomes = {path: o if isinstance(o, BlindSpot) else None for path, o in sorted(lowered.outcomes.items())}
        # A crash may be the machine's doing, and not happen again.
        if self._store and not any(s and s.kind == "crash" for s in (*outcomes.values(), *inventory.blind_spots)):
            keep(self._store, self._key, _KeptPart(pack(inventory), outcomes, self._reader.answers()))
        return _Part(inventory, outcomes)


def _parts(languages: list[_Language], progress: Progress | None) -> list[_Part]:
    recalled = {language: language.recall() for language in languages}
    with ExitStack() as stack:
        # Every worker starts now, while this process is small, and works while an earlier language is evaluated.
        lowering = {language: language.start_lowering(stack) for language, part in recalled.items() if not part}
        return [part or language.evaluate(lowering[language], progress) for language, part in recalled.items()]


# CPython keeps its stack in 16 KB pieces, and asks the system for one whenever a call crosses an edge, which a deep
# evaluation does all the time. For a function that claims this much it gets one large piece, and callees use the rest.
_parts.__code__ = _parts.__code__.replace(co_stacksize=_SLOTS_OF_STACK)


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
