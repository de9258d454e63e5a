"""Lists a folder's contents without leaving it."""

import os
from collections import deque
from operator import attrgetter
from pathlib import Path
from typing import Literal

from msgspec import Struct

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj"})
MAX_LINKED_ENTRIES = 5_000
"""Folders that link to each other can multiply a few files without end."""

Kind = Literal["file", "special", "outward-link", "broken-link", "closed-folder", "link-limit"]


class Entry(Struct, frozen=True):
    """Anything in the target other than a folder that was listed."""

    path: str
    kind: Kind

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Listing(Struct, frozen=True):
    entries: list[Entry]
    """Sorted by path."""
    folders: dict[str, frozenset[str]]
    """The names in each folder. The root is the empty string, and parents come before their children."""


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def list_folder(root: Path) -> Listing:
    """List everything under `root`, which must be resolved. Links are followed only within it."""
    entries: list[Entry] = []
    folders: dict[str, frozenset[str]] = {}
    linked_entries = 0
    # Each folder comes with the links that led to it.
    queue: deque[tuple[str, tuple[Path, ...]]] = deque([("", ())])
    while queue:
        folder, links = queue.popleft()
        if links and linked_entries > MAX_LINKED_ENTRIES:
            entries.append(Entry(folder, "link-limit"))
            continue
        try:
            with os.scandir(root / folder) as found:
                children = sorted(found, key=attrgetter("name"))
        except OSError:
            entries.append(Entry(folder, "closed-folder"))
            continue
        folders[folder] = frozenset(child.name for child in children)
        linked_entries += len(children) if links else 0
        for child in children:
            path = join(folder, child.name)
            if child.name in VERSION_CONTROL:
                continue
            if child.is_symlink():
                real = Path(os.path.realpath(child))
                if not real.is_relative_to(root):
                    entries.append(Entry(path, "outward-link"))
                elif not os.path.exists(real):
                    entries.append(Entry(path, "broken-link"))
                elif not real.is_dir():
                    entries.append(Entry(path, "file" if real.is_file() else "special"))
                elif "node_modules" in folder.split("/"):
                    continue  # pnpm links every package, which would use up the limit.
                elif real not in links and not (root / folder).resolve().is_relative_to(real):
                    queue.append((path, (*links, real)))
            elif child.is_dir():
                queue.append((path, links))
            else:
                entries.append(Entry(path, "file" if child.is_file() else "special"))
    return Listing(sorted(entries, key=attrgetter("path")), folders)
