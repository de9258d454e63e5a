"""Lowers the scripts of a `package.json` that run when the package is installed."""

import json
import re

from blast_radius import ir
from blast_radius.frontends.shell.runtime import Statements
from blast_radius.frontends.shell.statements import lower_script
from blast_radius.frontends.shell.syntax import Limits, Script
from blast_radius.frontends.workers import ParseError
from blast_radius.model.package_scripts import install_scripts

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")\s*(:\s*)?|[{}]')


def lower_lifecycle(data: bytes) -> Statements:
    text = data.decode()
    scripts = {name: script for name, script in json.loads(text)["scripts"].items() if isinstance(script, str)}
    lines = _lines_of_scripts(text)
    limits = Limits()
    body: Statements = []
    for name in install_scripts(scripts):
        try:
            lowered = lower_script(Script(scripts[name].encode(errors="replace"), limits, lines[name], one_line=True))
        except ParseError as error:
            raise ParseError(f"its {name} script {error}", error.line) from None
        body.append(ir.Try(tuple(lowered), ((),), ()))  # An `exit` ends one script, not the others.
    return body


def _lines_of_scripts(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    keys: list[str] = []
    key, line, counted = "", 1, 0
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            keys.append(key)
        elif token[0] == "}":
            keys.pop()
        elif token[2]:
            key = json.loads(token[1])
            if keys == ["", "scripts"]:
                lines[key] = line = line + text.count("\n", counted, token.end())
                counted = token.end()
    return lines
