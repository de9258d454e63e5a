"""Rewrites valid code that the grammars reject or misread. All else keeps its place."""

import re

from tree_sitter import Node

_TEXT = rb"""(?:'[^'\n]*'|"[^"\n]*")"""
# The first group is blanked. Where a type has to remain, the group is named `type`.
_UNSUPPORTED = [
    re.compile(pattern)
    for pattern in (
        rb"\bexport\s+(type)\s*\*",
        rb"\bimport\s+(defer)\s*\*",
        rb"\bfrom\s*" + _TEXT + rb" *((?:with|assert)\s*\{\s*type\s*:\s*" + _TEXT + rb"\s*\})",
        rb"[<,]\s*((?:in +out|in|out) +)(?=\w+\s*(?:[,>=]|extends\b))",
        rb"\bstatic +(accessor) +[\w#]",
        rb"\w(<[\w\s.,:;?|\[\]{}<>]{1,500}>)`",
        rb"<\s*(?P<type>typeof +import\(" + _TEXT + rb"\))",
        rb"(?P<type>\bimport\(" + _TEXT + rb"\))\.[A-Z]",
    )
]
_NOT_CODE = ("string_fragment", "comment", "regex_pattern", "jsx_text")
_USING = re.compile(rb"using(?=[ \t]+[\w$]+\s*(?:=[^=]|:|of\b))")
_BEFORE_USING = re.compile(rb"(?<![\w$.])(?:await[ \t]{1,8})?\Z")


def with_plain_declarations(source: bytes, root: Node) -> bytes:
    """`using x = ...` as `const x = ...`. The grammar for TypeScript takes it for an assignment to a global."""
    result = bytearray(source)
    for found in _USING.finditer(source):
        start, end = found.span()
        before = _BEFORE_USING.search(source, max(start - 16, 0), start)
        if before and _is_code(root, start):
            result[before.start() : end] = b"const".rjust(end - before.start())
    return bytes(result)


def _is_code(root: Node, start: int) -> bool:
    token = root.descendant_for_byte_range(start, start + 1)
    return token is not None and token.type not in _NOT_CODE


def without_unsupported_types(source: bytes, root: Node) -> bytes:
    """Blanks out TypeScript that does nothing at run time, on the lines that have an error."""
    broken = _broken_rows(root)
    result = bytearray(source)
    for found in (found for pattern in _UNSUPPORTED for found in pattern.finditer(source)):
        start, end = found.span(1)
        token = root.descendant_for_byte_range(start, start + 1)
        if token and token.type not in _NOT_CODE and token.start_point.row in broken:
            result[start:end] = re.sub(rb"[^\n]", b"_" if found.lastgroup else b" ", found[1])
    return bytes(result)


def _broken_rows(root: Node) -> set[int]:
    rows: set[int] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_error or not inner:
            rows.update(range(node.start_point.row, node.end_point.row + 1))
        else:
            pending += inner
    return rows
