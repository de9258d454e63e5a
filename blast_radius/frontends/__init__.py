"""Front ends lower a language's syntax to the IR, and resolve its imports.

Each is a package with two modules: `parsing`, whose `lower` turns a file's content and name into IR, and `modules`,
whose `ModuleIndex` resolves imports. Both are imported only for a language that has to be analysed. Whatever an index
needs of the target's other files it must ask of the reader, or the cache would not notice a change in them.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blast_radius import ir
    from blast_radius.frontends.reading import TargetReader
    from blast_radius.model.tree import SourceTree


def parser_of(language: str) -> "Callable[[bytes, str], ir.Function]":
    lower: Callable[[bytes, str], ir.Function] = import_module(f"{__name__}.{language}.parsing").lower
    return lower


def index_modules(
    language: str, tree: "SourceTree", is_library: Callable[[str], bool], reader: "TargetReader"
) -> "ir.Modules":
    index: ir.Modules = import_module(f"{__name__}.{language}.modules").ModuleIndex(tree, is_library, reader)
    return index
