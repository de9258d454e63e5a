"""A target made ready to read, and where it came from if it is not a folder of the user's."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.model.inventory import BlindSpot, Dependency, Inventory
from blast_radius.model.tree import CodeFile, SourceTree


class Origin(Struct, frozen=True):
    """What was downloaded or unpacked."""

    kind: Literal["pypi", "npm", "git", "archive", "file"]
    name: str
    version: str = ""
    """For a repository, the commit."""
    artifact: str = ""
    """The name of the file that was read, or a repository's subfolder."""
    digest: str = ""
    """`sha256:HEX`, or for npm `sha512-BASE64`, as lock files have it."""
    pin: str = ""
    """A target that names exactly this, with no credentials in it."""
    notes: tuple[str, ...] = ()
    """What the user should know of the release, such as that it was yanked."""


class OpenTarget(Struct, frozen=True):
    root: Path
    origin: Origin | None = None
    scratch: object = None
    """Holds a temporary `root`, which is removed once nothing refers to this."""
    blind_spots: tuple[BlindSpot, ...] = ()
    """Code that belongs to the target but is not under `root`, such as a submodule."""
    launched: tuple[str, ...] = ()
    """Files that the user named, which are in scope whatever they are called and wherever they lie."""
    set_aside: tuple[str, ...] = ()
    """Files and folders (ending in `/`) of bundled packages, which are read only if the rest imports them."""
    added: dict[str, Dependency] = {}
    """Packages that a launch line installs too, by the names of their blind spots."""
    installer: str = ""
    installer_settings: dict[str, list[str]] = {}
    """From a launch line. They hold for its dependencies too, and may have credentials in them."""

    def complete(self, tree: SourceTree) -> SourceTree:
        """Add to what was found under `root`."""
        files = tuple(map(self._rescoped, tree.files))
        known = {(spot.kind, spot.name) for spot in self.blind_spots}
        others = (spot for spot in tree.blind_spots if (spot.kind, spot.name) not in known)
        declared = {(each.name, each.language) for each in tree.dependencies}
        added = (each for each in self.added.values() if (each.name, each.language) not in declared)
        spots = (*others, *self.blind_spots)
        return replace(tree, files=files, dependencies=(*tree.dependencies, *added), blind_spots=spots)

    def settle(self, inventory: Inventory) -> Inventory:
        """An added package that has rules, or was read, is a dependency like any other."""
        known = {(each.name, each.language) for each in inventory.dependencies if each.known or each.read}
        settled = {name for name, each in self.added.items() if (each.name, each.language) in known}
        spots = (spot for spot in inventory.blind_spots if spot.source_file or spot.name not in settled)
        return replace(inventory, blind_spots=tuple(spots))

    def _rescoped(self, file: CodeFile) -> CodeFile:
        if file.path in self.launched:
            return replace(file, scope="shipped")
        is_bundled = file.scope == "shipped" and file.path.startswith(self.set_aside)
        return replace(file, scope="peripheral") if is_bundled else file
