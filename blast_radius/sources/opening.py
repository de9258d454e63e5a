"""Tells the kinds of target apart."""

from collections.abc import Callable
from pathlib import Path

from blast_radius.model.origin import OpenTarget


def open_target(target: str | Path, *, cache: bool = True, progress: Callable[[str], None] | None = None) -> OpenTarget:
    """Raises GateError if the target cannot be had."""
    return OpenTarget(Path(target).expanduser())
