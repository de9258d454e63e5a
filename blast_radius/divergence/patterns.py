"""Matches targets with a declaration's entries.

Both sides have unknown parts, so there are two questions: does the target surely lie within an entry (for a
bound), and could it (for a denial)? Entries come from strangers, so nothing here backtracks as a regex would.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from blast_radius.model.inventory import ANY_NAME, MODEL_CHOSEN, UNKNOWN, WHOLE_ENVIRONMENT
from blast_radius.model.notation import STAR, VARIABLE, Style, normalise

Tokens = tuple[str, ...]

_MATCH_ALL = ("*", "**")
# Each covers those before it.
_HOLES = (ANY_NAME, UNKNOWN, MODEL_CHOSEN)
_HOLE_RUN = re.compile(f"(?:{'|'.join(_HOLES)})+")
_PARENT = r"(?<![^/\\])\.\.(?![^/\\])"
_TOKEN = re.compile(rf"{_HOLE_RUN.pattern}|{WHOLE_ENVIRONMENT}|{STAR}|{re.escape(VARIABLE)}|{_PARENT}|\*+|.", re.DOTALL)
_ESCAPES_A_FOLDER = frozenset({UNKNOWN, MODEL_CHOSEN, VARIABLE, ".."})
_ANCHORED = re.compile(r"[/\\~]|\$\{|[A-Za-z]:|\.\.?(?:/|$)")


class _Wildcard(Struct, frozen=True):
    entry: str
    tokens: Tokens
    prefix: str
    suffix: str
    """Fixed text at the two ends, which rules out most targets at once."""


class Allowed:
    """Entries that permit. Targets are given as `exact_entry` spells them."""

    def __init__(self, entries: Iterable[str], style: Style) -> None:
        self._style = style
        self._match_all: list[str] = []
        self._exact: dict[str, list[tuple[str, Tokens]]] = defaultdict(list)
        self._wildcards: list[_Wildcard] = []
        self._answers: dict[str, tuple[str, ...]] = {}
        for entry in entries:
            if entry in _MATCH_ALL:
                self._match_all.append(entry)
                continue
            for form in _forms(entry, style):
                if "*" in form:
                    fixed = _skeleton(form).split("*")
                    self._wildcards.append(_Wildcard(entry, _tokens(form), fixed[0], fixed[-1].lstrip("/")))
                else:
                    self._exact[_skeleton(form)].append((entry, _tokens(form)))

    def covering(self, target: str) -> tuple[str, ...]:
        """The entries that the target surely lies within."""
        if target not in self._answers:
            text = _anchored(target, self._style)
            skeleton = _skeleton(text)
            candidates = self._exact.get(skeleton, []) + [
                (wildcard.entry, wildcard.tokens)
                for wildcard in self._wildcards
                if text.startswith(wildcard.prefix) and text.endswith(wildcard.suffix)
            ]
            tokens = _tokens(text)
            found = (entry for entry, form in candidates if _align(form, tokens, self._style, surely=True))
            marker = _bare_marker(target) if self._style == "path" else ""
            bare = (entry for entry in self.covering(marker) if _HOLE_RUN.fullmatch(entry)) if marker else ()
            self._answers[target] = (*self._match_all, *found, *bare)
        return self._answers[target]


class Forbidden:
    """Entries that rule out. Letter case is ignored, as some file systems do."""

    def __init__(self, entries: Iterable[str], style: Style, *, with_ancestors: bool = False) -> None:
        self._style = style
        self._forms: list[_Wildcard] = []
        self._answers: dict[str, str | None] = {}
        for entry in entries:
            forms = ["**"] if entry in _MATCH_ALL else _forms(entry, style)
            for form in [*forms, *_ancestors(forms[0])] if with_ancestors else forms:
                fixed = _skeleton(form.lower()).split("*")
                self._forms.append(_Wildcard(entry, _tokens(form.lower()), fixed[0], fixed[-1].lstrip("/")))

    def touched_by(self, target: str) -> str | None:
        """The first entry that the target could lie within."""
        if target not in self._answers:
            self._answers[target] = next(self._touched(target), None)
        return self._answers[target]

    def _touched(self, target: str) -> Iterator[str]:
        text = _anchored(target, self._style).lower()
        unconfined = self._style != "name" and (UNKNOWN in text or MODEL_CHOSEN in text)
        if unconfined or text == WHOLE_ENVIRONMENT:
            yield from (form.entry for form in self._forms)
            return
        # Denying `curl` denies `/usr/bin/curl`.
        for spelling in (text, text.rpartition("/")[2]) if self._style == "program" else (text,):
            tokens, varies = _tokens(spelling), bool(_HOLE_RUN.search(spelling))
            for form in self._forms:
                plausible = varies or (spelling.startswith(form.prefix) and spelling.endswith(form.suffix))
                if plausible and _align(form.tokens, tokens, self._style, surely=False):
                    yield form.entry


def _bare_marker(path: str) -> str:
    """The one marker that says as much as a path made only of markers and `/`. Empty for any other path."""
    if "/" not in path or _HOLE_RUN.sub("", path).strip("/") or not _HOLE_RUN.search(path):
        return ""
    widest = _simplest(path)
    # A leading `/` has left the folder, which ANY_NAME cannot.
    return UNKNOWN if widest == ANY_NAME and path.startswith("/") else widest


def _forms(entry: str, style: Style) -> list[str]:
    """A folder stands for itself and for what is below it."""
    if style != "path":
        return [normalise(entry, style)]
    spellings = [entry]
    if entry.endswith(("/", "/**")):
        folder = entry.removesuffix("**")
        spellings = [folder, folder + "**"]
    paths = [normalise(spelling, style) for spelling in spellings]
    # `**/name` means anywhere, and `./**/name` below the working folder.
    return paths if entry.startswith("**") else [_anchored(path, style) for path in paths]


def _anchored(text: str, style: Style) -> str:
    """Marks a relative path, so that a wildcard at its start cannot stand for `/` or `~`."""
    return f"./{text}" if style == "path" and not _ANCHORED.match(text) else text


def _ancestors(path: str) -> Iterator[str]:
    folder = path.partition("*")[0]
    while "/" in folder:
        folder = folder.rpartition("/")[0]
        yield folder or "/."


def _skeleton(text: str) -> str:
    return _HOLE_RUN.sub("*", text)


def _tokens(text: str) -> Tokens:
    return tuple(token if len(token) == 1 else _simplest(token) for token in _TOKEN.findall(text))


def _simplest(token: str) -> str:
    if token.startswith("**"):
        return "**"
    return next((hole for hole in reversed(_HOLES) if hole in token), token)


def _align(entry: Tokens, target: Tokens, style: Style, *, surely: bool) -> bool:
    """Searches for a way through both, visiting each pair of positions once."""
    pending, seen = [(0, 0, True)], set()
    while pending:
        state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        in_entry, in_target, just_arrived = state
        wanted = entry[in_entry] if in_entry < len(entry) else None
        given = target[in_target] if in_target < len(target) else None
        if wanted is None and given is None:
            return True
        if wanted in _MATCH_ALL:
            pending.append((in_entry + 1, in_target, True))
            if wanted == "**" and just_arrived and entry[in_entry + 1 : in_entry + 2] == ("/",):
                pending.append((in_entry + 2, in_target, True))  # `a/**/b` covers `a/b`
            if given is not None and _spans(wanted, given, style, surely=surely):
                pending.append((in_entry, in_target + 1, False))
        elif wanted == given or _is_wider_hole(wanted, given):
            pending.append((in_entry + 1, in_target + 1, True))
        if not surely and given in _HOLES:
            pending.append((in_entry, in_target + 1, True))
            if wanted is not None and _could_hold(given, wanted, style):
                pending.append((in_entry + 1, in_target, True))
    return False


def _spans(wildcard: str | None, token: str, style: Style, *, surely: bool) -> bool:
    if style == "name":
        return token != WHOLE_ENVIRONMENT
    if surely and token in _ESCAPES_A_FOLDER:
        return False
    return wildcard == "**" or token != "/"


def _is_wider_hole(wanted: str | None, given: str | None) -> bool:
    return wanted in _HOLES and given in _HOLES and _HOLES.index(wanted) > _HOLES.index(given)


def _could_hold(hole: str | None, token: str, style: Style) -> bool:
    """Whether a target's varying part could be this piece of an entry. A marker there means only itself."""
    if token in (*_HOLES, WHOLE_ENVIRONMENT):
        return False
    return token != "/" or (style == "name" and hole != ANY_NAME)
