"""What a command brings in besides the code that was opened."""

from msgspec.structs import replace

from blast_radius.model.inventory import BlindSpot, Dependency
from blast_radius.model.origin import OpenTarget
from blast_radius.sources.launch import Launch

_LANGUAGES = {"pypi": "python", "npm": "javascript"}


def with_extras(opened: OpenTarget, launch: Launch, where: str) -> OpenTarget:
    """All that the launch runs but for its server is a blind spot."""
    others = [part for part in launch.others if part != launch.server]
    spots = [
        BlindSpot("unreadable", part.label, f"{where} also brings in {part.label}; scan that too") for part in others
    ]
    spots += [
        BlindSpot("unreadable", option, f"{option} in {where} changes which code runs, and was not followed")
        for option in launch.unfollowed
    ]
    added = {
        part.label: Dependency(part.name, part.spec, "", language=_LANGUAGES[part.kind])
        for part in others
        if part.kind in _LANGUAGES
    }
    return replace(opened, added=opened.added | added, blind_spots=tuple(dict.fromkeys([*opened.blind_spots, *spots])))
