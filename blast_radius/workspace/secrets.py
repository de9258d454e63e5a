"""Finds the secrets that a server's entry spells out, in order to name them and to keep their values out of sight."""

import re
from collections.abc import Iterator
from itertools import pairwise

from blast_radius.model.sensitivity import is_secret_name
from blast_radius.reports.secrets import MASK, mask_text
from blast_radius.workspace.records import Entry

FORGES = ("github.com", "gitlab.com")

_REFERS = re.compile(r"(?:\w+ )?(?:\$\{[^}]*\}|\$\w+|%\w+%|op://.*)")
_NAMED = re.compile(r"-{0,2}([A-Za-z][\w-]*)(?:=|: ?(?!/))(.+)", re.DOTALL)
_OPTION = re.compile(r"--[A-Za-z][\w-]*")
_URL_PARTS = re.compile(r"://[^/\s:]*:([^/\s]+)@|[?&]([\w-]+)=([^\s&]+)")
_SETTING = re.compile(r"true|false|yes|no|on|off|none|\d{1,4}|", re.IGNORECASE)
# A whole line that was given as one argument is taken for the name of a file.
_JOINED_OPTIONS = re.compile(r" -\S.*", re.DOTALL)
# Private hosts of packages take a key there.
_URL_FOLDERS = re.compile(r"(://(?:[^/\s]*@)?([^/\s]+))/[^\s?#]+/")
_SHORTEST = 6


def literal_secrets(entry: Entry) -> dict[str, str]:
    """Each value, with the name that it stands under."""
    found = {}
    for name, value in _named_values(entry):
        is_secret = is_secret_name(name) or name.lower().endswith("authorization") or mask_text(value) == MASK
        if is_secret and not (_REFERS.fullmatch(value) or _SETTING.fullmatch(value) or value.startswith(("/", "~"))):
            found[value] = name
    return found


def without_secrets(text: str, entry: Entry) -> str:
    for value in sorted(literal_secrets(entry), key=len, reverse=True):
        edge = "" if len(value) >= _SHORTEST else r"\b"
        text = re.sub(edge + re.escape(value) + edge, MASK, text, flags=re.IGNORECASE)
    return text


def scrubbed(text: str, entry: Entry) -> str:
    """For a message that may quote the launch line."""
    for word in entry.argv:
        if options := _JOINED_OPTIONS.search(word):
            text = re.sub(re.escape(options[0]), " ...", text, flags=re.IGNORECASE)
    text = _URL_FOLDERS.sub(lambda url: url[0] if url[2] in FORGES else f"{url[1]}/.../", text)
    return mask_text(re.sub(r"(?<!\w)(-[\w-]+=)\S+", rf"\1{MASK}", without_secrets(text, entry)))


def _named_values(entry: Entry) -> Iterator[tuple[str, str]]:
    words = [*entry.argv, *(word for each in entry.argv if " " in each for word in each.split())]
    yield from (("an argument", word) for word in words)
    yield from ((name, value) for name, value in pairwise(words) if _OPTION.fullmatch(name) and value[:1] != "-")
    yield from ((named[1], named[2]) for word in words if (named := _NAMED.fullmatch(word)))
    for text in (*words, *entry.env.values(), entry.url):
        for password, name, value in _URL_PARTS.findall(text):
            yield ("a URL's password", password) if password else (name, value)
    yield from entry.env.items()
    yield from entry.headers.items()
