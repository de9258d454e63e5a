"""Turns one Python file into IR. It runs in a worker process, because the parser can crash."""

import warnings
from importlib.util import decode_source

from blast_radius import ir
from blast_radius.frontends.python.nodes import cst
from blast_radius.frontends.python.statements import lower_module
from blast_radius.frontends.workers import ParseError


def lower(data: bytes, path: str) -> ir.Function:
    try:
        with warnings.catch_warnings(action="ignore"):  # An odd escape in the target is not our warning.
            return lower_module(decode_source(data))
    except cst.ParserSyntaxError as error:
        raise ParseError("is not valid Python", error.raw_line) from None
    except UnicodeDecodeError as error:
        raise ParseError(f"is not valid {error.encoding}", data.count(b"\n", 0, error.start) + 1) from None
    except (SyntaxError, ValueError, LookupError, NotImplementedError) as error:
        raise ParseError(f"is not valid Python: {error}", 1) from None
