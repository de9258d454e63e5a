"""Reads the text, places and children of tree-sitter nodes."""

import re
from array import array
from bisect import bisect_left

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.allowance import LimitError

MOST_PARTS = 100_000
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([0-7]{1,3})|(\r\n|.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": "", "\r": ""}
_CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")
# These leave their operand's value as it is.
_TRANSPARENT = frozenset(
    {"parenthesized_expression", "await_expression", "as_expression", "satisfies_expression"}
    | {"non_null_expression", "instantiation_expression", "type_assertion"}
)


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._long_rows = {row for row, line in enumerate(data.split(b"\n")) if len(line) > ir.LONG_LINE}
        has_columns = self._long_rows and not data.isascii()
        found = _CONTINUATION_BYTE.finditer(data if has_columns else b"")
        self._continuations = array("I", map(re.Match.start, found))

    def text(self, node: Node) -> str:
        return unescape(self.raw(node))

    def raw(self, node: Node) -> str:
        return self.data[node.start_byte : node.end_byte].decode()

    def place(self, node: Node) -> int:
        row, column = node.start_point
        if row not in self._long_rows:
            return row + 1
        end = node.start_byte  # Tree-sitter counts columns in bytes.
        extra = bisect_left(self._continuations, end) - bisect_left(self._continuations, end - column)
        return ir.position(row + 1, column - extra + 1)


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(min(int(digits, 16), 0x10FFFF))
    return chr(int(escape[4], 8)) if escape[4] else _LETTERS.get(escape[5], escape[5])


def parts(node: Node) -> list[Node]:
    """The children that are neither punctuation nor comments."""
    if node.named_child_count > MOST_PARTS:
        raise LimitError(f"is over the limit of {MOST_PARTS:,} items in one list, object or block")
    return [child for child in node.named_children if not child.is_extra]


def field(node: Node, name: str) -> Node:
    """A child that the grammar requires."""
    child = node.child_by_field_name(name)
    assert child is not None, f"{node.type} has no {name}"
    return child


def has_keyword(node: Node, keyword: str) -> bool:
    return any(child.type == keyword for child in node.children)


def bare(node: Node) -> Node:
    """Without the brackets, casts and `await` around it."""
    while node.type in _TRANSPARENT:
        node = parts(node)[-1 if node.type == "type_assertion" else 0]
    return node
