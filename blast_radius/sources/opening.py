"""Tells the kinds of target apart. Whatever a plain folder does not need is imported late."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from blast_radius.model.origin import OpenTarget

_SCHEME = re.compile(r"(?:pypi|npm|github|gitlab):|[A-Za-z][\w+.-]+://", re.IGNORECASE)


def open_target(target: str | Path, *, cache: bool = True, progress: Callable[[str], None] | None = None) -> OpenTarget:
    """Raises GateError if the target cannot be had."""
    path, is_path = Path(os.path.expanduser(target)), isinstance(target, Path) or _is_path(target)
    if is_path and not os.path.isfile(path):
        return OpenTarget(path)
    from blast_radius.sources.fetching import open_launch
    from blast_radius.sources.launch import Launch
    from blast_radius.sources.parts import path_part
    from blast_radius.sources.texts import parse_target

    launch = Launch(path_part(str(target), Path())) if is_path else parse_target(str(target))
    return open_launch(launch, cache=cache, progress=progress, widen=not is_path)


def name_of(target: str) -> str:
    """Names a target without the credentials in a URL, or the arguments and variables of a launch line."""
    if _is_path(target):
        return target
    from blast_radius.sources.texts import shown

    return shown(target)


def open_baseline(root: Path, ref: str) -> OpenTarget:
    """What the folder held at a git ref, which is nothing if it did not exist then. Raises GateError."""
    from blast_radius.sources.baseline import export_baseline

    return export_baseline(root, ref)


def _is_path(text: str) -> bool:
    return not _SCHEME.match(text) and os.path.lexists(os.path.expanduser(text))
