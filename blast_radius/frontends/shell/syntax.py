"""Parses shell text with tree-sitter, and refuses a tree that it had to repair."""

import re
from bisect import bisect_left

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from blast_radius.frontends.allowance import Allowance
from blast_radius.frontends.trees import Trees
from blast_radius.frontends.workers import ParseError

_PARSER = Parser(Language(tree_sitter_bash.language()))
# The grammar ends `a=$b/$c` at the second `$`, and takes `c` for a command. An escaped space can do the same.
# Words are read from the source, so the grammar need not see either.
_LATER_VARIABLE = re.compile(rb"""(?<=[^\s$"'`(){}\[\]<>|&;\\])\$(?=\w)""")
_ESCAPED_SPACE = re.compile(rb"(?<!\\)\\ ")
# Valid forms that the grammar rejects, each with one of the same length that it reads alike.
_RESPELLINGS = (
    (re.compile(rb"(?<=[\d\s])<>"), b">>"),
    (re.compile(rb";&(?=\s*esac\b)"), b";;"),
    (re.compile(rb"(\bfor[ \t]+\w+)[ \t](?=[ \t]*do\b)"), rb"\1;"),
)


class Limits:
    """Those of one file, which the shell text inside it shares."""

    def __init__(self) -> None:
        self.trees = Trees(1_000_000)
        self.commands = Allowance(20_000, "commands")
        self.parts = Allowance(100_000, "parts of words")


class Script:
    """A file, or shell text inside one. With `one_line`, all of it is reported at its first line."""

    def __init__(self, data: bytes, limits: Limits, first_line: int = 1, one_line: bool = False) -> None:
        self.data = data = data + b"\n"
        self.limits = limits
        self.one_line = one_line
        self._first_line = first_line
        self._line_ends = [] if one_line else [match.start() for match in re.finditer(b"\n", data)]
        data = _LATER_VARIABLE.sub(b"_", _ESCAPED_SPACE.sub(b"..", data))
        self.root = limits.trees.parse(_PARSER, data)
        if self.root.has_error:
            for pattern, spelling in _RESPELLINGS:
                data = pattern.sub(spelling, data)
            self.root = limits.trees.parse(_PARSER, data)
        if self.root.has_error:
            offset = min(_first_error(self.root).start_byte, len(data.rstrip()))
            raise ParseError("does not parse as a shell script", self.line_at(offset))

    def line_at(self, offset: int) -> int:
        return self._first_line + bisect_left(self._line_ends, offset)

    def text(self, node: Node) -> str:
        return decoded(self.data[node.start_byte : node.end_byte])

    def inner(self, text: bytes, offset: int) -> "Script":
        """Parse text that stands at this offset, such as that of backquotes."""
        return Script(text, self.limits, self.line_at(offset), self.one_line)

    def substitution_at(self, offset: int) -> Node | None:
        """The `$(...)` or `<(...)` that starts here, if the grammar saw one."""
        opening = self.root.descendant_for_byte_range(offset, offset + 2)
        node = opening.parent if opening and opening.type in ("$(", "<(", ">(") else None
        return node if node and node.type in ("command_substitution", "process_substitution") else None


def decoded(data: bytes) -> str:
    """A shell takes any bytes, so text in another encoding is no error."""
    return data.decode(errors="replace")


def _first_error(node: Node) -> Node:
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    return node
