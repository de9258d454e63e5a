"""How targets are spelt in a declaration. `init`, the suggested fixes and the matcher must agree on it."""

import re
from collections.abc import Iterable
from typing import Literal

from blast_radius.model.declaration import Key
from blast_radius.model.inventory import MODEL_CHOSEN, UNKNOWN, Tool

Style = Literal["host", "path", "program", "name"]

STAR = "<star>"
"""A `*` that is part of the target, and no wildcard."""
VARIABLE = "${env:"
URL_OR_PORT = re.compile(r"[a-z][a-z0-9+.-]*://.*|[^:]+:\d+", re.IGNORECASE)

_STYLES: dict[Key, Style] = {
    "hosts": "host",
    "listen": "host",
    "programs": "program",
    "shell": "program",
    "native": "program",
    "read": "path",
    "write": "path",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_VARIABLES = re.compile(r"(\$\{env:[^}]*\})")


def style_of(key: Key) -> Style:
    return _STYLES.get(key, "name")


def normalise(text: str, style: Style) -> str:
    """One spelling for the ways of writing the same entry."""
    if style == "path":
        return _normalise_path(text)
    if style == "host":
        parts = _VARIABLES.split(text.rstrip("."))
        return "".join(part if index % 2 else part.lower() for index, part in enumerate(parts))
    return text


def exact_entry(pattern: str, style: Style) -> str:
    """The entry that covers this target and is no wildcard."""
    # TOML cannot hold a lone surrogate, even as an escape.
    escaped = _SURROGATE.sub(lambda match: f"<u+{ord(match[0]):x}>", pattern.replace("*", STAR))
    entry = normalise(escaped, style)
    if style == "host" and URL_OR_PORT.fullmatch(entry):
        # The reader takes this form for a person's slip.
        return normalise(entry.replace(":", "<u+3a>"), style)
    return entry


def tool_entry(tool: Tool) -> str:
    name = exact_entry(tool.name.replace("*", UNKNOWN), "name")
    return name if tool.kind == "tool" else f"{tool.kind}:{name}"


def toml_string(text: str) -> str:
    return '"' + "".join(_toml_character(character) for character in text) + '"'


def toml_list(texts: Iterable[str]) -> str:
    return "[" + ", ".join(toml_string(text) for text in texts) + "]"


def _toml_character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def _normalise_path(text: str) -> str:
    segments: list[str] = []
    for segment in text.split("/"):
        if segment == ".." and segments and _is_one_folder(segments[-1]):
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    # The root is `/.`, since `/` would declare everything below it.
    return ("/" if text.startswith("/") else "") + ("/".join(segments) or ".")


def _is_one_folder(segment: str) -> bool:
    """Whether a following `..` surely cancels it."""
    stands_for_more = any(mark in segment for mark in (UNKNOWN, MODEL_CHOSEN, "${", "**"))
    return not (stands_for_more or segment == ".." or segment.startswith("~"))
