"""A parsed TOML table that checks its values and can name the line of a fault."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime

import tomli

from blast_radius.declarations.source import Source, likely_spelling
from blast_radius.model.errors import GateError

Place = tuple[str | int, ...]

_PART = r"""[\w-]+|"[^"]*"|'[^']*'"""
_DOTTED = rf"(?:{_PART})(?:\s*\.\s*(?:{_PART}))*"
_HEADER = re.compile(rf"\s*(\[\[?)\s*({_DOTTED})\s*\]")
_ASSIGNMENT = re.compile(rf"\s*({_DOTTED})\s*=")
_MAX_KEY_DEPTH = 8


class Table:
    def __init__(self, source: Source, values: dict[str, object], lines: dict[Place, int], place: Place = ()):
        self.source = source
        self.values = values
        self._lines = lines
        self._place = place

    @classmethod
    def parse(cls, source: Source) -> "Table":
        text = source.text()
        try:
            return cls(source, tomli.loads(text), _index_lines(text))
        except tomli.TOMLDecodeError as error:
            raise source.syntax_error("TOML", error) from error
        except (RecursionError, ValueError) as error:
            raise source.error(1, "the TOML is nested too deeply or holds too long a number") from error

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def line(self, key: str = "") -> int:
        """The key's line, or else that of the nearest table round it."""
        place = (*self._place, key)
        while place and place not in self._lines:
            place = place[:-1]
        return self._lines.get(place, 1)

    def error(self, key: str, cause: str) -> GateError:
        return self.source.error(self.line(key), cause)

    def allow_only(self, known: Sequence[str]) -> None:
        for key in self.values:
            if key not in known:
                raise self.error(key, f"unknown key {key!r}; {_suggestion(key, known)}")

    def check_choice(self, key: str, value: str, known: Sequence[str]) -> None:
        if value not in known:
            raise self.error(key, f"{key} cannot be {value!r}; {_suggestion(value, known)}")

    def text(self, key: str) -> str:
        value = self.values.get(key, "")
        if not isinstance(value, str):
            raise self.error(key, f"{key} must be text in quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.error(key, f'{key} must be a list of text, such as {key} = ["..."]')
        return tuple(value)

    def day(self, key: str) -> date | None:
        value = self.values.get(key)
        if value is None:
            return None
        try:
            return datetime.fromisoformat(str(value)).date()
        except ValueError as error:
            raise self.error(key, f"{key} is {value!r}; write a date such as 2030-12-31") from error

    def table(self, key: str) -> "Table":
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            example = f'{key}.shell = ["..."]' if key == "model-controls" else f"[{key}]"
            raise self.error(key, f"{key} must be a table, such as {example}")
        return Table(self.source, value, self._lines, (*self._place, key))

    def tables(self, key: str) -> list["Table"]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise self.error(key, f"{key} must be written as [[{key}]] tables")
        return [Table(self.source, item, self._lines, (*self._place, key, n)) for n, item in enumerate(value)]


def _suggestion(word: str, known: Sequence[str]) -> str:
    meant = likely_spelling(word, known)
    return f"did you mean {meant!r}?" if meant else f"expected one of: {', '.join(known)}"


def _index_lines(text: str) -> dict[Place, int]:
    """Where headers and keys stand, which the parser does not tell. Used only to point at them."""
    lines: dict[Place, int] = {}
    repeats: Counter[Place] = Counter()
    table: Place = ()
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            table = ()
            parts = _parts(header[2])
            for depth, part in enumerate(parts, 1):
                table += (part,)
                if header[1] == "[[" and depth == len(parts):
                    repeats[table] += 1
                if table in repeats:
                    table += (repeats[table] - 1,)
            place = table
        elif assignment := _ASSIGNMENT.match(line):
            place = (*table, *_parts(assignment[1]))
        else:
            continue
        for length in range(1, len(place) + 1):
            lines.setdefault(place[:length], number)
    return lines


def _parts(dotted: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, dotted)[:_MAX_KEY_DEPTH]]
