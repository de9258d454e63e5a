"""Joins and takes apart file paths and URLs."""

import re
from collections.abc import Callable

from blast_radius.engine import text
from blast_radius.engine.frames import Frame
from blast_radius.engine.values import Atom, Env, Input, Text, Unknown, Values, blur, make_text, present, unknown
from blast_radius.engine.values import data_origins as origins_of
from blast_radius.engine.widening import join, unique

_ABSOLUTE_PATH = re.compile(r"[/\\]|~[/\\]|~$|[A-Za-z]:|\$\{(root|tmp)\}")
_ABSOLUTE_URL = re.compile(r"[\w+.-]+://|//")


def _start(piece: Atom) -> Atom:
    return piece.parts[0] if type(piece) is Text else piece


def _starts_like(pattern: re.Pattern[str], piece: Atom) -> bool:
    start = _start(piece)
    return type(start) is str and bool(pattern.match(start))


def join_paths(frame: Frame, operands: list[Values]) -> Values:
    found: Values = ()
    for operand in operands:
        pieces = text.texts(frame, operand)
        absolute = tuple([piece for piece in pieces if _starts_like(_ABSOLUTE_PATH, piece)])
        relative = tuple([piece for piece in pieces if piece not in absolute])
        bases = tuple([base for base in found if base not in ("", ".")])
        joined = text.concat(frame, [bases, ("/",), relative]) if bases and relative else ()
        found = unique(joined + absolute + (relative if len(bases) < len(found) or not found else ()))
    return found or (".",)


def resolved(frame: Frame, values: Values) -> Values:
    """Absolute paths. A report shows a relative one as it is written, so only a hole at the start changes."""
    found: list[Atom] = []
    for piece in text.texts(frame, values):
        start, *rest = piece.parts if type(piece) is Text else (piece,)
        if type(start) is Input or (type(start) is Unknown and not start.plain):
            piece = make_text((unknown(origins_of((start,)), rooted=True), *rest))
        found.append(piece)
    return unique(found)


def join_url(frame: Frame, bases: Values, references: Values) -> Values:
    if not present(bases):
        return references
    if not present(references):
        return bases
    found: Values = ()
    for reference in text.texts(frame, references):
        start = _start(reference)
        is_absolute = _starts_like(_ABSOLUTE_URL, reference)
        # A reference that starts with a hole may be a whole URL.
        if is_absolute or type(start) in (Input, Env) or (type(start) is Unknown and not start.plain):
            found = join(found, (reference,))
        if not is_absolute:
            found = join(found, text.concat(frame, [present(bases), ("/",), (reference,)]))
    return found


def _split(marked: text.Marked, piece: Atom) -> tuple[str, str, str]:
    written = marked.write(piece).replace("\\", "/")
    return (written.rstrip("/") or written[:1]).rpartition("/")


def parent(frame: Frame, values: Values) -> Values:
    return _of_each(frame, values, _parent)


def filename(frame: Frame, values: Values) -> Values:
    return _of_each(frame, values, _filename)


def stem(frame: Frame, values: Values) -> Values:
    """The path without its extension. A hole at the end stands for what is left of it."""
    return _of_each(frame, values, _stem)


def _of_each(frame: Frame, values: Values, take: Callable[[text.Marked, Atom], Atom]) -> Values:
    """The same paths come up again and again, so the results are kept."""
    known = frame.machine.computed
    found: list[Atom] = []
    for piece in text.texts(frame, values):
        found += known.get((take, piece)) or known.setdefault((take, piece), (take(text.Marked(), piece),))
    return unique(found)


def _parent(marked: text.Marked, piece: Atom) -> Atom:
    folder, slash, name = _split(marked, piece)
    holes = [hole for hole in marked.holes(name) if not (type(hole) is Unknown and hole.plain)]
    if name in ("..", ".", "~", "${root}", "${tmp}") or (holes and all(type(hole) is Env for hole in holes)):
        return marked.read(f"{folder}{slash}{name}/..")
    if holes:  # The hole may hold folders of its own.
        return make_text([*marked.parts(folder + slash), blur(holes)])
    return marked.read(folder or slash or ".")


def _filename(marked: text.Marked, piece: Atom) -> Atom:
    parts = marked.parts(_split(marked, piece)[2])
    return make_text([part if isinstance(part, str) else unknown(origins_of((part,)), plain=True) for part in parts])


def _stem(marked: text.Marked, piece: Atom) -> Atom:
    return marked.read(re.sub(r"(?<=[^/\\])\.\w*$", "", marked.write(piece)))
