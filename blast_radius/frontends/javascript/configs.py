"""Reads what `package.json` and `tsconfig.json` say about where an import leads."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from blast_radius.frontends.reading import TargetReader

# Comments and trailing commas, which tsconfig.json allows. Strings are matched so as to be left alone.
_LENIENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=(?:\s|//[^\n]*\n|/\*.*?\*/)*+[}\]])', re.DOTALL)
_MOST_PARENTS = 8


class Configs:
    """One that cannot be read counts as empty: an import that needs it is then unresolved, which is reported."""

    def __init__(self, reader: TargetReader) -> None:
        self._reader = reader
        self.read = cache(self._read)
        self.aliases = cache(self._aliases)

    def _read(self, path: str) -> dict[str, Any]:
        with suppress(ValueError, RuntimeError):
            text = self._reader.settings(path).decode("utf-8-sig", "replace").replace("\r", "\n")
            return msgspec.json.decode(_LENIENT.sub(lambda match: match[1] or "", text), type=dict[str, Any])
        return {}

    def package(self, folder: str) -> dict[str, Any]:
        return self.read(posixpath.join(folder, "package.json"))

    def _aliases(self, folder: str) -> list[tuple[str, str]]:
        """Patterns of specifiers, each with a path from the root, that hold for the files of a folder."""
        found = [(name, posixpath.join(folder, path)) for name, path in entries(self.package(folder).get("imports"))]
        for name in ("tsconfig.json", "jsconfig.json"):
            found += self._compiler_paths(posixpath.join(folder, name), _MOST_PARENTS)
        return found + (self.aliases(posixpath.dirname(folder)) if folder else [])

    def _compiler_paths(self, path: str, room: int) -> list[tuple[str, str]]:
        config, folder = self.read(path), posixpath.dirname(path)
        options = config.get("compilerOptions")
        options = options if isinstance(options, dict) else {}
        base = posixpath.join(folder, str(options.get("baseUrl", "")))
        found = [(name, posixpath.join(base, target)) for name, target in entries(options.get("paths"))]
        found += [("*", posixpath.join(base, "*"))] * ("baseUrl" in options)
        for parent in leaves(config.get("extends")) if room else ():
            parent_path = posixpath.normpath(posixpath.join(folder, parent.removesuffix(".json") + ".json"))
            found += self._compiler_paths(parent_path, room // 2)
        return found


def leaves(value: object) -> Iterator[str]:
    """The paths under any condition."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)


def entries(table: object) -> list[tuple[str, str]]:
    return [(name, path) for name, value in table.items() for path in leaves(value)] if isinstance(table, dict) else []


def expand(aliases: list[tuple[str, str]], specifier: str) -> Iterator[str]:
    for pattern, path in aliases:
        before, star, after = pattern.partition("*")
        if not star and pattern == specifier:
            yield path
        elif star and specifier.startswith(before) and specifier.endswith(after):
            yield path.replace("*", specifier[len(before) : len(specifier) - len(after)])
