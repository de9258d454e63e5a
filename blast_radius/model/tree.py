"""The files of a target, sorted into what must be read and what may be skipped."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from blast_radius.model.inventory import BlindSpot, Dependency

Scope = Literal["shipped", "peripheral", "environment", "dependency"]
SITE_PACKAGES = "site-packages"
"""The folder that holds the Python files whose scope is `dependency`. npm's are in `node_modules`."""
FRONT_ENDS = {
    "python": "python",
    "javascript": "javascript",
    "typescript": "javascript",
    "shell": "shell",
    "npm-scripts": "shell",
}
"""The languages that are analysed, each with the front end and rules that it uses."""


class CodeFile(Struct, frozen=True):
    """A file that holds code. One that is not `shipped` is read only if scanned code imports it."""

    path: str
    """Relative to the root, with `/`."""
    language: str
    """`python`, `javascript`, `shell`, `go`, ..., or `native` or `bytecode`."""
    scope: Scope = "shipped"
    size: int = 0
    obstacle: BlindSpot | None = None
    """Why it cannot be read. It becomes a blind spot if the file is shipped or imported."""
    install_time: bool = False
    """Runs when the package is built or installed, like `setup.py`."""
    is_exposed: bool = False
    """Packaging metadata offers it as a program or a module, so it runs after installing too."""


class EntryPoint(Struct, frozen=True):
    """A function that packaging metadata names, as in `module:function`."""

    module: str
    function: str
    """Dotted, or empty if only the module is named."""
    source_file: str
    language: str = "python"


class SourceTree(Struct, frozen=True):
    root: Path
    files: tuple[CodeFile, ...] = ()
    """Sorted by path."""
    entry_points: tuple[EntryPoint, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    """Those that belong to no one file, such as a folder that cannot be listed."""
