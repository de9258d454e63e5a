"""libcst's parser, building plain records in place of its own nodes.

Those are frozen, validated dataclasses that can print themselves back as source, which we never do. Importing them
takes longer than a small server's whole analysis, and building them doubles the time of a parse. The native parser
looks each class up by name in the module `libcst` and calls it with the node's fields, so it is shown another module.
"""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, cast

__all__ = ["cst", "parse_expression", "parse_module"]

_NEVER_LOOKED_AT = (
    "SimpleWhitespace TrailingWhitespace ParenthesizedWhitespace EmptyLine Newline Comment Comma Dot Colon Semicolon "
    "AssignEqual LeftParen RightParen LeftSquareBracket RightSquareBracket LeftCurlyBrace RightCurlyBrace"
)
# The parser leaves a field out where the source has nothing for it.
_OPTIONAL_FIELDS = (
    "annotation asname bound cause conversion default exc finalbody format_spec guard inner_for_in keyword lower "
    "module msg name orelse pattern rest returns star star_arg star_kwarg step type type_parameters upper value"
)


class _ParserSyntaxError(Exception):
    def __init__(self, message: str, *, raw_line: int, **_: object) -> None:
        super().__init__(message)
        self.raw_line = raw_line


def _make_records() -> ModuleType:
    """A module that makes a class for each kind of node when it is first asked for."""
    records = ModuleType("libcst")
    base = type("CSTNode", (SimpleNamespace,), {"__slots__": (), **dict.fromkeys(_OPTIONAL_FIELDS.split())})

    def make_class(name: str) -> object:
        if not name[0].isupper():
            raise AttributeError(name)
        return vars(records).setdefault(name, type(name, (base,), {"__slots__": ()}))

    vars(records).update(
        dict.fromkeys(_NEVER_LOOKED_AT.split(), "".format),  # The cheapest call that takes any keywords.
        CSTNode=base,
        ParserSyntaxError=_ParserSyntaxError,
        __getattr__=make_class,
        # The parser imports the module anew for each node, which is quickest if it says that it is fully loaded.
        __spec__=SimpleNamespace(_initializing=False),
    )
    return records


def _load_parser() -> ModuleType:
    """Without the package around it."""
    package = find_spec("libcst")
    spec = package and PathFinder.find_spec("libcst.native", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ImportError("libcst, with its native parser, is not installed")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    return native


_records, _native = _make_records(), _load_parser()
if TYPE_CHECKING:
    import libcst as cst
else:
    cst = _records


def parse_module(source: str) -> "cst.Module":
    return cast("cst.Module", _parse(_native.parse_module, source, None))


def parse_expression(source: str) -> "cst.BaseExpression":
    return cast("cst.BaseExpression", _parse(_native.parse_expression, source))


def _parse(parse: Callable[..., object], *arguments: object) -> object:
    """Only workers parse, and they have one thread, so nothing else sees the exchange."""
    real = sys.modules.pop("libcst", None)
    sys.modules["libcst"] = _records
    try:
        return parse(*arguments)
    finally:
        del sys.modules["libcst"]
        if real:
            sys.modules["libcst"] = real
