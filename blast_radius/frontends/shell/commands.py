"""Lowers simple commands, and the builtins that change the shell's own state."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.shell.runtime import Statements, concatenation, operation, perhaps
from blast_radius.frontends.shell.syntax import Script, decoded
from blast_radius.frontends.shell.variables import ARGUMENTS, FOLDER, OUTPUT, Scope, Variables
from blast_radius.frontends.shell.words import Word, WordReader
from blast_radius.frontends.workers import ParseError

REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(=.*)?", re.DOTALL)
_SHELL = re.compile(r"(?:.*/)?(?:ba|da|z|k|a)?sh")
_TEXT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_ELEMENT_KEY = re.compile(rb"\[[^\]]*\]=")
_SYNONYMS = {".": "source", ":": "true", "[": "test", "[[": "test"}
_QUOTED = re.compile(r""""((?:\\.|[^"\\])*+)"|'([^']*)\'""", re.DOTALL)
_PREFIXES = ("builtin", "coproc", "time", "!", "{")
_MOVED = "<moved>"
_READ_OPTIONS_WITH_VALUE = re.compile(r"-[a-z]*[dinNptuOsCc](?<!s)")


class Streams(NamedTuple):
    """Where a command reads from, and whether what it prints is kept in OUTPUT."""

    input: ir.Expression | None = None
    captured: bool = False


class Commands(ABC):
    def __init__(self, script: Script, variables: Variables, functions: dict[str, Scope]) -> None:
        self.script = script
        self.variables = variables
        self.functions = functions
        self.in_loop = False
        self.in_subshell = False

    @abstractmethod
    def substitute(self, script: Script, nodes: Sequence[Node]) -> ir.Expression: ...

    @abstractmethod
    def run_text(self, text: bytes, offset: int, streams: Streams) -> Statements: ...

    def reader(self, start: int, end: int) -> WordReader:
        return WordReader(self.script, start, end, self.variables, self.substitute)

    def line(self, node: Node) -> int:
        return self.script.line_at(node.start_byte)

    def words(self, nodes: Sequence[Node]) -> list[Word]:
        stretches: list[list[int]] = []
        for node in nodes:
            if stretches and not self.script.data[stretches[-1][1] : node.start_byte].replace(b"\\\n", b"").strip():
                stretches[-1][1] = node.end_byte
            else:
                stretches.append([node.start_byte, node.end_byte])
        return [word for start, end in stretches for word in self.reader(start, end).words()]

    def expanded(self, words: Sequence[Word], line: int) -> list[ir.Expression]:
        return [operation("split", line, word.value) if word.splits else word.value for word in words]

    def redirect(self, nodes: Sequence[Node], streams: Streams) -> tuple[Statements, Streams, list[Word]]:
        """Also gives the command's own words that follow a redirection, which the grammar counts as part of it."""
        body: Statements = []
        others: list[Word] = []
        for node in nodes:
            source: ir.Expression | None = None
            if node.type == "heredoc_redirect":
                source = self._here_document(node)
                inner, streams, words = self.redirect(node.children_by_field_name("redirect"), streams)
                body += inner
                others += self.words(node.children_by_field_name("argument")) + words
            else:
                sign = next(child for child in node.children if not child.is_named)
                operator, descriptor = self.script.text(sign), node.child_by_field_name("descriptor")
                words = self.reader(sign.end_byte, node.end_byte).words()
                number = self.script.text(descriptor) if descriptor else "0" if operator[0] == "<" else "1"
                if number == "1":
                    streams = streams._replace(captured=False)
                if words and not operator.endswith("-"):
                    source = self._open(operator, words.pop(0), body)
                others += words
            if source:
                held = ir.Name(f"<input {node.start_byte}>")
                body.append(ir.Set(held, source))
                streams = streams._replace(input=held)
        return body, streams, others

    def _open(self, operator: str, file: Word, body: Statements) -> ir.Expression | None:
        if operator == "<<<":
            return file.value
        if operator.endswith("&") and (operator == "<&" or not file.literal or file.literal.strip("0123456789-") == ""):
            body.append(ir.Set(None, file.value))
            return None
        line, folder = self.script.line_at(file.start), ir.Name(FOLDER)
        if ">" in operator:
            body.append(ir.Set(None, operation("redirect_to", line, file.value, _folder=folder)))
        return operation("redirect_from", line, file.value, _folder=folder) if "<" in operator else None

    def _here_document(self, node: Node) -> ir.Expression:
        parts = {child.type: child for child in node.children}
        if not (content := parts.get("heredoc_body")):
            return ir.Const("")
        if re.search(r"""['"\\]""", self.script.text(parts["heredoc_start"])):
            return ir.Const(self.script.text(content))
        # The grammar can start the body late, after a first line that holds an expansion.
        start = min(self.script.data.rfind(b"\n", 0, content.start_byte) + 1, content.start_byte)
        return self.reader(start, content.end_byte).whole(quoted=True)

    def assignment(self, node: Node, is_local: bool = False) -> ir.Statement:
        target, sign, line, mark = node.children[0], node.children[1], self.line(node), self.variables.mark()
        name = self.script.text(target).partition("[")[0]
        array = next((child for child in node.children[2:] if child.type == "array"), None)
        value = self._array(array) if array else self.reader(sign.end_byte, node.end_byte).whole()
        if target.type == "subscript":
            index = self.reader(target.start_byte, target.end_byte).whole()
            value = ir.Block((ir.Set(None, index),), operation("words", line, value))
        if target.type == "subscript" or (array and sign.type == "+="):
            old = self.variables.read(name, line, from_environment=False)
            value = operation("extended", line, ir.Either("or", (old, ir.Record(()))), value)
        elif sign.type == "+=":
            value = concatenation([self.variables.read(name, line), value])
        if is_local:
            self.variables.scope.locals.add(name)
        return self.variables.write(name, value, mark)

    def _array(self, node: Node) -> ir.Expression:
        words = self.words([child for child in node.named_children if child.type != "comment"])
        for index, word in enumerate(words):
            if key := _ELEMENT_KEY.match(self.script.data, word.start, word.end):
                words[index] = word._replace(value=self.reader(key.end(), word.end).whole())
        return operation("words", self.line(node), *self.expanded(words, self.line(node)))

    def declaration(self, node: Node, streams: Streams) -> Statements:
        """`export`, `local`, `declare`, `readonly` and `unset`."""
        keyword, line = self.script.text(node.children[0]), self.line(node)
        words = self.words([child for child in node.named_children if child.type != "variable_assignment"])
        flags = "".join(word.literal for word in words if word.literal and word.literal[0] == "-")
        assignments = [child for child in node.named_children if child.type == "variable_assignment"]
        named = [word for word in words if not (word.literal or "").startswith("-")]
        if "f" in flags.lower() or not (named or assignments):
            return self._printing(self._call([ir.Const(keyword), *self.expanded(words, line)], streams, line), streams)
        is_local = self.variables.scope.depth > 0 and keyword in ("local", "declare", "typeset") and "g" not in flags
        body = [self.assignment(child, is_local) for child in assignments]
        names: list[ir.Expression] = [ir.Const(self.script.text(child.children[0])) for child in assignments]
        for word in named:
            first, *rest = word.value.parts if type(word.value) is ir.Concat else (word.value,)
            match = _ASSIGNMENT.fullmatch(str(first.value)) if type(first) is ir.Const else None
            if not match or (rest and not match[2]):
                body.append(ir.Set(None, word.value))
                names.append(ir.Opaque())
                continue
            names.append(ir.Const(match[1]))
            if is_local:
                self.variables.scope.locals.add(match[1])
            if match[2] or is_local or keyword in ("declare", "typeset", "unset"):
                text = concatenation([ir.Const((match[2] or "")[1:]), *rest])
                body.append(self.variables.write(match[1], text))
        if keyword == "export" or "x" in flags:
            body.append(ir.Set(None, operation("export", line, *names)))
        return body

    def command(self, node: Node, streams: Streams, later: Sequence[Word]) -> Statements:
        line = self.line(node)
        body, streams, others = self.redirect([child for child in node.children if child.type in REDIRECTS], streams)
        parts = [child for child in node.children if child.type not in (*REDIRECTS, "variable_assignment", "subshell")]
        words = [*self.words(parts), *others, *later]
        subshells = [child for child in node.children if child.type == "subshell"]
        body += [ir.Set(None, self.substitute(self.script, child.named_children)) for child in subshells]
        # Assignments before a command are seen by it alone, but its words are expanded without them.
        for child in node.children:
            if child.type == "variable_assignment":
                with self.variables.arm():
                    body.append(perhaps([self.assignment(child)]))
        start = 0
        while start + 1 < len(words) and words[start].literal in _PREFIXES and words[start + 1].literal != "-p":
            start += 1
        del words[:start]
        if not words:
            return body
        if synonym := _SYNONYMS.get(words[0].literal or ""):
            words[0] = words[0]._replace(value=ir.Const(synonym))
        if (builtin := self._builtin(words[0].literal, words[1:], streams, line)) is not None:
            return body + builtin
        body += self._printing(self._call(self.expanded(words, line), streams, line), streams)
        return body + self._after_function(words[0].literal, line) + self._shell_text(words, streams)

    def _call(self, words: list[ir.Expression], streams: Streams, line: int) -> ir.Call:
        keywords: dict[str, ir.Expression] = {"_folder": ir.Name(FOLDER)}
        if streams.input:
            keywords["_input"] = streams.input
        if type(words[0]) is ir.Const:
            keywords["_also_program"] = self.variables.may_be_program(str(words[0].value))
        return operation("run", line, *words, **keywords)

    def _printing(self, call: ir.Call, streams: Streams) -> Statements:
        if streams.captured:
            return [ir.Set(ir.Name(OUTPUT), operation("print", call.line, ir.Name(OUTPUT), call))]
        return [ir.Set(None, call)]

    def _after_function(self, name: str | None, line: int) -> Statements:
        function, scope = self.functions.get(name or ""), self.variables.scope
        if not function:
            return []
        scope.assign(function.assigned)
        if not function.moves:
            return []
        scope.moves = True
        moved = ir.Name(_MOVED, scope.depth, tracked=False, shared=True)
        return [perhaps([self.variables.own(FOLDER, operation("enter", line, moved, _folder=ir.Name(FOLDER)))])]

    def _builtin(self, name: str | None, words: list[Word], streams: Streams, line: int) -> Statements | None:
        """None if there is nothing to do but call it."""
        self.variables.sources_others |= name == "source"
        values = self.expanded(words, line)
        evaluated: Statements = [ir.Set(None, ir.Opaque(tuple(values)))]
        match name, [word.literal for word in words]:
            case "cd" | "pushd", _:
                folders = [word.value for word in words if word.literal not in ("--", "-P", "-L", "-e")]
                return self._move(folders[0] if folders else ir.Const("~"), line)
            case "popd", _:
                return self._move(ir.Const("-"), line)
            case "exit" | "return" | "break" | "continue", _:
                return evaluated + self._leave(name)
            case "shift", counts:
                return [*evaluated, self._shift(counts[0] if counts else "1", line)]
            case "set", [first, *_] if first == "--" or not (first or "").startswith(("-", "+")):
                return [self.variables.own(ARGUMENTS, operation("words", line, *values[first == "--" :]))]
            case "read" | "mapfile" | "readarray", _:
                return evaluated + self._read(words, streams)
            case ("getopts", [_, str(variable), *_]) | ("printf", ["-v", str(variable), *_]):
                return [self.variables.write(variable, ir.Opaque(tuple(values)))]
            case "trap", ["--", _, _, *_] | [_, _, *_]:
                return evaluated + self._trap(words[words[0].literal == "--"], line)
        return None

    def _move(self, folder: ir.Expression, line: int) -> Statements:
        variables, previous, wanted = self.variables, ir.Name("<previous folder>"), ir.Name("<next folder>")
        variables.scope.moves = True
        body: Statements = [ir.Set(previous, operation("either", line, previous, ir.Name(FOLDER)))]
        if type(folder) is ir.Const and folder.value == "-":
            return [*body, variables.own(FOLDER, previous)]
        body.append(ir.Set(wanted, folder))
        if variables.scope.depth and not self.in_subshell:
            body.append(ir.Set(ir.Name(_MOVED, variables.scope.depth, tracked=False, shared=True), wanted))
        return [*body, variables.own(FOLDER, operation("enter", line, wanted, _folder=ir.Name(FOLDER)))]

    def _leave(self, keyword: str) -> Statements:
        self.variables.scope.has_left = True
        if self.in_subshell:
            return []
        if keyword in ("break", "continue"):
            return [ir.Exit("break")] if self.in_loop else []
        return [ir.Exit("return", ir.Name(OUTPUT)) if keyword == "return" else ir.Exit("raise")]

    def _shift(self, count: str | None, line: int) -> ir.Set:
        arguments = ir.Name(ARGUMENTS)
        if self.in_loop or not (count and count.isdecimal()):
            return self.variables.own(ARGUMENTS, operation("shuffled", line, arguments))
        bounds = (ir.Const(int(count)), ir.Const(None), ir.Const(None))
        return self.variables.own(ARGUMENTS, ir.Operate("slice", (arguments, *bounds), line))

    def _read(self, words: list[Word], streams: Streams) -> Statements:
        texts = [word.literal or "" for word in words]
        names = [
            text
            for before, text in zip(["", *texts], texts, strict=False)
            if text.isidentifier() and not _READ_OPTIONS_WITH_VALUE.fullmatch(before)
        ]
        return [self.variables.write(name, ir.Opaque((streams.input,) if streams.input else ())) for name in names]

    def _trap(self, handler: Word, line: int) -> Statements:
        if handler.literal == "-":
            return []
        with self.variables.function():
            body = self.run_text(self._as_shell_text([handler]), handler.start, Streams())
        folder = ((FOLDER, ir.Name(FOLDER)),)
        return [ir.Set(None, ir.Call(function_of("trap", line, body), (), folder, line))]

    def _shell_text(self, words: list[Word], streams: Streams) -> Statements:
        """Read the text that `eval` or `sh -c` is given. Rules report that it is run, whether or not it parses."""
        literals = [word.literal or "" for word in words]
        body: Statements = []
        with suppress(ParseError):
            if literals[0] == "eval" and words[1:]:
                with self.variables.arm():
                    return [perhaps(self.run_text(self._as_shell_text(words[1:]), words[1].start, streams))]
            shell = next((index for index, text in enumerate(literals) if _SHELL.fullmatch(text)), len(words))
            flag = next((i for i in range(shell, len(words) - 1) if _TEXT_FLAG.fullmatch(literals[i])), None)
            if flag is not None and literals[0] not in ("echo", "printf"):
                text, line = words[flag + 1], self.script.line_at(words[flag].start)
                with self.variables.function():
                    inner = self.run_text(self._as_shell_text([text]), text.start, Streams())
                body += self._run_apart(inner, words[flag + 3 :], line)
        return body

    def _run_apart(self, body: Statements, arguments: list[Word], line: int) -> Statements:
        # `find -exec` and `xargs` fill in or add arguments.
        given = [word.value for word in arguments if word.literal not in ("{}", ";", "+")]
        passed = (*given, ir.Spread(ir.Opaque(), line))
        return [ir.Set(None, ir.Call(function_of("sh -c", line, body), passed, ((FOLDER, ir.Name(FOLDER)),), line))]

    def _as_shell_text(self, words: Sequence[Word]) -> bytes:
        """The words with one level of quoting taken off. Expansions stay, and mean inside what they do here."""
        texts = [
            word.literal or _QUOTED.sub(_unquoted, decoded(self.script.data[word.start : word.end])) for word in words
        ]
        return " ".join(texts).encode()


def _unquoted(match: re.Match[str]) -> str:
    return match[2] or "" if match[1] is None else re.sub(r'\\([$`"\\])', r"\1", match[1])


def function_of(name: str, line: int, body: Statements) -> ir.Function:
    """It takes its caller's working folder, and returns what it prints."""
    parameters = (ir.Parameter(ir.Name(ARGUMENTS), "rest"), ir.Parameter(ir.Name(FOLDER), "keyword", ir.Const(".")))
    statements = (ir.Set(ir.Name(OUTPUT), ir.Const("")), *body, ir.Exit("return", ir.Name(OUTPUT)))
    return ir.Function(name, line, parameters, statements, makes_calls=True)
