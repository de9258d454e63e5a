"""Lowers words: quotes, escapes and expansions.

This reads the source text, because the grammar splits some words (`$a/$b.c`), joins others, and misses
substitutions in here-documents and patterns.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.shell.runtime import concatenation, operation
from blast_radius.frontends.shell.syntax import Script, decoded
from blast_radius.frontends.shell.variables import ARGUMENTS, FOLDER, Variables
from blast_radius.frontends.workers import ParseError

_BLANKS = re.compile(rb"(?:[ \t\n]|\\\n)*")
_PLAIN = re.compile(rb"""[^\\$`'"<>{}\s)\]]+|.""", re.DOTALL)
_PLAIN_IN_QUOTES = re.compile(rb"""[^\\$`"]+|.""", re.DOTALL)
_PARAMETER = re.compile(rb"\$([A-Za-z_]\w*|[\d@*#?$!-])")
_BRACED = re.compile(rb"\$\{(?:\([^)]*\))?([#!](?=[\w@*]))?(\w+|[@*#?$!-])?")
_OPERATOR = re.compile(rb":?[-=?+]|##?|%%?|//?|[:^,@*]?")
_CHOICES = re.compile(rb"\{([\w./*-]*(?:,[\w./*-]*)+)\}")
_RANGE = re.compile(rb"\{\w+\.\.\w+(?:\.\.\d+)?\}")
_SINGLE_QUOTED = re.compile(rb"'([^']*)'?")
_ANSI_QUOTED = re.compile(rb"\$'((?:\\.|[^'\\])*+)'?", re.DOTALL)
_ANSI_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-7]{1,3}|u[0-9a-fA-F]{4}|[ntr'\"\\])")
_BACKQUOTED = re.compile(rb"`((?:\\.|[^`\\])*+)`", re.DOTALL)
_BRACKETS = re.compile(rb"""\\.|'[^']*'|[()]""", re.DOTALL)
_OWN_PATH = ("0", "BASH_SOURCE")


class Word(NamedTuple):
    value: ir.Expression
    start: int
    end: int
    splits: bool = False
    """It has an expansion outside quotes."""

    @property
    def literal(self) -> str | None:
        return str(self.value.value) if type(self.value) is ir.Const else None


Substitute = Callable[[Script, Sequence[Node]], ir.Expression]
"""Lowers commands, and gives what they print."""


class WordReader:
    """Reads one stretch of a script."""

    def __init__(self, script: Script, start: int, end: int, variables: Variables, substitute: Substitute) -> None:
        self._script, self._data = script, script.data
        self._at, self._end = start, end
        self._variables, self._substitute = variables, substitute
        self._splits = False

    def words(self) -> list[Word]:
        found = []
        while self._take(_BLANKS) and self._at < self._end:
            start, self._splits = self._at, False
            found.append(Word(self._until(b" \t\n"), start, self._at, self._splits))
        return found

    def whole(self, quoted: bool = False) -> ir.Expression:
        """All of it as one value: that of an assignment, or with `quoted` a here-document."""
        return self._until(b"", quoted)

    @property
    def _line(self) -> int:
        return self._script.line_at(self._at)

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if match := pattern.match(self._data, self._at, self._end):
            self._at = match.end()
        return match

    def _sees(self, *starts: bytes) -> bool:
        return self._data.startswith(starts, self._at, self._end)

    def _until(self, closers: bytes, quoted: bool = False) -> ir.Expression:
        parts: list[ir.Expression] = []
        while self._at < self._end and self._data[self._at] not in closers:
            self._script.limits.parts.spend()
            part = None if quoted else self._unquoted()
            if part is None and (part := self._expansion()):
                self._splits |= not quoted
            parts.append(part or self._literal(quoted))
        return concatenation([part for part in parts if type(part) is not ir.Const or part.value])

    def _enclosed(self, closer: bytes, quoted: bool = False) -> ir.Expression:
        value = self._until(closer, quoted)
        self._at += 1
        return value

    def _literal(self, quoted: bool) -> ir.Const:
        if self._sees(b"\\") and (not quoted or self._data[self._at + 1] in b'$`"\\\n'):
            self._at += 1
            if self._sees(b"\n"):
                self._at += 1
                return ir.Const("")
        match = self._take(_PLAIN_IN_QUOTES if quoted else _PLAIN)
        return ir.Const(decoded(match[0]) if match else "")

    def _unquoted(self) -> ir.Expression | None:
        line = self._line
        if self._sees(b'"', b'$"'):
            self._at = self._data.index(b'"', self._at) + 1
            splits, value = self._splits, self._enclosed(b'"', quoted=True)
            self._splits = splits
            return value
        if match := self._take(_SINGLE_QUOTED):
            return ir.Const(decoded(match[1]))
        if match := self._take(_ANSI_QUOTED):
            return ir.Const(decoded(_ANSI_ESCAPE.sub(_unescaped, match[1])))
        if match := self._take(_CHOICES):
            self._script.limits.parts.spend(match[1].count(b","))
            return operation("either", line, *[ir.Const(choice) for choice in decoded(match[1]).split(",")])
        if self._take(_RANGE):
            return operation("number", line)
        if self._sees(b"<(", b">("):
            return operation("pipe_name", line, self._parenthesised())
        return None

    def _expansion(self) -> ir.Expression | None:
        line, start = self._line, self._at
        if self._sees(b"$((") and not self._script.substitution_at(start):
            end = self._closing(start + 1)
            inside = WordReader(self._script, start + 3, end - 2, self._variables, self._substitute)
            self._at = end
            return operation("number", line, inside.whole())
        if self._sees(b"$("):
            return self._parenthesised()
        if match := self._take(_BACKQUOTED):
            return self._reparsed(re.sub(rb"\\([\\$`])", rb"\1", match[1]), start)
        if match := self._take(_BRACED):
            return self._braced(decoded(match[1] or b""), decoded(match[2] or b""), line)
        if match := self._take(_PARAMETER):
            return self._parameter(decoded(match[1]), line)
        return None

    def _parenthesised(self) -> ir.Expression:
        start = self._at
        if node := self._script.substitution_at(start):
            self._at = node.end_byte
            return self._substitute(self._script, node.named_children)
        self._at = self._closing(start + 1)
        return self._reparsed(self._data[start + 2 : self._at - 1], start)

    def _closing(self, opening: int) -> int:
        depth = 0
        for match in _BRACKETS.finditer(self._data, opening, self._end):
            depth += (match[0] == b"(") - (match[0] == b")")
            if not depth:
                return match.end()
        raise ParseError("has a substitution that is not closed", self._script.line_at(opening))

    def _reparsed(self, text: bytes, offset: int) -> ir.Expression:
        script = self._script.inner(text, offset)
        return self._substitute(script, script.root.named_children)

    def _parameter(self, name: str, line: int) -> ir.Expression:
        if name in _OWN_PATH:
            return ir.Name("0", self._variables.scope.depth, tracked=False, shared=True)
        if name.isdigit():
            return ir.Get(ir.Name(ARGUMENTS), ir.Const(int(name) - 1), line, item=True)
        if name == "*":
            return operation("joined", line, ir.Name(ARGUMENTS))
        if name in ("@", "PWD"):
            return ir.Name(ARGUMENTS if name == "@" else FOLDER)
        return self._variables.read(name, line) if name else ir.Opaque()

    def _braced(self, prefix: str, name: str, line: int) -> ir.Expression:
        mark = self._variables.mark()
        is_array = self._sees(b"[")
        value = self._element(name, line) if is_array else self._parameter(name, line)
        match = self._take(_OPERATOR)
        operator, operand = decoded(match[0]) if match else "", self._enclosed(b"}")
        if prefix == "#":
            return operation("number", line, value, operand)
        if prefix == "!":
            lists_names = is_array or operator in ("*", "@")
            return ir.Opaque((value,)) if lists_names else operation("indirect", line, value)
        return self._operated(name, value, operator, operand, mark, line)

    def _element(self, name: str, line: int) -> ir.Expression:
        self._at += 1
        index = self._enclosed(b"]")
        if name in _OWN_PATH:
            return self._parameter(name, line)
        array = self._variables.read(name, line, from_environment=False)
        if type(index) is ir.Const and index.value in ("@", "*"):
            return array if index.value == "@" else operation("joined", line, array)
        return operation("element", line, operation("words", line, array), index)

    def _operated(
        self, name: str, value: ir.Expression, operator: str, operand: ir.Expression, mark: int, line: int
    ) -> ir.Expression:
        pattern = operand.value if type(operand) is ir.Const else None
        match operator.lstrip(":") or operator, pattern:
            case ("", "") | ("%" | "%%", "/"):
                return value
            case "-", _:
                return ir.Either("or", (value, operand))
            case "=", _:
                assignment = self._variables.write(name, ir.Either("or", (value, operand)), mark)
                return ir.Block((assignment,), ir.Name(name))
            case "+", _:
                return ir.Block((ir.Set(None, value),), operation("either", line, operand, ir.Const("")))
            case "?", _:
                return ir.Block((ir.Set(None, operand),), value)
            case "%", "/*":
                return operation("folder_of", line, value)
            case "##", "*/":
                return operation("name_of", line, value)
            case ":", _ if name == "@":
                return operation("shuffled", line, value, operand)
        return ir.Opaque((value, operand))


def _unescaped(match: re.Match[bytes]) -> bytes:
    return match[0].decode("unicode_escape").encode(errors="replace")
