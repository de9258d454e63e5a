"""Reads a target that is not a path on this machine."""

import re
from contextlib import suppress

from blast_radius.model.errors import GateError
from blast_radius.sources.launch import Launch, parse_line
from blast_radius.sources.parts import ARCHIVE_SUFFIXES, URL, npm_part, python_part, url_part, without_credentials

_PACKAGE_NAME = re.compile(r"(?P<scope>@[\w.-]+/)?\w[\w.-]*(?:[@=].*)?")


def parse_target(text: str) -> Launch:
    if launch := _parse(text.strip()):
        return launch
    name, hint = shown(text), ""
    if (package := _PACKAGE_NAME.fullmatch(name)) and not name.lower().endswith(ARCHIVE_SUFFIXES):
        hint = (
            f". For a package, give npm:{name}"
            if package["scope"]
            else f". For a package, give pypi:{name} or npm:{name}"
        )
    raise GateError(f"{name}: no such folder or file{hint}")


def shown(text: str) -> str:
    text = text.strip()
    with suppress(GateError):
        if launch := parse_line(text):
            return launch.server.label
    # In a command that is not understood, any option or variable may hold a secret.
    return without_credentials(re.sub(r"(?s)(?:\s+-|(?:^|\s+)\w+=(?!=)).*", " ...", text)).strip()


def _parse(text: str) -> Launch | None:
    scheme, _, rest = text.partition(":")
    if rest and scheme.lower() in ("pypi", "npm"):
        return Launch((python_part if scheme.lower() == "pypi" else npm_part)(rest))
    return Launch(url_part(text)) if URL.match(text) else parse_line(text)
