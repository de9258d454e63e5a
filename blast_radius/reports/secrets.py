"""Masks secrets that a target's source spells out, so that a report can go in a public log."""

import re

from blast_radius.model.sensitivity import is_secret_name

MASK = "***"

_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s/\"']+(?=@)")
# No part may scan a long word again from each hyphen in it: that would take quadratic time.
_KNOWN_TOKEN = re.compile(
    r"\b(?:(?:sk|pk|rk|xox[a-z]|glpat|gh[pousr]|github_pat|pypi|npm|hf)[-_](?=[\w-]{0,64}[A-Z\d])[\w-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|(?<!-)eyJ[\w-]{8,}+\.[\w.-]{8,})"
)
_QUERY_PARAMETER = re.compile(r"(?<=[?&])(?P<name>[\w-]+)=(?P<value>[^\s&\"'{}]+)")

_LITERAL = re.compile(
    r"""(?P<quote>\"{3}|'{3}|["'`])(?P<value>(?:\\.?|[^\\\n])*?)(?P<end>(?P=quote)|$)""", re.MULTILINE
)
_ASSIGNED = r"""["']?\]?\s*(?::[\w\s\[\]|.]+=|[=!]?=|:)\s*"""
_LEAD_INS = [
    re.compile(rf"(?<![\w-])(?P<name>[\w-]++){lead_in}[rbfuRBFU]{{0,2}}\Z")
    for lead_in in (
        _ASSIGNED,  # key = , key: str = , "key": , environ["KEY"] =
        _ASSIGNED + r"(?:SecretStr\(|Field\((?:default=)?|\()\s*",
        _ASSIGNED + r"""[\w.]*\(\s*(?:"[^"]*"|'[^']*'|\w+),\s*""",  # auth=("user", , key = get("name",
        r"""["'],\s*(?:default=)?""",  # getenv("KEY", , ["--password",
        r"""["']?[)\]]?(?:\s+or\s+|\s*(?:\|\||\?\?)=?\s*)""",  # getenv("KEY") or , env.KEY ??
    )
]
"""What stands between a name and a literal that is its value."""
_NAMED_VALUE = re.compile(r"""(?<![\w-])(?P<name>[\w-]+)(?:=|: ?)(?P<value>(?:Bearer |Basic )?[^\s&"'{}]+)""")
_QUOTED_VALUE = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]++)["']?(?:[:=]|\|\||\?\?)["'`](?P<value>[^\s"'`+,;)$][^"'`]*)"""
)
_SHELL_VALUE = re.compile(
    r"""(?<![\w-])(?P<name>--[\w-]++(?= )|[\w-]++(?=:?[-=]))(?:=|:-|:=| +)(?P<value>[^\s"'`$(;&|}-][^\s"';&|}]*)"""
)
_SHELL_LOGIN = re.compile(r"""(?<!\S)((?:-u|--user)[ =]["']?[^\s:"']+:)[^\s"'$]+""")
_SCHEME_VALUE = re.compile(r"\b(Bearer|Basic) [\w.~+/=-]{6,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9+]{20,}={0,2}")
_VARIABLE_NAME = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_TEMPLATE = re.compile(r"(?:\w+ )?\$?\{[\w.]+\}")


def mask_text(text: str) -> str:
    """Mask what is certainly a secret. Hosts, paths and names come through unchanged."""
    text = _KNOWN_TOKEN.sub(MASK, _URL_CREDENTIALS.sub(MASK, text))
    return _QUERY_PARAMETER.sub(_mask_named_value, text)


def mask_source(line: str) -> str:
    """Mask whatever in a line of code may be a secret."""
    line = _LITERAL.sub(_mask_literal, mask_text(line))
    return _LONG_WORD.sub(_mask_random_word, _SCHEME_VALUE.sub(rf"\1 {MASK}", line))


def mask_shell(line: str) -> str:
    """Like `mask_source`, for a language in which values need no quotes."""
    return _SHELL_LOGIN.sub(rf"\1{MASK}", _SHELL_VALUE.sub(_mask_named_value, mask_source(line)))


def mask_fragment(code: str) -> str:
    """Mask named values without pairing quotes, which goes wrong for all the rest of a minified line after `/"/`."""
    return _QUOTED_VALUE.sub(_mask_named_value, code)


def _names_secret(name: str) -> bool:
    return is_secret_name(name) or name.lower().lstrip("-") in ("auth", "authorization", "key", "pwd", "sig")


def _mask_named_value(match: re.Match[str]) -> str:
    return match[0].removesuffix(match["value"]) + MASK if _names_secret(match["name"]) else match[0]


def _mask_literal(literal: re.Match[str]) -> str:
    value = literal["value"]
    before = literal.string[max(0, literal.start() - 160) : literal.start()]
    names = [match["name"] for lead_in in _LEAD_INS if (match := lead_in.search(before))]
    only_refers = not value or _VARIABLE_NAME.fullmatch(value) or _TEMPLATE.fullmatch(value)
    if any(map(_names_secret, names)) and not only_refers:
        value = MASK
    return literal["quote"] + _NAMED_VALUE.sub(_mask_named_value, value) + literal["end"]


def _mask_random_word(word: re.Match[str]) -> str:
    # Identifiers such as `OAuth2PasswordBearer` have few digits.
    return MASK if sum(character.isdigit() for character in word[0]) >= 3 else word[0]
