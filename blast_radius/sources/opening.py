"""Tells the kinds of target apart."""

from collections.abc import Callable
from pathlib import Path

from blast_radius.model.origin import OpenTarget


def open_target(target: str | Path, *, cache: bool = True, progress: Callable[[str], None] | None = None) -> OpenTarget:
    """Raises GateError if the target cannot be had."""
    return OpenTarget(Path(target).expanduser())


def open_baseline(root: Path, ref: str) -> OpenTarget:
    """What the folder held at a git ref, which is nothing if it did not exist then. Raises GateError."""
    from blast_radius.sources.baseline import export_baseline

    return export_baseline(root, ref)
