"""Lists the files of a workspace that are its own."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from blast_radius.model.errors import GateError

_MOST_FOLDERS = 200_000
_INSTALLED = frozenset({".git", ".hg", "node_modules", "__pycache__", "site-packages", ".tox", ".nox"})
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
_SET_UP_FOLDERS = ("skills", "agents", ".claude", ".agents", ".codex", ".cursor", ".gemini")


def folder_at(path: Path) -> Path:
    if not path.is_dir():
        raise GateError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")
    return path.resolve()


def walk(top: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with its files' names. Links are followed only where people install skills and agents so."""
    seen: set[tuple[str, bool]] = set()
    for path, subfolders, names in os.walk(top, onerror=on_error, followlinks=True):
        # Only under `.claude` does a Markdown file define an agent, so a link from there is no repeat.
        folder = Path(path)
        real = os.path.realpath(path), ".claude" in folder.parts
        is_set_up = folder == top or folder.name in _SET_UP_FOLDERS or "SKILL.md" in names or "SOUL.md" in names
        is_environment = not is_set_up and not _ENVIRONMENT_MARKERS.isdisjoint(names)
        if real in seen or is_environment:
            subfolders.clear()
            continue
        seen.add(real)
        if len(seen) > _MOST_FOLDERS:
            raise GateError(f"{top}: holds more than the limit of {_MOST_FOLDERS:,} folders")
        subfolders[:] = sorted(name for name in subfolders if _is_entered(folder / name))
        yield folder, sorted(names)


def _is_entered(folder: Path) -> bool:
    if folder.name in _INSTALLED or folder.parts[-2:] == (".claude", "worktrees"):
        return False
    if not folder.is_symlink():
        return True
    leads_up = folder.parent.resolve().is_relative_to(os.path.realpath(folder))
    return not leads_up and any(name in _SET_UP_FOLDERS for name in folder.parts[-2:])
