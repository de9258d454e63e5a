"""Finds what stood at the baseline under a name, even if the change has made that name a link to something else."""

import os
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.origin import OpenTarget
from blast_radius.model.tree import SourceTree
from blast_radius.pipeline.version import Version, checkout_above
from blast_radius.sources import open_baseline


def baseline_of(new: Version, ref: str) -> Version:
    top = checkout_above(new.root)
    named = top and as_named(new.root, top)
    if top and named and named != new.root.resolve():
        whole = open_baseline(top, ref)
        opened = replace(whole, root=whole.root / named.relative_to(top), blind_spots=())
        return Version(opened, new.settings, None if opened.root.is_dir() else SourceTree(opened.root))
    opened = open_baseline(new.root, ref)
    # A missing submodule is worth telling of only where it is in scope.
    unread = {spot.name for spot in new.tree.blind_spots}
    spots = tuple(spot for spot in opened.blind_spots if spot.name in unread or new.has_code_in(spot.name))
    return Version(replace(opened, blind_spots=spots), new.settings)


class PastFiles:
    def __init__(self, old: Version, new: Version, ref: str) -> None:
        self._old, self._new, self._ref = old, new, ref
        self.whole: OpenTarget | None = None
        """The whole repository at the ref, once it has been needed."""

    def earlier(self, file: Path) -> Path | None:
        """None if the ref has no such file. One outside the repository has no past, and stands for itself."""
        root = self._new.root.resolve()
        top = checkout_above(root)
        named = top and as_named(file, top)
        if not top or not named:
            return file
        earlier = self._old.root / named.relative_to(root) if named.is_relative_to(root) else None
        if earlier is None or earlier.resolve() != self._old.root.resolve() / named.relative_to(root):
            self.whole = self.whole or open_baseline(top, self._ref)
            earlier = self.whole.root / named.relative_to(top)
        return earlier if os.path.lexists(earlier) else None


def as_named(path: Path, top: Path) -> Path | None:
    """The path with links followed only as far as the checkout. None if it does not lie there."""
    path = Path(os.path.abspath(path))
    entrance = next((each for each in reversed((path, *path.parents)) if each.resolve().is_relative_to(top)), None)
    return entrance and entrance.resolve() / path.relative_to(entrance)
