"""What every way of fetching a target is given."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from blast_radius.cache import Store
from blast_radius.model.errors import GateError
from blast_radius.sources.launch.record import Settings

MAX_DOWNLOAD_BYTES = 500_000_000
TOO_LARGE = f"refused, since it is larger than the limit of {MAX_DOWNLOAD_BYTES // 10**6} MB for a download"


class Unavailable(GateError):
    """A server could not be reached or was in trouble, so a later try may work."""


class Context(Struct, frozen=True):
    folder: Path
    """An empty one to work in, which outlives the call."""
    store: Store
    say: Callable[[str], None]
    installer: str = ""
    settings: Settings = {}
    """From a launch line."""
