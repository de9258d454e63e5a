"""What one inventory reaches that another does not."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from blast_radius.divergence.patterns import Allowed
from blast_radius.divergence.wording import describe, describe_control
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import style_of
from blast_radius.model.uses import Use, list_uses

Extent = Literal["server", "install", "tool", "control"]
"""For what a use is new: the whole server, its install-time code, one tool, or that tool's arguments."""


class Gain(NamedTuple):
    use: Use
    extent: Extent

    @property
    def deed(self) -> str:
        if self.extent == "control":
            return describe_control(self.use)
        return describe(self.use) + (" at install time" if self.extent == "install" else "")


class Reach:
    """An inventory's uses, filed under each extent at which they count."""

    def __init__(self, inventory: Inventory) -> None:
        self._uses = list_uses(inventory)
        self._at_install = {id(effect) for effect in inventory.install}
        self._entries: dict[object, set[str]] = defaultdict(set)
        self._matchers: dict[object, Allowed] = {}
        for use in self._uses:
            for _, shelf in self._shelves(use):
                self._entries[shelf].add(use.entry)

    def beyond(self, other: "Reach") -> Iterator[Gain]:
        """Each use that the other lacks, with the widest extent at which it does."""
        for use in self._uses:
            lacking = (extent for extent, shelf in self._shelves(use) if not other._covers(shelf, use))
            if extent := next(lacking, None):
                yield Gain(use, extent)

    def _shelves(self, use: Use) -> Iterator[tuple[Extent, object]]:
        deed = use.key, use.site.action
        yield "server", deed
        if id(use.site) in self._at_install:
            yield "install", ("install", deed)
        if use.tool_entry is not None:
            yield "tool", ("tool", use.tool_entry, deed)
            if use.controlled:
                yield "control", ("control", use.tool_entry, deed)

    def _covers(self, shelf: object, use: Use) -> bool:
        entries = self._entries.get(shelf, ())
        if use.entry in entries:
            return True
        # A part that the model chose before and no longer does is narrower, and so not new.
        if shelf not in self._matchers:
            self._matchers[shelf] = Allowed(entries, style_of(use.key))
        return bool(self._matchers[shelf].covering(use.entry))
