"""Refuses a file with too many tokens before it is parsed, since libcst takes over a kilobyte of memory for each."""

import re
from itertools import islice

from blast_radius.frontends.allowance import Allowance

_MOST_TOKENS = 400_000
# A closing quote is optional, so that no text is scanned twice.
_TOKEN = re.compile(
    r"""(?P<formatted>(?i:r?[ft]|[ft]r))?(?:(?P<long>'''|\"\"\")(?:[^'"\\]++|\\.|(?!(?P=long)).)*+(?P=long)?"""
    r"""|'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?)|\#[^\n]*+\n?|\w++|[\S\n]""",
    re.DOTALL,
)
_WORD_OR_SIGN = re.compile(r"\w++|\S")


def check_tokens(source: str) -> None:
    """An estimate: a comment or a line end is one token, and a formatted string is code from its first field on."""
    if len(source) <= _MOST_TOKENS:
        return
    tokens = Allowance(_MOST_TOKENS, "tokens")
    for token in _TOKEN.finditer(source):
        tokens.spend()
        if token["formatted"] and (field := source.find("{", *token.span())) >= 0:
            tokens.spend(sum(1 for _ in islice(_WORD_OR_SIGN.finditer(source, field, token.end()), _MOST_TOKENS)))
