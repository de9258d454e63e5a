"""Front ends lower a language's syntax to the IR, and resolve its imports.

Each is a package with two modules: `parsing`, whose `lower` turns a file's content and name into IR, and `modules`,
whose `ModuleIndex` resolves imports. Only worker processes need `parsing`, which is slow to import.
"""

from collections.abc import Callable
from importlib import import_module

from blast_radius import ir
from blast_radius.model.tree import SourceTree


def parser_of(language: str) -> Callable[[bytes, str], ir.Function]:
    lower: Callable[[bytes, str], ir.Function] = import_module(f"{__name__}.{language}.parsing").lower
    return lower


def index_modules(language: str, tree: SourceTree, is_library: Callable[[str], bool]) -> ir.Modules:
    index: ir.Modules = import_module(f"{__name__}.{language}.modules").ModuleIndex(tree, is_library)
    return index
