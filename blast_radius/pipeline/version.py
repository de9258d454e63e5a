"""One version of one server: its files, and their inventory once that is asked for."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from blast_radius.analysis import analyse
from blast_radius.declarations import load_declarations
from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import Inventory
from blast_radius.model.origin import OpenTarget
from blast_radius.model.tree import SourceTree
from blast_radius.pipeline.settings import Settings
from blast_radius.targets import discover


class Version:
    def __init__(self, opened: OpenTarget, settings: Settings, tree: SourceTree | None = None) -> None:
        self.opened = opened
        self.root = opened.root
        self.quoted_root, self.scratch = opened.root, opened.scratch
        """Where reports find the source lines, a dependency's among them."""
        self.settings = settings
        if tree is None:
            tree = opened.complete(discover(self.root, include_peripheral=settings.include_peripheral))
        self.tree: SourceTree = tree

    @cached_property
    def declarations(self) -> tuple[Declaration, ...]:
        return load_declarations(
            self.root,
            manifest=self.settings.manifest,
            policy=self.settings.policy,
            foreign=self.opened.origin is not None,
        )

    def inventory(self, declarations: Sequence[Declaration] = ()) -> Inventory:
        rules = [*self.settings.rules, *(path for declaration in declarations for path in declaration.rule_files)]
        read = partial(analyse, rules=rules, progress=self.settings.progress, cache=self.settings.cache)
        if not (self.settings.deps or self.settings.deps_from):
            return self._finished(read(self.tree))
        from blast_radius.pipeline.dependencies import follow_dependencies

        inventory, self.quoted_root, self.scratch = follow_dependencies(self.tree, self.opened, self.settings, read)
        return self._finished(inventory)

    def _finished(self, inventory: Inventory) -> Inventory:
        if self.opened.origin and not self.settings.baseline:
            from blast_radius.pipeline.installing import with_unread_installs

            inventory = with_unread_installs(inventory, self.tree)
        return self.opened.settle(inventory)

    def has_code_in(self, folder: str) -> bool:
        inside = folder and f"{folder}/"
        return any(file.scope == "shipped" and file.path.startswith(inside) for file in self.tree.files)

    def without(self, folders: Sequence[str]) -> "Version":
        """The rest of the target. Code in those folders is read only if the rest imports it."""
        inside = tuple(f"{folder}/" for folder in folders)
        tree = replace(
            self.tree,
            files=tuple(
                replace(file, scope="peripheral") if file.scope == "shipped" and file.path.startswith(inside) else file
                for file in self.tree.files
            ),
            entry_points=tuple(item for item in self.tree.entry_points if not item.source_file.startswith(inside)),
            dependencies=tuple(item for item in self.tree.dependencies if not item.source_file.startswith(inside)),
            # What the opening missed stays here, wherever it lies: a folder's own scan cannot know of it.
            blind_spots=tuple(
                spot
                for spot in self.tree.blind_spots
                if spot in self.opened.blind_spots or not spot.name.startswith(inside)
            ),
        )
        return Version(self.opened, self.settings, tree)

    def subfolder(self, folder: str) -> "Version":
        """The folder may be missing from a baseline."""
        opened = replace(self.opened, root=self.root / folder, blind_spots=(), launched=())
        return Version(opened, self.settings, None if self.has_code_in(folder) else SourceTree(opened.root))


def checkout_above(path: Path) -> Path | None:
    """The top of the git work tree that holds the path."""
    resolved = path.resolve()
    return next((folder for folder in (resolved, *resolved.parents) if os.path.lexists(folder / ".git")), None)
