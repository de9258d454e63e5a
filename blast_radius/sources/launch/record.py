"""What a launch line brings in."""

from msgspec import Struct

from blast_radius.sources.parts import Part

Settings = dict[str, list[str]]
"""An installer's options, by their long names without the dashes. A flag has the value `true`."""


class Launch(Struct, frozen=True):
    server: Part
    others: tuple[Part, ...] = ()
    """Further code that it installs or starts: `--with` packages, a bridge."""
    arguments: tuple[str, ...] = ()
    """Those for the server, which may hold secrets."""
    installer: str = ""
    """`uv`, `pip` or `npm`: whose configuration applies."""
    settings: Settings = {}
    """The line's own, such as an index, which may hold credentials."""
    unfollowed: tuple[str, ...] = ()
    """The options and variables that change which code runs in a way that is not worked out."""
