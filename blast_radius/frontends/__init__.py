"""Front ends lower a language's syntax to the IR, and resolve its imports."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from blast_radius import ir
from blast_radius.frontends.workers import Lower
from blast_radius.model.tree import SourceTree


class FrontEnd(NamedTuple):
    lower: Lower
    modules: Callable[[SourceTree, Callable[[str], bool]], ir.Modules]
    """Takes the target, and a test of whether rules describe a top-level module."""


def front_end(language: str) -> FrontEnd:
    """A parser is slow to import, so each waits until a target has a file for it."""
    found: FrontEnd = import_module(f"{__name__}.{language}").FRONT_END
    return found
