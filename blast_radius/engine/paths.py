"""Joins and takes apart file paths and URLs."""

import re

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
    found: list[Atom] = []
    for piece in text.texts(frame, values):
        marked = text.Marked()
        folder, slash, name = _split(marked, piece)
        holes = [hole for hole in marked.holes(name) if not (type(hole) is Unknown and hole.plain)]
        if name in ("..", ".", "~", "${root}", "${tmp}") or (holes and all(type(hole) is Env for hole in holes)):
            found.append(marked.read(f"{folder}{slash}{name}/.."))
        elif holes:  # The hole may hold folders of its own.
            found += text.concat(frame, [(marked.read(folder + slash),), (blur(holes),)])
        else:
            found.append(marked.read(folder or slash or "."))
    return unique(found)


def filename(frame: Frame, values: Values) -> Values:
    found: list[Atom] = []
    for piece in text.texts(frame, values):
        marked = text.Marked()
        parts = marked.parts(_split(marked, piece)[2])
        plain = [(part if type(part) is str else unknown(origins_of((part,)), plain=True),) for part in parts]
        found += text.concat(frame, plain)
    return unique(found)


def stem(frame: Frame, values: Values) -> Values:
    """The path without its extension. A hole at the end stands for what is left of it."""
    found: list[Atom] = []
    for piece in text.texts(frame, values):
        marked = text.Marked()
        written = marked.write(piece)
        found.append(marked.read(re.sub(r"(?<=[^/\\])\.\w*$", "", written)))
    return unique(found)
