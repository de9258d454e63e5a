"""Parses selectors: the expressions with which a rule picks values out of a call."""

import re
from functools import cache
from typing import Literal, NamedTuple

# Each function with its least and greatest number of arguments. The engine implements exactly these.
FUNCTIONS: dict[str, tuple[int, int]] = {
    "annotate": (2, 2),
    "any": (1, 99),
    "append": (2, 2),
    "bind": (2, 2),
    "call": (1, 99),
    "called": (0, 0),
    "captured": (2, 99),
    "chain": (1, 99),
    "command": (1, 99),
    "contains": (2, 2),
    "copy": (1, 1),
    "each": (1, 1),
    "enter": (1, 1),
    "env": (1, 1),
    "expand": (1, 1),
    "extend": (2, 99),
    "fields": (1, 1),
    "filename": (1, 1),
    "files": (1, 99),
    "filter": (2, 2),
    "fold": (1, 99),
    "foreign": (1, 1),
    "format": (1, 99),
    "generated": (0, 99),
    "given": (1, 1),
    "has_member": (2, 2),
    "import": (1, 2),
    "include": (1, 1),
    "included": (1, 1),
    "inherit": (2, 2),
    "instance": (2, 2),
    "is_callable": (1, 1),
    "is_instance": (2, 2),
    "is_subclass": (2, 2),
    "item": (2, 2),
    "items": (1, 1),
    "join": (2, 2),
    "keys": (1, 1),
    "last": (1, 99),
    "list": (0, 99),
    "lookup": (3, 3),
    "map": (2, 3),
    "mapping": (0, 99),
    "member": (2, 2),
    "none": (0, 0),
    "option": (1, 99),
    "members": (2, 2),
    "modules_in": (1, 2),
    "new": (0, 0),
    "options": (1, 99),
    "parent": (1, 1),
    "path": (1, 99),
    "percent": (2, 2),
    "loaded": (1, 1),
    "remove": (1, 2),
    "resolved": (1, 1),
    "printed": (2, 2),
    "record": (1, 99),
    "regex_replace": (3, 3),
    "sequence": (1, 1),
    "set": (3, 3),
    "shared": (1, 1),
    "slice": (3, 3),
    "string": (2, 99),
    "some": (1, 1),
    "stem": (1, 1),
    "store": (3, 3),
    "subclasses": (1, 1),
    "substitute": (1, 99),
    "super": (2, 2),
    "supply": (3, 3),
    "text": (1, 99),
    "unknown": (0, 99),
    "update": (1, 99),
    "url": (2, 2),
    "values": (1, 1),
    "variables": (1, 1),
    "visit": (2, 3),
    "word_split": (1, 1),
    "words": (0, 99),
    "zip": (0, 99),
}

Kind = Literal[
    "position",
    "rest",
    "keyword",
    "keywords",
    "self",
    "literal",
    "first",
    "function",
    "member",
    "item",
    "elements",
    "spread",
    "spread_keywords",
    "named",
]


class Selector(NamedTuple):
    kind: Kind
    name: str = ""
    position: int = 0
    operands: tuple["Selector", ...] = ()


_TOKEN = re.compile(r"'[^']*'|\d+:?|[A-Za-z_]\w*[=:(]?|\*\*|\[\w*\]|\S")


@cache
def parse_selector(text: str) -> Selector:
    """Raises ValueError for text that is not a selector."""
    tokens = ["", *reversed(_TOKEN.findall(text))]
    try:
        selector = _alternatives(tokens)
        _expect(tokens, "")
    except ValueError as error:
        raise ValueError(f"selector {text!r}: {error}") from None
    return selector


def _expect(tokens: list[str], wanted: str) -> None:
    if (found := tokens.pop()) != wanted:
        raise ValueError(f"expected {wanted or 'the end'}, found {found or 'the end'}")


def _alternatives(tokens: list[str]) -> Selector:
    options = [_term(tokens)]
    while tokens[-1] == "|":
        tokens.pop()
        options.append(_term(tokens))
    return options[0] if len(options) == 1 else Selector("first", operands=tuple(options))


def _term(tokens: list[str]) -> Selector:
    selector = _atom(tokens)
    while tokens[-1] == "." or tokens[-1].startswith("["):
        step = tokens.pop()
        if step == ".":
            if not (name := tokens.pop()).isidentifier():
                raise ValueError("expected a name after the dot")
            selector = Selector("member", name, operands=(selector,))
        else:
            selector = Selector("item" if step[1:-1] else "elements", step[1:-1], operands=(selector,))
    return selector


def _atom(tokens: list[str]) -> Selector:
    token = tokens.pop()
    if token.isdigit():
        return Selector("position", position=int(token))
    if token[:-1].isdigit():
        return Selector("rest", position=int(token[:-1]))
    if len(token) > 1 and token[0] == "'":
        return Selector("literal", token[1:-1])
    if token == "self":
        return Selector("self")
    if token == "**":
        return Selector("keywords")
    if token == "(":
        grouped = _alternatives(tokens)
        _expect(tokens, ")")
        return grouped
    if token[:-1].isidentifier() and token[-1] == "=":
        return Selector("keyword", token[:-1])
    if token.endswith("("):
        return _function(token[:-1], tokens)
    raise ValueError(f"unexpected {token or 'end'}")


def _function(name: str, tokens: list[str]) -> Selector:
    if name not in FUNCTIONS:
        raise ValueError(f"there is no function {name}")
    operands: list[Selector] = []
    while tokens[-1] != ")":
        if operands:
            _expect(tokens, ",")
        operands.append(_operand(tokens))
    tokens.pop()
    least, most = FUNCTIONS[name]
    if not least <= len(operands) <= most:
        raise ValueError(f"{name} cannot take {len(operands)} arguments")
    return Selector("function", name, operands=tuple(operands))


def _operand(tokens: list[str]) -> Selector:
    token = tokens[-1]
    if token == "*":
        tokens.pop()
        return Selector("spread", operands=(_alternatives(tokens),))
    if token == "**" and tokens[-2] not in (",", ")"):
        tokens.pop()
        return Selector("spread_keywords", operands=(_alternatives(tokens),))
    if token.endswith(":") and token[:-1].isidentifier():
        tokens.pop()
        return Selector("named", token[:-1], operands=(_alternatives(tokens),))
    return _alternatives(tokens)
