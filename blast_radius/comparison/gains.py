"""What one inventory reaches that another does not."""

import posixpath
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from blast_radius.divergence.patterns import Allowed
from blast_radius.divergence.wording import describe, describe_control
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import style_of, tool_entry
from blast_radius.model.uses import Use, list_uses

_ROOT = "${root}"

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
    """An inventory's uses, filed under each extent at which they count. `built` holds the files of builds."""

    def __init__(self, inventory: Inventory, built: Container[str]) -> None:
        self._uses = _without_echoes(list_uses(inventory), built)
        self._at_install = {id(effect) for effect in inventory.install}
        self._entries: dict[object, set[str]] = defaultdict(set)
        self._matchers: dict[object, Allowed] = {}
        self._tools = {tool_entry(tool) for tool in inventory.tools}
        self._deeds: dict[str, set[object]] = defaultdict(set)
        for use in self._uses:
            if use.tool_entry is not None:
                self._deeds[use.tool_entry].add((use.key, use.site.action, use.entry, use.controlled))
            for _, shelf in self._shelves(use):
                self._entries[shelf].add(use.entry)

    def beyond(self, other: "Reach") -> Iterator[Gain]:
        """Each use that the other lacks, with the widest extent at which it does."""
        tools, paths = self._renamed_tools(other), self._moved_paths(other)
        for use in self._uses:
            entry = paths.get(use.entry, use.entry) if use.key == "read" else use.entry
            then = replace(use, entry=entry, tool_entry=tools.get(use.tool_entry, use.tool_entry))
            lacking = (extent for extent, shelf in self._shelves(then) if not other._covers(shelf, then))
            if extent := next(lacking, None):
                yield Gain(use, extent)

    def _renamed_tools(self, other: "Reach") -> dict[str | None, str]:
        """The other's name for each tool that it lacks, if a tool that only it has does just the same."""
        theirs = {frozenset(deeds): name for name, deeds in other._deeds.items() if name not in self._tools}
        ours = ((name, frozenset(deeds)) for name, deeds in self._deeds.items() if name not in other._tools)
        return {name: theirs[deeds] for name, deeds in ours if deeds in theirs}

    def _moved_paths(self, other: "Reach") -> dict[str, str]:
        """The other's spelling of each of the server's own files that moved along with the code that reads it."""
        ours, theirs = self._own_files(), other._own_files()
        gone = {way: entry for entry, way in theirs.items() if entry not in ours}
        return {entry: gone[way] for entry, way in ours.items() if entry not in theirs and way in gone}

    def _own_files(self) -> dict[str, str]:
        """Each with the way to it from the file that reads it."""
        return {use.entry: way for use in self._uses if use.key == "read" and (way := _way_to(use))}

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


def _way_to(use: Use) -> str:
    """From the file that has the effect to a path among the server's own files. Empty for any other target."""
    if style_of(use.key) != "path" or not use.entry.startswith(f"{_ROOT}/") or ".." in use.entry.split("/"):
        return ""
    return posixpath.relpath(use.entry.removeprefix(_ROOT), posixpath.dirname(f"/{use.site.source_file}"))


def _without_echoes(uses: Sequence[Use], built: Container[str]) -> list[Use]:
    """A build that uses `dist/data` where its source uses `src/data` does nothing of its own."""

    def deed(use: Use) -> object:
        return use.key, use.site.action, use.tool_entry, use.controlled, _way_to(use)

    in_source = {deed(use) for use in uses if use.site.source_file not in built and _way_to(use)}
    return [use for use in uses if use.site.source_file not in built or deed(use) not in in_source]
