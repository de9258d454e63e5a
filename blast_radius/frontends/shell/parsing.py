"""Turns one shell script, or one `package.json`, into IR."""

import posixpath
from codecs import BOM_UTF8

from blast_radius import ir
from blast_radius.frontends.shell.lifecycle import lower_lifecycle
from blast_radius.frontends.shell.statements import lower_script
from blast_radius.frontends.shell.syntax import Limits, Script
from blast_radius.frontends.workers import ParseError


def lower(data: bytes, path: str) -> ir.Function:
    data = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n" if b"\n" not in data else b"\r")
    if b"\0" in data:
        raise ParseError(
            "holds NUL bytes: it is UTF-16, or has a binary payload", data.count(b"\n", 0, data.index(0)) + 1
        )
    is_package = posixpath.basename(path) == "package.json"
    body = lower_lifecycle(data) if is_package else lower_script(Script(data, Limits()))
    return ir.Function("<module>", 1, (), tuple(body), makes_calls=True)
