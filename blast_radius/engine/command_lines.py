"""Runs a command line: finds the function or program that it names, and sorts its words into options and operands."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from blast_radius.catalog.routes import Route
from blast_radius.engine import calls, containers, effects, library, members, paths, selecting, text
from blast_radius.engine.flow import derive
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj, Site
from blast_radius.engine.values import MARK, TRUE, UNKNOWN, Api, Arguments, Atom, Text, Values, present
from blast_radius.engine.widening import join, unique

if TYPE_CHECKING:
    from blast_radius.engine.uses import Use

Line = list[tuple[Values, bool]]
"""Each word's alternatives, and whether it is surely there, once."""
Keywords = dict[str, Values]

_MOST_LINES = 16
_FOLDER, _INPUT = "_folder", "_input"
_NO_FILE = re.compile(r"-?$|/dev/(?:(?:null|zero|tty|u?random|std(?:in|out|err))$|(?:fd|tcp|udp)/)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def _start(atom: Atom) -> str:
    """The literal text with which a value starts."""
    first = atom.parts[0] if type(atom) is Text else atom
    return first if type(first) is str else ""


def _lines(frame: Frame, words: list[Values], more: Values, site: Site) -> list[Line]:
    """The command lines that these words can make. A word that is a list stands for its elements."""
    lines: list[Line] = [[]]
    for values, certain in [*((values or UNKNOWN, True) for values in words), *[(more, False)] * bool(more)]:
        forms = [containers.elements(frame, (atom,), site) for atom in values if type(atom) is Obj]
        if single := tuple([atom for atom in values if type(atom) is not Obj]):
            forms.append([(text.texts(frame, single), certain)])
        if len(lines) * len(forms) > _MOST_LINES:
            forms = [[(element, False) for form in forms for element, _ in form]]
        lines = [line + form for line in lines for form in forms]
    return lines


def fields_of(use: "Use") -> Values:
    """Each value split at white space, as a list unless that leaves it whole."""
    found: list[Atom] = []
    for atom in use[0] or UNKNOWN:
        marked = text.Marked()
        written = marked.write(atom) if type(atom) is str or type(atom) is Text else None
        if written is None or [written] == written.split():
            found.append(atom)
        else:
            found += use.sequence([((marked.read(field),), True) for field in written.split()], len(found))
    return tuple(found)


def words(use: "Use") -> Values:
    lines = _lines(use.frame, use.operands, use.more, use.site)
    return tuple([use.sequence(line, index)[0] for index, line in enumerate(lines)])


def printed(use: "Use") -> Values:
    """What two commands print, one after the other. Several lines are not followed."""
    first, second = (present(values) or ("",) for values in (use[0], use[1]))
    found = join(first if "" in second else (), second if "" in first else ())
    is_silent = first == ("",) or second == ("",)
    return found if is_silent else join(found, derive(use.frame, first + second))


def captured(use: "Use") -> Values:
    pattern = re.compile(str(use[0][0]).replace("<hole>", f"[{MARK}]"), re.DOTALL)
    found: list[Atom] = []
    for piece in _pieces(use, 1):
        marked = text.Marked()
        if match := pattern.fullmatch(marked.write(piece)):
            found.append(marked.read(next((group for group in match.groups() if group is not None), match[0])))
    return unique(found)


def _pieces(use: "Use", start: int = 0) -> Values:
    given = [atom for values in use.in_order(start) for atom in present(values) if type(atom) is not bool]
    return text.texts(use.frame, unique(given)) if given else ()


def _in_folder(frame: Frame, pieces: Values, folders: Values) -> Values:
    relative = tuple([piece for piece in pieces if _start(piece)])
    others = tuple([piece for piece in pieces if piece not in relative])
    return join(others, paths.join_paths(frame, [folders or (".",), relative])) if relative else others


def files(use: "Use") -> Values:
    named = [p for p in _pieces(use) if not _NO_FILE.match(text.Marked().write(p))]
    return _in_folder(use.frame, tuple(named), present(use.keywords.get(_FOLDER, ())))


def _own_scripts(frame: Frame, path: Atom) -> list[Obj]:
    if type(path) is not str:
        return []
    resolution = frame.machine.sources.resolve(path if "/" in path else f"./{path}", frame.path)
    return [frame.machine.module(each) for each in resolution.paths]


def foreign(use: "Use") -> Values:
    return tuple([atom for atom in use[0] if not _own_scripts(use.frame, atom)])


def include(use: "Use") -> Values:
    scripts = [script for atom in use[0] for script in _own_scripts(use.frame, atom)]
    use.frame.module_frame().own_scope().add_source(tuple(scripts))
    return ("",)


def included(use: "Use") -> Values:
    return unique([atom for name in use[0] for atom in _look_up(use.frame, name, with_own=False)])


def _look_up(frame: Frame, name: Atom, with_own: bool) -> Values:
    scripts = [frame.module_frame().own_scope()]
    for script in scripts:
        script.shape.read(frame)
        scripts += [other for other in script.source if type(other) is Obj and other not in scripts]
    return unique([atom for script in scripts[not with_own :] for atom in script.cell(name).read(frame)])


def command(use: "Use") -> Values:
    frame = use.frame
    found: list[Atom] = []
    context = {key: present(use.keywords.get(key, ())) for key in (_FOLDER, _INPUT)}
    context = {key: values for key, values in context.items() if values}
    for line in _lines(frame, use.operands[1:], use.more, use.site):
        # Text that `eval` is given may set variables before, or instead of, naming a program.
        line = list(dropwhile(lambda word: all(_ASSIGNMENT.match(_start(a)) for a in word[0]), _filled(use, line)))
        for name in line[0][0] if line else ():
            rest = line[1:] if line[0][1] else line
            functions = _look_up(frame, f"{name}()", with_own=True) if "functions" in use.keywords else ()
            if functions:
                found += _call_function(use, functions, rest, context)
            if not functions or use.keywords.get("_also_program") == TRUE:
                found += [a for programs in use[0] for a in _run_program(use, programs, name, rest, context)]
    return unique(found) or ("",)


def _filled(use: "Use", line: Line) -> Line:
    """With `placeholder:` and `filling:`, as `find -exec` and `xargs -I` replace `{}`."""
    placeholder = next((atom for atom in use.keywords.get("placeholder", ()) if type(atom) is str and atom), None)
    if placeholder is None:
        return line

    def fill(atom: Atom) -> Values:
        marked = text.Marked()
        pieces = [(marked.read(piece),) for piece in marked.write(atom).split(placeholder)]
        filling = use.keywords["filling"]
        return text.concat(use.frame, [values for piece in pieces for values in (filling, piece)][1:])

    return [(unique([each for atom in values for each in fill(atom)]), certain) for values, certain in line]


def _call_function(use: "Use", functions: Values, line: Line, context: Keywords) -> Values:
    known = next((index for index, (_, certain) in enumerate(line) if not certain), len(line))
    more = unique([atom for values, _ in line[known:] for atom in values])
    folder = (("<folder>", context.get(_FOLDER, (".",))),)
    arguments = Arguments(tuple([values for values, _ in line[:known]]), folder, more)
    return calls.call(use.frame, functions, arguments, use.site)


def _run_program(use: "Use", programs: Atom, name: Atom, line: Line, context: Keywords) -> Values:
    assert type(programs) is Api and programs.route.default
    frame, site = use.frame, use.site
    folder, _, base = text.Marked().write(name).rpartition("/")
    route = programs.route.member(base if base.isascii() and base else "program")
    if folder:
        for path in _in_folder(frame, (name,), context.get(_FOLDER, ())):
            _own_scripts(frame, path)  # It is read even if it lies among the tests.
    everything = [atom for values, _ in line for atom in values]
    if folder or not (route.inert or "module" in use.keywords):
        started = Arguments(((name,),))
        effects.apply(selecting.Invocation(frame, Api(route), started, site), [programs.route.default])
    found = [atom for call in _parse(use, route, line, context) for atom in _apply(frame, *call, site)]
    return unique(found) or derive(frame, [*everything, *context.get(_INPUT, ())])


def _apply(frame: Frame, route: Route, arguments: Arguments, site: Site) -> Values:
    return library.call(frame, Api(route), arguments, site) if route.on_call.listed else ()


class _Syntax(NamedTuple):
    """A program's `__options__`."""

    names: dict[str, str]
    """Each spelling of an option that takes a value, with the keyword under which rules select it."""
    suffixes: dict[str, str]
    modes: frozenset[str]


@cache
def _syntax(description: str) -> _Syntax:
    syntax = _Syntax({}, {}, frozenset(re.findall(r"<(\w+)>", description)))
    for group in re.sub(r"<\w+>", "", description).split():
        spellings = group.rstrip("?.").split("/")
        for spelling in spellings:
            syntax.names[spelling] = _keyword(spellings[0])
            syntax.suffixes[spelling] = group[len(group.rstrip("?.")) :]
    return syntax


def _keyword(option: str) -> str:
    return option.lstrip("-_").rstrip("=").replace("-", "_")


def _parse(use: "Use", route: Route, line: Line, context: Keywords) -> Iterator[tuple[Route, Arguments]]:
    """The calls that a command line amounts to: that of the program, then those of its subcommands."""
    if not route.nodes:
        return
    options = route.member("__options__")
    described = library.read(use.frame, Api(options), members.NOWHERE) if options.on_read.listed else ()
    syntax = _syntax(" ".join([atom for atom in described if type(atom) is str]))
    reader = _Reader(syntax, line, context)
    operands, keywords = reader.operands, reader.keywords
    for index, (keyword, inner) in enumerate(reader.commands):
        keywords[keyword] = join(keywords.get(keyword, ()), use.sequence(inner, (keyword, index)))
    if "subcommands" in syntax.modes and operands:
        for name in operands[0][0]:
            is_known = type(name) is str and operands[0][1]
            rest = operands[1:] if operands[0][1] else operands
            yield from _parse(use, route.member(str(name) if is_known else "__any__"), rest, keywords)
    words = [values for values, _ in operands]
    if words:
        keywords = keywords | {"_last": words[-1], "_leading": unique([a for values in words[:-1] for a in values])}
    more = unique([atom for values, certain in operands if not certain for atom in values])
    yield route, Arguments(tuple(words), tuple(keywords.items()), more)


class _Reader:
    """Reads words as `getopt` does. A word that may be an option or an operand counts as both."""

    def __init__(self, syntax: _Syntax, line: Line, context: Keywords) -> None:
        self._syntax = syntax
        self._pending = line[::-1]
        self.operands: Line = []
        self.keywords = dict(context)
        self.commands: list[tuple[str, Line]] = []
        if "bundled" in syntax.modes and line:
            self._pending[-1] = tuple([f"-{a}" if type(a) is str and a.isalpha() else a for a in line[0][0]]), True
        stops = not syntax.modes.isdisjoint(("stop", "subcommands"))
        while self._pending and "verbatim" not in syntax.modes and not (stops and self.operands):
            values, certain = self._pending.pop()
            if values == ("--",):
                break
            # Each alternative reads on from the same place, and the one that takes least says what is left.
            before, left = self._pending, []
            plain: list[Atom] = []
            for atom in values:
                self._pending = before.copy() if len(values) > 1 else before
                plain += [] if self._read_option(atom) else [atom]
                left.append(self._pending)
            self._pending = max(left, key=len, default=before)
            if plain:
                self.operands.append((tuple(plain), certain))
        self.operands += self._pending[::-1]

    def _add(self, keyword: str, values: Values) -> None:
        self.keywords[keyword] = join(self.keywords.get(keyword, ()), values)

    def _read_option(self, atom: Atom) -> bool:
        names, modes, start, marked = self._syntax.names, self._syntax.modes, _start(atom), text.Marked()
        written = marked.write(atom)
        name, equals, attached = written.partition("=")
        if _ASSIGNMENT.match(start) and (name + "=" in names or "assignments" in modes):
            self._add(names.get(name + "=", "_assigned"), (marked.read(attached),))
        elif start[:1] != "-" or written == "-":
            return False
        elif written.startswith("--") or "whole" in modes:
            self._take(name, (marked.read(attached),) if equals else ())
        else:
            for index, letter in enumerate(written[1:], 2):
                if "-" + letter in names and "bundled" in modes and written[index:].isalpha() and len(written) < 8:
                    self._take("-" + letter, ())
                elif "-" + letter in names:
                    self._take("-" + letter, (marked.read(written[index:]),) if written[index:] else ())
                    break
                else:
                    self._add(letter, TRUE)
        return True

    def _take(self, option: str, attached: Values) -> None:
        keyword, suffix = self._syntax.names.get(option, _keyword(option)), self._syntax.suffixes.get(option, "?")
        if suffix == "...":
            self._take_command(keyword)
        elif attached or suffix == "?" or not self._pending:
            self._add(keyword, attached or TRUE)
        else:
            self._add(keyword, self._pending.pop()[0])

    def _take_command(self, keyword: str) -> None:
        line: Line = []
        while self._pending and (word := self._pending.pop())[0] not in ((";",), ("+",)):
            line.append(word)
        self.commands.append((keyword, line))
