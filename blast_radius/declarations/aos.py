"""Reads an AOS manifest, v0.1 or v0.2."""

import json
import re
from collections import Counter

from blast_radius.declarations.source import Source, likely_spelling
from blast_radius.model.declaration import EVERYTHING, Bounds, Declaration, Role
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import HOLES
from blast_radius.model.notation import normalise

_VERSION_KEYS = ("aos_compliant", "aos_compliance")
_PERMITTED = "permitted_output_paths"
_ORACLE = "oracle_paths"
_KEYS = (*_VERSION_KEYS, _PERMITTED, _ORACLE)
_DEFAULT_ORACLE = ["evals/", "config/"]
_VERSION = re.compile(r"v?0\.[12](\.\d+)?", re.IGNORECASE)
_ABSOLUTE = re.compile(r"/|~|\$\{|[A-Za-z]:")


def read_aos(source: Source, role: Role) -> Declaration | None:
    """None for another kind of JSON file, such as an MCPB or web-app manifest."""
    document = _parse(source)
    if not isinstance(document, dict):
        return None
    version_key = next((key for key in _VERSION_KEYS if key in document), None)
    if version_key is None:
        _reject_misspelt(source, document, _VERSION_KEYS)
        return None
    if not _VERSION.fullmatch(str(document[version_key]).strip()):
        shown = json.dumps(document[version_key])
        raise _error(source, version_key, f'{version_key} is {shown}; it must be "v0.1" or "v0.2"')
    _reject_misspelt(source, document, tuple(key for key in (_PERMITTED, _ORACLE) if key not in document))
    if _PERMITTED not in document:
        raise _error(source, version_key, f"{_PERMITTED} is missing; use [] if nothing is written")

    permitted = _folders(source, _PERMITTED, document[_PERMITTED])
    return Declaration(
        source.name,
        role,
        format="aos",
        server=Bounds({"write": permitted, "read": (EVERYTHING,)}, lines={"write": _line(source, _PERMITTED)}),
        oracle_paths=_folders(source, _ORACLE, document.get(_ORACLE, _DEFAULT_ORACLE)),
    )


def _parse(source: Source) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        # The last would win, while a reviewer reads the first.
        for key, count in Counter(key for key, _ in pairs if key in _KEYS).items():
            if count > 1:
                raise _error(source, key, f"{key} is given twice")
        return dict(pairs)

    try:
        return json.loads(source.content, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise source.syntax_error("JSON", error) from error
    except UnicodeDecodeError as error:
        raise source.encoding_error(error) from error
    except (RecursionError, ValueError) as error:
        raise source.error(1, "the JSON is nested too deeply or holds too long a number") from error


def _reject_misspelt(source: Source, document: dict[str, object], absent: tuple[str, ...]) -> None:
    # Other keys are allowed, so only a very near one counts as a slip.
    for key in document:
        if meant := likely_spelling(key, absent, cutoff=0.85):
            raise _error(source, key, f"unknown key {key!r}; did you mean {meant!r}?")


def _folders(source: Source, key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise _error(source, key, f'{key} must be a list of paths, such as ["out/"]')
    folders = []
    for item in value:
        path = item.strip().replace("\\", "/")
        if not path or _ABSOLUTE.match(path) or ".." in path.split("/") or "${" in path or HOLES.search(path):
            raise _error(source, item or key, f"{key} holds {item!r}; paths must be relative, without '..'")
        folder = normalise(path, "path")
        # A leading wildcard must not reach beyond the root.
        folders.append(f"./{folder}/" if folder.startswith("*") else f"{folder}/")
    return tuple(folders)


def _line(source: Source, text: str) -> int:
    offset = source.content.find(json.dumps(text).encode())
    return source.content.count(b"\n", 0, max(offset, 0)) + 1


def _error(source: Source, near: str, cause: str) -> GateError:
    return source.error(_line(source, near), cause)
