"""Refuses a large file before it is parsed, since libcst takes over a kilobyte of memory for each token."""

import re
from itertools import islice

from blast_radius.frontends.allowance import Allowance

_MOST_TOKENS = 400_000
# The parser keeps a copy of blank lines and comments for each block that ends after them.
_MOST_LINES = 100_000
# A closing quote is optional, so that no text is scanned twice.
_TOKEN = re.compile(
    r"""(?P<formatted>(?i:r?[ft]|[ft]r))?(?:(?P<long>'''|\"\"\")(?:[^'"\\]++|\\.|(?!(?P=long)).)*+(?P=long)?"""
    r"""|'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?)|\#[^\n]*+\n?|\w++|[\S\n]""",
    re.DOTALL,
)
_WORD_OR_SIGN = re.compile(r"\w++|\S")


def check_size(source: str) -> None:
    """Tokens are estimated: a comment or a line end is one, and a formatted string is code from its first field on."""
    if len(source) <= _MOST_TOKENS and source.count("\n") <= _MOST_LINES:
        return
    tokens, lines = Allowance(_MOST_TOKENS, "tokens"), Allowance(_MOST_LINES, "lines outside strings")
    for token in _TOKEN.finditer(source):
        tokens.spend()
        if source[token.end() - 1] == "\n":
            lines.spend()
        if token["formatted"] and (field := source.find("{", *token.span())) >= 0:
            tokens.spend(sum(1 for _ in islice(_WORD_OR_SIGN.finditer(source, field, token.end()), _MOST_TOKENS)))
