"""Builds and transforms text that may have holes."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice, product

from blast_radius.engine import calls, containers, members
from blast_radius.engine.flow import derive
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    FIRST_MARK,
    MARK,
    MAYBE,
    NO_ARGUMENTS,
    PLAIN,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Env,
    Hole,
    Input,
    Text,
    Unknown,
    Values,
    blur,
    is_rooted,
    is_stand_in,
    make_text,
    present,
)
from blast_radius.engine.widening import MOST_ALTERNATIVES, join, narrow_down, unique

Piece = str | Hole | Text

_TEXTUAL = frozenset({str, Text, Env, Input, Unknown})
_SCHEME = re.compile(r"https?|[a-z]{2,}:/*")
_MARKS = re.compile(f"([{MARK}])")


class Marked:
    """Converts between text with holes and plain strings."""

    def __init__(self) -> None:
        self._holes: list[Hole] = []

    def write(self, piece: Atom) -> str:
        if type(piece) is str and piece.isascii():
            return piece
        written = []
        for part in piece.parts if type(piece) is Text else (piece,):
            if type(part) is str:
                written.append(part if part.isascii() else _MARKS.sub("?", part))
            elif isinstance(part, Input | Env | Unknown):
                written.append(chr(FIRST_MARK + len(self._holes)))
                self._holes.append(part)
        return "".join(written)

    def parts(self, written: str) -> list[str | Hole]:
        if written.isascii():
            return [written] if written else []
        pieces = _MARKS.split(written)
        return [self._holes[ord(p) - FIRST_MARK] if i % 2 else p for i, p in enumerate(pieces) if p]

    def read(self, written: str) -> Piece:
        return make_text(self.parts(written))

    def holes(self, written: str) -> list[Hole]:
        return [part for part in self.parts(written) if not isinstance(part, str)]


def texts(frame: Frame, values: Values, site: Site | None = None) -> Values:
    """The string forms of values. None is left out beside anything else, since code tests for it first."""
    for atom in values:
        if type(atom) not in _TEXTUAL:
            break
    else:
        return values or UNKNOWN
    found: list[Atom] = []
    for atom in present(values) or UNKNOWN:
        if type(atom) in _TEXTUAL:
            found.append(atom)
        elif type(atom) is bool and len(values) > 1:
            continue  # A switch that shares a variable with the text.
        elif isinstance(atom, int):
            found.append(str(atom))
        elif type(atom) is Api and (own := present(atom.recall("text"))):
            moves = containers.values_of(frame, atom.recall("moves"), members.NOWHERE) if atom.recall("moves") else ()
            found += texts(frame, own + moves)
        elif type(atom) is Obj and atom.kind == "instance" and site:
            shown = members.call_protocol(frame, atom, "__fspath__", NO_ARGUMENTS, site)
            shown = shown or members.call_protocol(frame, atom, "__str__", NO_ARGUMENTS, site)
            found += texts(frame, shown) if shown else derive(frame, (atom, *atom.source))
        else:
            if site and type(atom) is Api and atom.route.is_environment:
                calls.hand_over(frame, Arguments(((atom,),)), site)
            found += derive(frame, (atom,))
    return unique(found) or PLAIN


def _parts(piece: Atom) -> tuple[str | Hole, ...]:
    return piece.parts if type(piece) is Text else (piece,)  # type: ignore[return-value]


def concat(frame: Frame, operands: Iterable[Values], site: Site | None = None) -> Values:
    pieces = tuple([texts(frame, operand, site) for operand in operands])
    known = frame.machine.computed
    found = known.get(pieces) or known.setdefault(pieces, _joined(pieces))
    frame.machine.steps += len(found) >> 3
    return found


def _joined(pieces: tuple[Values, ...]) -> Values:
    starts: list[list[str | Hole]] = [[]]
    for options in pieces:
        if len(options) > 1:
            options = _fewer(options, MOST_ALTERNATIVES // len(starts))
        if len(options) > 1:
            starts = [[*start, *_parts(option)] for start in starts for option in options]
        else:
            parts = _parts(options[0])
            for start in starts:
                start += parts
    return unique(map(make_text, starts))


def _fewer(options: Values, room: int) -> Values:
    """Later parts give way first: the start of a URL or path says the most."""
    vague = [option for option in options if type(option) is Unknown or type(option) is Input]
    if len(vague) > 1:
        options = (*[option for option in options if option not in vague], blur(vague))
    if len(options) > room:
        options = narrow_down(options, room)[0]
    return options if len(options) <= room else (blur(options),)


def pattern_of(key: Atom) -> re.Pattern[str] | None:
    """What a partly known name can be. None if it can be anything."""
    if type(key) is not Text:
        return None
    return re.compile("".join([re.escape(p) if type(p) is str else ".*" for p in key.parts[:4]]), re.DOTALL)


def may_match(pattern: re.Pattern[str] | None, name: Atom) -> bool:
    return pattern is None or type(name) is not str or bool(pattern.match(name[:200]))


def unwrap(template: str, mark: str, name: Atom) -> str | None:
    """The part of `name` that stands where `mark` does in the template."""
    before, _, after = template.partition(mark)
    if type(name) is str and name.startswith(before) and name.endswith(after):
        return name[len(before) : len(name) - len(after)] or None
    return None


def matches(piece: Atom, patterns: list[str], has_other_options: bool) -> bool | None:
    """Whether text matches one of the glob patterns; None if that depends on a hole."""
    written = Marked().write(piece)
    if any(fnmatchcase(written, pattern) for pattern in patterns):
        return True
    if type(piece) is str:
        return False
    start = _MARKS.split(written)[0]
    fixed = [re.split(r"[*?\[]", pattern)[0] for pattern in patterns]
    return None if has_other_options or any(start.startswith(f) or f.startswith(start) for f in fixed) else False


FOLDED = frozenset(
    "capitalize casefold endswith isalnum isalpha isdigit islower isupper lower lstrip partition "  # noqa: SIM905
    "removeprefix removesuffix replace rpartition rsplit rstrip split splitlines startswith strip title upper".split()
)
Sequence = Callable[[list[tuple[Values, bool]], object], Values]


def fold(frame: Frame, method: str, subjects: Values, operands: list[Values], sequence: Sequence, site: Site) -> Values:
    """Apply one of Python's own string methods to the literal parts."""
    if method not in FOLDED:
        raise ValueError(f"fold has no method {method}")
    choices = [
        unique(
            a for o in values for a in (containers.values_of(frame, (o,), site) if containers.is_record(o) else (o,))
        )
        for values in operands
    ]
    is_test = method.endswith("with") or method.startswith("is")
    found: list[Atom] = []
    for index, subject in enumerate(texts(frame, subjects)):
        if method == "startswith" and is_rooted(subject) and choices and all(map(_is_scheme, choices[0] or UNKNOWN)):
            found.append(False)
            continue
        combinations = list(islice(product(*choices), 17))
        if len(combinations) > 16 or not combinations or type(subject) is Unknown or type(subject) is Input:
            whole = (subject,) if not operands[1:] else derive(frame, [subject, *operands[1]])
            found += MAYBE if is_test else whole
            continue
        results = [_fold_one(frame, method, subject, list(arguments)) for arguments in combinations]
        if is_test:
            found += (True,) if results == [True] * len(results) else (False,) if not any(results) else MAYBE
            continue
        for result in results:
            found += sequence(result, min(index, 8)) if isinstance(result, list) else (result,)
    return unique(found)


def _is_scheme(atom: Atom) -> bool:
    return type(atom) is str and _SCHEME.fullmatch(atom) is not None


def _fold_one(frame: Frame, method: str, subject: Atom, arguments: list[Atom]) -> Atom | list[tuple[Values, bool]]:
    marked = Marked()
    written = marked.write(subject)
    passed = [a if a is None or type(a) is int else marked.write(texts(frame, (a,))[0]) for a in arguments]
    vague = any(isinstance(argument, str) and _MARKS.search(argument) for argument in passed[:1])
    try:
        if method == "replace" and len(written) * len(str(passed[1])) > 1_000_000:
            raise ValueError("the result would be too long")
        result = getattr(written, method)(*passed)
    except (TypeError, ValueError, IndexError):
        return derive(frame, [subject, *arguments])[0]
    if isinstance(result, bool):
        is_literal = type(subject) is str and not any(map(is_stand_in, [subject, *arguments]))
        return result if is_literal and not vague else UNKNOWN[0]
    if isinstance(result, str):
        return derive(frame, [subject, *arguments])[0] if vague else marked.read(result)
    pieces = [((marked.read(piece),), True) for piece in result[:256]]
    # A hole may hold more separators, and so give more pieces.
    extra = marked.holes(written) + [Unknown()] * (vague or len(result) > 256)
    return [*pieces, (unique(extra), False)]


# Running a target's own pattern is safe only if it cannot backtrack much: few repeats, and none of a group.
_REPEAT = re.compile(r"[*+{]|(?<!\()\?")
_REPEATED_GROUP = re.compile(r"\)[*+{]|\|.*\|.*\|.*\|")


def regex_replace(frame: Frame, patterns: Values, replacements: Values, subjects: Values) -> Values:
    """Worked out for short literals, which is how tools get their names from those of classes."""
    match patterns, replacements:
        case (str() as pattern,), (str() as replacement,) if len(pattern) + len(replacement) < 100:
            is_tame = len(_REPEAT.findall(pattern)) <= 3 and not _REPEATED_GROUP.search(pattern)
            short = [subject for subject in subjects if type(subject) is str and len(subject) <= 64]
            if is_tame and subjects and len(short) == len(subjects):
                with suppress(re.error, IndexError), warnings.catch_warnings(action="ignore"):
                    return unique([re.sub(pattern, replacement, subject) for subject in short])
    if all(type(atom) is Unknown and atom.plain for atom in subjects) and all(map(_is_harmless, replacements)):
        return subjects
    return derive(frame, replacements + subjects)


def _is_harmless(atom: Atom) -> bool:
    return type(atom) is str and not atom.strip("-_")


def join_with(frame: Frame, separators: Values, sequences: Values, site: Site) -> Values:
    found: Values = ()
    for atom in sequences:
        operands: list[Values] = []
        loose: list[Atom] = []
        elements = containers.elements(frame, (atom,), site)
        for values, certain in elements:
            if certain and not loose:
                operands += [separators, values]
            else:
                loose += values
        if loose and not operands and type(atom) is Obj and atom.kind == "list":
            operands += [separators, containers.leading(frame, atom)]
        if loose:
            operands += [separators, (blur(texts(frame, tuple(loose))),)]
        found = join(found, concat(frame, operands[1:], site))
    return found


_BRACES = re.compile(r"\{\{|\}\}|\{([^{}!:]*)[^{}]*\}")
_DOLLARS = re.compile(r"\$\$|\$\{?(\w+)\}?")
_PERCENT = re.compile(r"%%|%(?:\((\w*)\))?[-#0 +]*[\d.*]*[a-zA-Z]")


def _fill(frame: Frame, templates: Values, fields: re.Pattern[str], look_up: Callable[[str | int], Values]) -> Values:
    found: Values = ()
    for template in texts(frame, templates):
        marked = Marked()
        written = marked.write(template)
        operands: list[Values] = []
        position = count = 0
        for match in fields.finditer(written):
            operands.append((marked.read(written[position : match.start()]),))
            position = match.end()
            if match[0] in ("{{", "}}", "%%", "$$"):
                operands.append((match[0][0],))
            else:
                operands.append(look_up(match[1] or count))
                count += not match[1]
        found = join(found, concat(frame, [*operands, (marked.read(written[position:]),)]))
    return found


def _with_unknown_templates(frame: Frame, found: Values, templates: Values, arguments: list[Atom]) -> Values:
    """A template that is itself unknown can put any argument anywhere."""
    vague = [atom for atom in templates if type(atom) is Unknown or type(atom) is Input]
    return join(found, derive(frame, vague + arguments)) if vague else found


def format_braces(frame: Frame, templates: Values, arguments: Arguments, site: Site) -> Values:
    def look_up(field: str | int) -> Values:
        name, *steps = re.split(r"[.\[]", str(field))
        values = arguments.at(int(name or 0)) if not name or name.isdecimal() else arguments.named(name)
        values = tuple([atom for atom in values if atom is not ABSENT])
        for step in steps:
            key = step.removesuffix("]")
            keys = (int(key) if key.isdecimal() else key,)
            values = (containers.get_item if key != step else members.get_computed)(frame, values, keys, site)
        return values

    return _with_unknown_templates(frame, _fill(frame, templates, _BRACES, look_up), templates, arguments.everything())


def format_percent(frame: Frame, templates: Values, operand: Values, site: Site) -> Values:
    def look_up(field: str | int) -> Values:
        records = tuple([atom for atom in operand if containers.is_record(atom)])
        single = tuple([atom for atom in operand if atom not in records])
        return join(single, containers.get_item(frame, records, (field,), site))

    if any(type(atom) is int for atom in templates):
        return (blur(templates + operand),)
    return _with_unknown_templates(frame, _fill(frame, templates, _PERCENT, look_up), templates, list(operand))


def format_dollars(frame: Frame, templates: Values, arguments: Arguments) -> Values:
    filled = _fill(frame, templates, _DOLLARS, lambda field: arguments.named(str(field)))
    return _with_unknown_templates(frame, filled, templates, arguments.everything())


def expand_variables(frame: Frame, templates: Values) -> Values:
    return _fill(frame, templates, _DOLLARS, lambda field: (Env(str(field)),))


def variables_in(frame: Frame, templates: Values) -> Values:
    """The variables that expanding these would read. A template that is not known can name any."""
    parts = [part for template in texts(frame, templates) for part in _parts(template)]
    names = [match[1] for part in parts if type(part) is str for match in _DOLLARS.finditer(part) if match[1]]
    return unique([*names, *(part for part in parts if type(part) is Input or type(part) is Unknown)])
