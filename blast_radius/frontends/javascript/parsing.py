"""Turns one JavaScript or TypeScript file into IR. It runs in a worker process."""

import codecs
import re
from functools import cache

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from blast_radius import ir
from blast_radius.frontends.javascript.exports import lower_module
from blast_radius.frontends.javascript.repairs import with_plain_declarations, without_unsupported_types
from blast_radius.frontends.trees import Trees
from blast_radius.frontends.workers import ParseError

# It ends a line, a comment and a shebang in JavaScript, but not always in the grammar.
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_MOST_PARSER_STEPS = 14_000_000
_GRAMMARS = {
    "JavaScript": tree_sitter_javascript.language,
    "TypeScript": tree_sitter_typescript.language_typescript,
    "TSX": tree_sitter_typescript.language_tsx,
}


@cache
def _parser(grammar: str) -> Parser:
    return Parser(Language(_GRAMMARS[grammar]()))


def lower(data: bytes, path: str) -> ir.Function:
    suffix = path.rpartition(".")[2].lower()
    grammar = {"tsx": "TSX", "ts": "TypeScript", "mts": "TypeScript", "cts": "TypeScript"}.get(suffix, "JavaScript")
    # As in Node.js, bytes that are not UTF-8 stand for the replacement character.
    source = data.removeprefix(codecs.BOM_UTF8).decode(errors="replace").encode()
    source = _LONE_RETURN.sub(b"\n", source)
    source = source.replace(b"\0", "\ufffd".encode())  # Text may hold a NUL, which the parser takes for the end.
    trees = Trees(_MOST_PARSER_STEPS)
    root = trees.parse(_parser(grammar), source)
    if root.has_error and source.startswith(b"#!"):  # A script's name need not say that it is TypeScript.
        root = min(root, trees.parse(_parser("TypeScript"), source), key=lambda tree: tree.has_error)
    if (grammar != "JavaScript" or root.has_error) and (plain := with_plain_declarations(source, root)) != source:
        source, root = plain, trees.parse(_parser(grammar), plain)
    if root.has_error and grammar != "JavaScript":
        source = without_unsupported_types(source, root)
        root = trees.parse(_parser(grammar), source)
    if root.has_error:
        raise ParseError(f"is not valid {grammar}", _first_error(root).start_point.row + 1)
    return lower_module(root, source)


def _first_error(node: Node) -> Node:
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    return node
