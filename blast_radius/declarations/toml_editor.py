"""Adds to a TOML file and leaves the rest as it was.

tomlkit edits one section at a time. Given the whole file, it would pull scattered `[[tables]]` together, and put a new
key below the comment that introduces the next table.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import tomli
import tomlkit
from msgspec import Struct
from tomlkit.items import InlineTable

from blast_radius.declarations.render import LINE_WIDTH, assignment
from blast_radius.declarations.toml_table import Place
from blast_radius.model.notation import toml_list, toml_string

_BOM = "\ufeff"
_STAND_IN = "blast-radius-new-key"
_HEADER_WITH_COMMENTS = re.compile(r"^(?:[ \t]*#.*\n)*+(?P<header>[ \t]*\[.*)?", re.MULTILINE)


class _Section(Struct):
    """A header, the comments just above it, and its keys."""

    place: Place
    text: str


class TomlEditor:
    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        # A file with mixed line ends keeps each, and gains plain ones.
        self._line_end = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._sections = _split(text.removeprefix(_BOM).replace(self._line_end, "\n"))

    def text(self) -> str:
        return self._bom + "".join(section.text for section in self._sections).replace("\n", self._line_end)

    def extend(self, table: Place, key: tuple[str, ...], entries: Sequence[str], comment: str = "") -> None:
        """Add to a list, making it if need be. The comment goes above a table that has to be made too."""
        place = (*table, *key)
        section, document, trail = self._locate(place)
        if len(trail) > len(place):
            _append(trail[-1], entries)
            section.text = tomlkit.dumps(document)
        elif inline := [depth for depth, holder in enumerate(trail) if isinstance(holder, InlineTable)]:
            # tomlkit garbles a dotted key that is added to `{ ... }`, so a plain one holds the place.
            trail[inline[-1]].append(_STAND_IN, tomlkit.value(toml_list(entries)))
            section.text = tomlkit.dumps(document).replace(_STAND_IN, _dotted(place[inline[-1] :]))
        elif len(trail) <= len(table):
            self._insert(table, [*filter(None, [comment]), f"[{_dotted(table)}]", assignment(_dotted(key), entries)])
        else:
            keys = section.text.rstrip()
            line_end, _, blank_lines = section.text[len(keys) :].partition("\n")
            added = assignment(_dotted(place[len(section.place) :]), entries)
            section.text = f"{keys}{line_end}\n{added}\n{blank_lines}"

    def add_table(self, array: Place, lines: Sequence[str]) -> None:
        """Add a table, given as its `key = value` lines, to an array of them."""
        section, document, trail = self._locate(array)
        is_inline = len(trail) > len(array)
        if is_inline and not trail[-1] and not any(isinstance(holder, InlineTable) for holder in trail):
            # `tools = []` gives way to the tables; a comment on it stays.
            empty = rf"""(?m)^[^#\n]*\b{array[-1]}["']?[ \t]*=[ \t]*\[\s*\][ \t]*(?:\r?\n)?"""
            section.text, removed = re.subn(empty, "", section.text, count=1)
            is_inline = not removed
        if is_inline:
            trail[-1].append(tomlkit.value("{ " + ", ".join(re.sub(r"\n *", "", line) for line in lines) + " }"))
            section.text = tomlkit.dumps(document)
        else:
            self._insert((*array, len(self._sections)), [f"[[{_dotted(array)}]]", *lines])

    def _locate(self, place: Place) -> tuple[_Section, tomlkit.TOMLDocument, list[Any]]:
        """The section that is to hold a place, its tree, and what stands at each step that exists."""
        holding = (section for section in self._sections if place[: len(section.place)] == section.place)
        section = max(holding, key=lambda section: len(section.place))
        document = tomlkit.parse(section.text)
        trail: list[Any] = [document]
        for depth, step in enumerate(place):
            holder = trail[-1]
            if isinstance(step, int):
                # On its own, a section is the first table of its array, or stands under a plain table.
                trail.append(holder[step if depth >= len(section.place) else 0] if isinstance(holder, list) else holder)
            elif step in holder:
                trail.append(holder[step])
            else:
                break
        return section, document, trail

    def _insert(self, place: Place, lines: Sequence[str]) -> None:
        """Put a new section after the last of its nearest kin."""
        index = max(range(len(self._sections)), key=lambda n: (_shared_steps(self._sections[n].place, place), n))
        before = self._sections[index]
        while before.text and not before.text.endswith(("\n\n", "\n\r\n")):
            before.text += "\n"
        ending = "\n" if index == len(self._sections) - 1 else "\n\n"
        self._sections.insert(index + 1, _Section(place, "\n".join(lines) + ending))


def _split(text: str) -> list[_Section]:
    sections, start = [_Section((), "")], 0
    counts: Counter[Place] = Counter()
    for match in _HEADER_WITH_COMMENTS.finditer(text):
        # What looks like a header may lie in a long string or list, and then what precedes it is unfinished.
        if match["header"] and _is_complete(text[start : match.start("header")]):
            end = match.start() if _is_complete(text[start : match.start()]) else match.start("header")
            sections[-1].text, start = text[start:end], end
            sections.append(_Section(_place_of(match["header"], counts), ""))
    sections[-1].text = text[start:]
    return sections


def _is_complete(text: str) -> bool:
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError:
        return False
    return True


def _place_of(header: str, counts: Counter[Place]) -> Place:
    place: Place = ()
    value: Any = tomli.loads(header.rstrip())
    while value and isinstance(value, dict):
        ((key, value),) = value.items()
        place += (key,)
        counts[place] += isinstance(value, list)
        if counts[place]:
            place += (counts[place] - 1,)
    return place


def _append(array: Any, entries: Sequence[str]) -> None:
    for entry in entries:
        array.append(tomlkit.value(toml_string(entry)))
    if "\n" not in array.as_string() and len(array.as_string()) > LINE_WIDTH:
        array.multiline(True)


def _dotted(place: Place) -> str:
    return ".".join(step for step in place if isinstance(step, str))


def _shared_steps(one: Place, other: Place) -> int:
    return next(
        (n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
