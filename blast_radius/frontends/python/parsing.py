"""Turns one Python file into IR. It runs in a worker process, because the parser can crash."""

import warnings
from functools import cache
from importlib.util import decode_source

import libcst as cst

from blast_radius import ir
from blast_radius.frontends.python.statements import lower_module
from blast_radius.frontends.workers import ParseError


@cache
def _give_up_printing() -> None:
    """Two fifths of a parse goes on being able to print the tree back as source, which we never do."""
    cst.CSTNode.__post_init__ = lambda self: None  # type: ignore[method-assign]
    spacing = (cst.SimpleWhitespace, cst.TrailingWhitespace, cst.ParenthesizedWhitespace, cst.EmptyLine, cst.Newline)
    for kind in (*spacing, cst.Comment, cst.Comma, cst.Dot, cst.AssignEqual, cst.LeftParen, cst.RightParen):
        kind.__init__ = lambda self, *given, **named: None  # type: ignore[method-assign]


def lower(data: bytes, path: str) -> ir.Function:
    _give_up_printing()
    try:
        with warnings.catch_warnings(action="ignore"):  # An odd escape in the target is not our warning.
            return lower_module(decode_source(data))
    except cst.ParserSyntaxError as error:
        raise ParseError("is not valid Python", error.raw_line) from None
    except UnicodeDecodeError as error:
        raise ParseError(f"is not valid {error.encoding}", data.count(b"\n", 0, error.start) + 1) from None
    except (SyntaxError, ValueError, LookupError, NotImplementedError, cst.CSTValidationError) as error:
        raise ParseError(f"is not valid Python: {error}", 1) from None
