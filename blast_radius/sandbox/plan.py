"""What a sandbox's settings are made from, and the notes that are taken on the way."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from blast_radius.model.errors import GateError
from blast_radius.model.sensitivity import is_secret_name

VARIABLE = re.compile(r"\$\{env:([^}]*)\}")
"""A part of a target that is a variable's value."""

NoteKind = Literal["denied", "wider", "setup"]
Grants = dict[str, "Need | None"]
"""Each host, path or name that is allowed, with the need behind it. None where the user supplied it."""


class Supplied(Struct, frozen=True, kw_only=True):
    """What the scan cannot know."""

    hosts: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    programs: Sequence[str] = ()
    env: Mapping[str, str | None] = {}
    """Variables to let through, with their values where those are known."""
    workdir: Path | None = None
    """Where the server will be started."""
    root: Path | None = None
    """Where it is installed."""


class Need(NamedTuple):
    key: str
    """That of a manifest, or `stat`."""
    target: str
    place: str


class Note(NamedTuple):
    kind: NoteKind
    message: str
    needs: list[Need]
    """Those that the message is about, if any."""


class Plan:
    def __init__(self, needs: Sequence[Need], supplied: Supplied, is_printable: Callable[[str], bool]) -> None:
        self.supplied = supplied
        self._needs = needs
        self._is_printable = is_printable
        self._notes: dict[tuple[NoteKind, str], list[Need]] = {}

    @property
    def notes(self) -> list[Note]:
        return [Note(*key, list(dict.fromkeys(needs))) for key, needs in self._notes.items()]

    def needs(self, *keys: str) -> list[Need]:
        return [need for need in self._needs if need.key in keys]

    def note(self, kind: NoteKind, message: str, *needs: Need | None) -> None:
        self._notes.setdefault((kind, message), []).extend(filter(None, needs))

    def note_each(self, kind: NoteKind, message: str, needs: Iterable[Need | None]) -> None:
        for need in filter(None, needs):
            self.note(kind, message, need)

    def filled(self, target: str) -> str:
        """The target with the values that the user gave. A secret's value is never put in."""
        return VARIABLE.sub(
            lambda part: (not is_secret_name(part[1]) and self.supplied.env.get(part[1])) or part[0], target
        )

    def expressible(self, grants: Grants, forbidden: str = "") -> Grants:
        """Leave out what holds a character that has a meaning in the format, and what must not be printed."""
        kept: Grants = {}
        for text, need in sorted(grants.items()):
            if self._is_printable(text) and not set(text).intersection(forbidden):
                kept[text] = need
                continue
            cause = f"holds one of {' '.join(forbidden)}" if self._is_printable(text) else "is not safe to print"
            if need is None:
                raise GateError(f"a path or name that was given cannot be put in these settings, as it {cause}")
            self.note("denied", f"Cannot be put in these settings, as it {cause}", need)
        return kept


def unfilled(option: str) -> str:
    return f"Depends on a variable. Give its value with --env NAME=VALUE, or use {option}."


def not_fixed(option: str, is_supplied: bool) -> str:
    """The note on a target that is unknown or chosen by the model."""
    advice = "Only what you named is added for it." if is_supplied else f"Say what to allow with {option}."
    return f"Not fixed in the source. {advice}"
