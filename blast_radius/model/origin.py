"""A target made ready to read, and where it came from if it is not a folder of the user's."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from blast_radius.model.inventory import BlindSpot


class Origin(Struct, frozen=True):
    """What was downloaded or unpacked."""

    kind: Literal["pypi", "npm", "git", "archive", "file"]
    name: str
    version: str = ""
    """For a repository, the commit."""
    artifact: str = ""
    """The name of the file that was read."""
    digest: str = ""
    """Such as `sha256:...`."""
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
