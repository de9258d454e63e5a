"""The small language that every front end lowers to, and the only one that the engine runs.

Nodes compare by identity, so a node can stand for its place in the source. They depend on a file's
content alone and survive a round trip through `msgspec`.

Protocols are spelt as Python spells them (`__init__`, `__getitem__`, `__call__`, `__name__`), in the engine
and in rules alike. A front end for another language translates its own to these.
"""

from abc import ABC, abstractmethod
from typing import Literal

from msgspec import Struct

REPLACEMENT = "module.exports"
"""A module's member that, once set, is what importing it gives."""

_COLUMN_SHIFT = 32
LONG_LINE = 400
"""On a line of more bytes than this, as in minified code, a place also has a column."""


def position(line: int, column: int = 0) -> int:
    """What a node keeps as its `line`. The engine only passes it on. Columns count characters, from 1."""
    return line | column << _COLUMN_SHIFT


def line_and_column(position: int) -> tuple[int, int]:
    """The column is 0 if none was given."""
    return position & (1 << _COLUMN_SHIFT) - 1, position >> _COLUMN_SHIFT


class Node(Struct, tag=True, array_like=True, eq=False, gc=False):
    pass


class Const(Node):
    value: str | int | bool | None


class Name(Node):
    """A variable, already bound to its scope."""

    id: str
    depth: int = 0
    """How many scopes out its owner is."""
    tracked: bool = True
    """Read in statement order. If false, another function may write it, so its cell is read."""
    shared: bool = False
    """Writes also go to the owner's cell, where other functions read it."""
    ambient: bool = False
    """May also mean a built-in or something that a wildcard import brought in."""


class Import(Node):
    module: str
    line: int
    wildcard: bool = False


class Get(Node):
    """A member, or with `item` a subscript. As a target, no key means "append"."""

    object: "Expression"
    key: "Expression | None"
    line: int
    item: bool = False


class Spread(Node):
    """`*x` or `**x` in a call or a record."""

    value: "Expression"
    line: int


class Call(Node):
    callee: "Expression"
    positional: tuple["Expression", ...]
    keywords: tuple[tuple[str, "Expression"], ...]
    """The name is empty beside a Spread."""
    line: int
    decorator: bool = False
    constructs: bool = False
    """Written with `new`."""


class Concat(Node):
    """Formatted text: the string forms of the parts, joined."""

    parts: tuple["Expression", ...]


class Operate(Node):
    """An operator, applied from left to right.

    `enter` is a `with`; `slice` has four operands; `default` is a module's default export; `number` is any arithmetic
    or comparison that gives no text; `typeof` names a value's kind.
    """

    operator: str
    operands: tuple["Expression", ...]
    line: int
    in_place: bool = False


class Record(Node):
    """A list, tuple or set, or with `keys` a mapping."""

    values: tuple["Expression", ...]
    keys: tuple["Expression", ...] | None = None


class Parameter(Struct, array_like=True, eq=False, gc=False):
    name: Name
    kind: Literal["positional", "keyword", "rest", "keywords"]
    default: "Expression | None" = None
    annotation: "Function | None" = None
    numeric: bool = False
    """Annotated as a number or a boolean."""


class Function(Node):
    """A function, and also the body of a module or class, or an annotation (evaluated when needed)."""

    name: str
    line: int
    parameters: tuple[Parameter, ...]
    body: tuple["Statement", ...]
    returns: "Function | None" = None
    generator: bool = False
    makes_calls: bool = False
    doc: str = ""
    mentions: tuple[str, ...] = ()
    """The names and members it uses: a cheap guess at whom it calls."""
    receiver: Literal["first", "this", "none"] = "first"
    """`first`: as a class's method, it gets the receiver as its first argument. `this`: its first parameter is the
    receiver of any call, and no argument fills it. `none`: it never gets one. The last two take any arguments."""


class Field(Struct, array_like=True, eq=False, gc=False):
    name: str
    line: int
    annotation: Function | None


class Class(Node):
    bases: tuple["Expression", ...]
    keywords: tuple[tuple[str, "Expression"], ...]
    body: Function
    fields: tuple[Field, ...]


class Typed(Node):
    value: "Expression"
    annotation: Function


class Test(Node):
    """`main` asks whether this module is the one that was started, which any can be."""

    operator: Literal["==", "in", "not", "main"]
    operands: tuple["Expression", ...]
    line: int


class Either(Node):
    """`a or b`, `a and b`, with `else` the first that is not None, or with `if` the operands test, then, else."""

    operator: Literal["or", "and", "else", "if"]
    operands: tuple["Expression", ...]


class Block(Node):
    """Statements inside an expression, such as a comprehension."""

    body: tuple["Statement", ...]
    value: "Expression"


class Opaque(Node):
    """An unknown value that derives from its children, which are still evaluated."""

    children: tuple["Expression", ...] = ()


class Set(Node):
    target: Name | Get | None
    value: "Expression"


class Branch(Node):
    """The first arm whose test holds. An `else` has no test."""

    arms: tuple[tuple["Expression | None", tuple["Statement", ...]], ...]


class Loop(Node):
    """With no target, it repeats an unknown number of times."""

    target: Name | None
    over: "Expression | None"
    body: tuple["Statement", ...]
    line: int
    carried: tuple[str, ...] = ()
    """Variables that one pass may write and the next one read."""
    transient: tuple[str, ...] = ()
    """Variables that nothing reads once a pass is over."""


class Try(Node):
    body: tuple["Statement", ...]
    handlers: tuple[tuple["Statement", ...], ...]
    final: tuple["Statement", ...]
    managers: tuple[Name, ...] = ()
    """Those of a `with`. One that swallows errors is an empty handler."""


class Exit(Node):
    kind: Literal["return", "raise", "break", "continue", "leave", "yield"]
    """`leave` is a `break` or `continue` that may be meant for any of the loops around it."""
    value: "Expression | None" = None


Expression = (
    Const
    | Name
    | Import
    | Get
    | Spread
    | Call
    | Concat
    | Operate
    | Record
    | Function
    | Class
    | Typed
    | Test
    | Either
    | Block
    | Opaque
)
Statement = Set | Branch | Loop | Try | Exit


class Resolution(Struct, frozen=True):
    """What an import can mean."""

    paths: tuple[str, ...] = ()
    """Files of the target, or folders (ending in `/`) that are packages with no file of their own."""
    library: str = ""
    """The library module, if it can be one."""
    also_loads: tuple[str, ...] = ()
    """Files that the import runs, although its value is the library."""


class Modules(ABC):
    """How a target's modules find each other, as a front end tells the engine. The defaults suit a language that
    imports files by path, with no packages and no built-in names."""

    @abstractmethod
    def resolve(self, module: str, importer: str) -> Resolution: ...

    @abstractmethod
    def constants(self, path: str) -> dict[str, tuple[str, ...]]:
        """The variables that the runtime gives a module, with their possible values."""

    def matching(self, pattern: str, importer: str) -> list[str] | None:
        """The target's files that a partly known path can mean, with `*` for the rest. None if it can mean others."""
        return None

    def as_vendored(self, found: Resolution, importer: str) -> Resolution:
        """The same, or the library that this module is a bundled copy of."""
        return found

    def is_vendored(self, path: str) -> bool:
        """Whether a file is part of a bundled copy of a library that has rules."""
        return False

    def parents(self, path: str) -> list[str]:
        """The packages that are loaded before this module."""
        return []

    def submodules(self, path: str) -> dict[str, str]:
        """Name to path, if this module is a package."""
        return {}

    def is_builtin(self, name: str) -> bool:
        return False
