"""Names what an effect is aimed at: the host, the program, the normalised path or the variable."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import pairwise

from blast_radius.engine import containers, paths, text
from blast_radius.engine.flow import derive, survey
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj, Site
from blast_radius.engine.values import (
    MARK,
    OTHER_NAME,
    Atom,
    Env,
    Hole,
    Input,
    Origin,
    Text,
    Unknown,
    Values,
    blur,
    data_origins,
    present,
)
from blast_radius.model.inventory import ANY_NAME, MODEL_CHOSEN, UNKNOWN, WHOLE_ENVIRONMENT

_SCHEME = re.compile(rf"[\w+.:{MARK}-]*?://|//")
_AUTHORITY = re.compile(r"[^/?#\\;\s]*")
_KEYWORD_HOST = re.compile(r"(?i)(?:^|[\s;])(?:host|hostaddr|server|data source)\s*=\s*(?:tcp:)?([^\s;,]+)")
_WHOLE_HOST = re.compile(rf"(?:.*\.[a-z0-9]{{2,}}|[\d.]+|localhost|.*[{MARK}])(?::\d+)?")
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*:[^:]*:.*|[^:]*):?(.*)", re.DOTALL)
_SHELL_WORD = re.compile(r"""\$\(|[`;&|()\n]+|[<>]+&?|(?:'[^']*'|"[^"`$]*"|\$(?!\()|[^\s`;&|()<>$])+""")
_NOT_A_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.DOTALL)
_ANCHORS = ("..", "~", "${root}", "${tmp}")
_LONGEST_NAME = 200
_MOST_CONTAINERS = 24
# Placeholders for a missing setting, or other settings that travel with a host.
_NO_HOSTS = ("", "true", "false", "none", "~")


def _is_open(hole: Hole) -> bool:
    """Whether a hole can hold anything at all, as opposed to a setting or a harmless word."""
    return type(hole) is Input or (type(hole) is Unknown and not hole.plain)


def _marker(hole: Hole, harmless: str) -> str:
    if type(hole) is Env:
        return "${env:" + hole.name + "}"
    if harmless and not _is_open(hole):
        return harmless
    return MODEL_CHOSEN if any(type(origin) is Input for origin in data_origins((hole,))) else UNKNOWN


class Targets:
    """Collects the targets of one effect, and what flows into them."""

    def __init__(self, frame: Frame, site: Site) -> None:
        self._frame = frame
        self._site = site
        self._marked = text.Marked()
        self._opened = 0
        self.patterns: dict[str, None] = {}
        self.origins: set[Origin] = set()
        self.evaluated: Values = ()
        """Code from a tool's argument that an interpreter is given on its command line."""

    def _add(self, written: str, harmless: str = "") -> None:
        parts = self._marked.parts(written)
        self.origins |= data_origins(parts)
        self.patterns["".join([p if isinstance(p, str) else _marker(p, harmless) for p in parts]) or UNKNOWN] = None

    def _pieces(self, values: Values) -> Values:
        """Each value as text. A list stands for each of its elements."""
        flat = tuple([a for atom in values for a in self._elements(atom)]) if Obj in map(type, values) else values
        return text.texts(self._frame, flat, self._site) if values else ()

    def _write(self, piece: Atom) -> str:
        written = self._marked.write(piece)
        return written.replace(OTHER_NAME, self._marked.write(Unknown())) if OTHER_NAME in written else written

    def _written(self, values: Values) -> list[str]:
        return list(map(self._write, self._pieces(values)))

    def _add_each(self, values: Values, add: Callable[["Targets", str], None]) -> None:
        """The same text comes up at many effects, so what `add` makes of it is kept."""
        known = self._frame.machine.named_targets
        for piece in self._pieces(values):
            if (found := known.get((add, piece))) is None:
                one = Targets(self._frame, self._site)
                add(one, one._write(piece))
                found = known[add, piece] = one.patterns, one.origins
            self.patterns.update(found[0])
            self.origins |= found[1]

    def _elements(self, atom: Atom) -> Values:
        if not containers.is_record(atom):
            return (atom,)
        return containers.values_of(self._frame, (atom,), self._site) if self._opens() else derive(self._frame, (atom,))

    def _opens(self) -> bool:
        """Whether to look into one more container. Past a few, the target is as good as unknown."""
        self._opened += 1
        return self._opened <= _MOST_CONTAINERS

    def add_names(self, values: Values, is_variable: bool) -> None:
        if is_variable:  # The keys of a mapping are the variables that it sets.
            keys = [containers.keys_or_elements(self._frame, a, self._site) for a in values if containers.is_record(a)]
            flat = [atom for elements in keys for element, _ in elements for atom in element]
            values = (*flat, *[atom for atom in values if not containers.is_record(atom)])
        for written in self._written(values):
            if is_variable and written == "*":
                self.patterns[WHOLE_ENVIRONMENT] = None
            else:
                self._add(written if is_variable else " ".join(written.split())[:_LONGEST_NAME])

    def add_paths(self, values: Values) -> None:
        self._add_each(self._after_moves(values), Targets._add_path)

    def _add_path(self, written: str) -> None:
        written = re.sub(r"\*+", lambda _: self._marked.write(Unknown(plain=True)), written.replace("\\", "/"))
        first = self._marked.parts(written)[:1]
        if first in ([Env("HOME")], [Env("USERPROFILE")]) and written[1:2] in ("", "/"):
            written = "~" + written[1:]
        self._add(self._normalised(written), ANY_NAME)

    def _after_moves(self, values: Values) -> Values:
        """If the code ever changes its working folder, a relative path may be in any of those."""
        frame = self._frame
        moves = containers.values_of(frame, (frame.machine.container(("working folder",)),), self._site)
        folders = tuple([folder for folder in text.texts(frame, moves) if folder != "."]) if moves else ()
        if not folders or not values:
            return values
        pieces = text.texts(frame, tuple([each for atom in values for each in self._elements(atom)]))
        relative = tuple([piece for piece in pieces if type(piece.parts[0] if type(piece) is Text else piece) is str])
        return pieces + paths.join_paths(frame, [folders, relative]) if relative else pieces

    def _normalised(self, path: str) -> str:
        kept: list[str] = []
        for step in path.split("/"):
            undoes = bool(kept) and kept[-1] not in _ANCHORS and not self._marked.holes(kept[-1])
            if step == ".." and undoes:
                kept.pop()
            elif step not in ("", ".") and not (step == ".." and not kept and path[0] == "/"):
                kept.append(step)
        return ("/" if path.startswith("/") else "") + "/".join(kept) or "."

    def add_hosts(self, values: Values, listens: bool) -> None:
        for atom in values:
            if len(values) > 1 and not listens and isinstance(atom, int | str) and str(atom).lower() in _NO_HOSTS:
                continue
            self._add_each(self._address(atom), Targets._add_interface if listens else Targets._add_host)

    def _address(self, atom: Atom, depth: int = 0) -> Values:
        """The host in `(host, port)` or `{"host": ...}`, or those in a list of addresses."""
        if type(atom) is not Obj or not containers.is_record(atom) or depth > 2:
            return (atom,) if type(atom) is not int else ()
        frame, site = self._frame, self._site
        if not self._opens():
            return derive(frame, (atom,))
        if atom.kind == "mapping":
            return containers.get_item(frame, (atom,), ("host",), site) or (blur(()),)
        elements = containers.elements(frame, (atom,), site)
        if len(elements) > 1 and elements[1][1] and not any(isinstance(a, str | Text) for a in elements[1][0]):
            elements = elements[:1] if not any(type(a) is Obj for a in elements[1][0]) else elements
        return tuple([host for values, _ in elements for a in values for host in self._address(a, depth + 1)])

    def _add_interface(self, url: str) -> None:
        self._add_host(url, "0.0.0.0")

    def _add_host(self, url: str, unnamed: str = "localhost") -> None:
        url = url.strip()
        scheme = _SCHEME.match(url)
        if not scheme and (keyword := _KEYWORD_HOST.search(url)):
            url = keyword[1]
        rest = url[scheme.end() :] if scheme else url
        if scheme and any(type(hole) is Input for hole in self._marked.holes(scheme[0])):
            self._add(scheme[0][: scheme[0].index(":")])
        authority = _AUTHORITY.match(rest)[0]  # type: ignore[index]
        if not authority:  # A socket's path, a relative URL, or "every interface".
            self._add(unnamed if scheme or not rest or rest.endswith((".sock", ".socket")) else "")
            return
        user, _, hosts = authority.rpartition("@")
        self._add_escapes([hole for hole in self._marked.holes(user) if type(hole) is Input])
        for host in hosts.lower().split(","):
            self._add_one_host(host, unnamed)

    def _add_one_host(self, written: str, unnamed: str) -> None:
        parts = self._marked.parts(written)
        # `https://a.com` + x is a.com only if x starts with a slash.
        for index, part in enumerate(parts[1:], 1):
            start = "".join([p if isinstance(p, str) else self._marked.write(p) for p in parts[:index]])
            before = parts[index - 1]
            ends_whole = isinstance(before, str) or type(before) is Env
            if not isinstance(part, str) and _is_open(part) and ends_whole and _WHOLE_HOST.fullmatch(start):
                self._add_escapes([part])
                written = start
                break
        host, port = _HOST_AND_PORT.fullmatch(written).groups()  # type: ignore[union-attr]
        self._add_escapes([hole for hole in self._marked.holes(port) if type(hole) is Input])
        self._add(host.strip("[]").rstrip(".") or unnamed)

    def _add_escapes(self, holes: list[Hole]) -> None:
        if holes:
            self._add(self._marked.write(blur(holes)))

    def add_programs(self, commands: Values, arguments: Values, action: str) -> str:
        """Returns the action, which is `shell` also where the program is a shell that is given text."""
        frame = self._frame
        self.origins |= survey(frame, commands + arguments)
        for command in commands:
            if type(command) is Obj and command.kind == "list":
                first = containers.leading(frame, command)
                rest = [values for values, _ in containers.elements(frame, (command,), self._site)][1:]
            else:
                first, rest = (command,), []
            for extra in arguments:
                if type(extra) is Obj:
                    rest += [values for values, _ in containers.elements(frame, (extra,), self._site)]
                else:
                    rest.append((extra,))
            for written in self._written(present(first)):
                if action == "shell":
                    self._add_shell_text(written)
                elif self._add_argv(written if rest else self._first_word(written), rest):
                    action = "shell"
        return action

    def _first_word(self, command: str) -> str:
        return command if re.match(r"[A-Za-z]:\\|/", command) else (command.split() or [""])[0]

    def _add_argv(self, program: str, rest: list[Values]) -> bool:
        """Returns whether shell text is among the arguments."""
        known = self._frame.machine.catalog.programs
        name = self._add_program(program)
        if code_flags := known.interpreters.get(name.rstrip("0123456789.")):
            self._note_code(code_flags, rest)
        words = [self._written(values) for values in rest] if name in known.shells | known.wrappers else []
        for index, options in enumerate(words):
            if name in known.wrappers and not all(_NOT_A_PROGRAM.fullmatch(word) for word in options):
                return any([self._add_argv(word, rest[index + 1 :]) for word in options])  # noqa: C419
            flags = [word.lower() for word in options]
            if name in known.shells and any(fnmatchcase(f, flag) for f in flags for flag in known.shell_flags):
                for script in words[index + 1] if index + 1 < len(words) else [""]:
                    self._add_shell_text(script)
                return True
        return False

    def _note_code(self, flags: frozenset[str], rest: list[Values]) -> None:
        for flag, code in pairwise(rest):
            if not flags.isdisjoint(flag) and any(type(origin) is Input for origin in survey(self._frame, code)):
                self.evaluated += code
            if not any(type(word) is str and word.startswith("-") for word in flag):
                return  # The options after a script's or module's name are its own.

    def _add_program(self, written: str) -> str:
        folder, name = posixpath.split(written)
        if folder and folder not in self._frame.machine.catalog.programs.system_folders:
            self._add(written if folder == "." else self._normalised(written))
        else:
            self._add(name)
        return name.lower().removesuffix(".exe")

    def _add_shell_text(self, script: str) -> None:
        known = self._frame.machine.catalog.programs
        expects_program, is_redirected = True, False
        for word in _SHELL_WORD.findall(script):
            if word == "$(" or word[0] in "`;&|()\n":
                expects_program = word != ")"
            elif word[0] in "<>" or is_redirected:
                is_redirected = word[0] in "<>"
            elif expects_program and word not in known.shell_keywords and not _NOT_A_PROGRAM.fullmatch(word):
                expects_program = self._add_program(word.strip("'\"")) in known.wrappers
        # Text that reaches a shell unquoted can start any other program.
        self._add_escapes([hole for hole in self._marked.holes(script) if _is_open(hole)])
