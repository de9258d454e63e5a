"""Turns one Python file into IR. It runs in a worker process, because the parser can crash."""

import re
import warnings
from importlib.util import decode_source

from blast_radius import ir
from blast_radius.frontends.python.nodes import cst
from blast_radius.frontends.python.size import check_size
from blast_radius.frontends.python.statements import lower_module
from blast_radius.frontends.workers import ParseError

# `(x): int = 1` is valid, and libcst refuses it. It means `x: int = 1`; but with no value, `x` does not become local.
_BRACKETED_TARGET = re.compile(r"\A([ \t]*)\(([\w.]+)\)(?= *: *[\w.]+ *(?:(?P<value>=(?!=))|#|$))")
_MOST_REPAIRS = 20


def lower(data: bytes, path: str) -> ir.Function:
    try:
        with warnings.catch_warnings(action="ignore"):  # An odd escape in the target is not our warning.
            source = decode_source(data)
            check_size(source)
            return _lower_repaired(source, _MOST_REPAIRS)
    except cst.ParserSyntaxError as error:
        unsupported = str(error).startswith("unsupported syntax")
        message = "has syntax that the parser does not support" if unsupported else "is not valid Python"
        raise ParseError(message, error.raw_line) from None
    except UnicodeDecodeError as error:
        raise ParseError(f"is not valid {error.encoding}", data.count(b"\n", 0, error.start) + 1) from None
    except (SyntaxError, ValueError, LookupError, NotImplementedError) as error:
        raise ParseError(f"is not valid Python: {error}", 1) from None


def _lower_repaired(source: str, repairs: int) -> ir.Function:
    try:
        return lower_module(source)
    except cst.ParserSyntaxError as error:
        if not repairs or "parenthesized annotated target" not in str(error):
            raise
        lines = source.split("\n")
        lines[error.raw_line - 1], repaired = _BRACKETED_TARGET.subn(_unbracketed, lines[error.raw_line - 1])
        if not repaired:
            raise
        return _lower_repaired("\n".join(lines), repairs - 1)


def _unbracketed(match: re.Match[str]) -> str:
    return match[1] + match[2] + ("" if match["value"] else "._")
