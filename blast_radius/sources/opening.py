"""Tells the kinds of target apart. Whatever a plain folder does not need is imported late."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget

_SCHEME = re.compile(r"(?:pypi|npm|github|gitlab):|[A-Za-z][\w+.-]+://", re.IGNORECASE)


def open_target(target: str | Path, *, cache: bool = True, progress: Callable[[str], None] | None = None) -> OpenTarget:
    """Raises GateError if the target cannot be had."""
    path = Path(os.path.expanduser(target))
    is_path = isinstance(target, Path) or (not _SCHEME.match(target) and os.path.lexists(path))
    if is_path and not os.path.isfile(path):
        return OpenTarget(path)
    from blast_radius.sources.fetching import open_launch
    from blast_radius.sources.launch import Launch, parse_line
    from blast_radius.sources.parts import URL, npm_part, path_part, python_part, url_part, without_credentials

    text = str(target).strip()
    scheme, _, rest = text.partition(":")
    if is_path:
        launch = Launch(path_part(str(target), Path()))
    elif rest and scheme.lower() in ("pypi", "npm"):
        launch = Launch((python_part if scheme.lower() == "pypi" else npm_part)(rest))
    elif URL.match(text):
        launch = Launch(url_part(text))
    elif parsed := parse_line(text):
        launch = parsed
    else:
        # What follows the first word of a command may be a secret.
        shown = without_credentials(re.sub(r"(?s)\s+(?:-|\w+=).*", " ...", text))
        is_name = re.fullmatch(r"(?:@[\w.-]+/)?\w[\w.-]*(?:[@=].*)?", text)
        hint = (
            f". For a package, give {'' if text.startswith('@') else f'pypi:{shown} or '}npm:{shown}" if is_name else ""
        )
        raise GateError(f"{shown}: no such folder or file{hint}")
    return open_launch(launch, cache=cache, progress=progress, widen=not is_path)


def open_baseline(root: Path, ref: str) -> OpenTarget:
    """What the folder held at a git ref, which is nothing if it did not exist then. Raises GateError."""
    from blast_radius.sources.baseline import export_baseline

    return export_baseline(root, ref)
