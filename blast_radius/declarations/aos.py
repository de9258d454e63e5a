"""Reads an AOS manifest, v0.1 or v0.2."""

import json
import re

from blast_radius.declarations.document import Node
from blast_radius.declarations.source import Source, likely_spelling
from blast_radius.model.declaration import EVERYTHING, Bounds, Declaration, Role
from blast_radius.model.inventory import HOLES
from blast_radius.model.notation import normalise

_VERSION_KEYS = ("aos_compliant", "aos_compliance")
_PERMITTED = "permitted_output_paths"
_ORACLE = "oracle_paths"
_DEFAULT_ORACLE = ["evals/", "config/"]
_VERSION = re.compile(r"v?0\.[12](\.\d+)?", re.IGNORECASE)
_ABSOLUTE = re.compile(r"/|~|\$\{|[A-Za-z]:")


def read_aos(top: Node, role: Role) -> Declaration | None:
    """None for another kind of JSON file, such as an MCPB or web-app manifest."""
    source, document = top.source, top.value
    if not isinstance(document, dict):
        return None
    version_key = next((key for key in _VERSION_KEYS if key in document), None)
    if version_key is None:
        _reject_misspelt(source, document, _VERSION_KEYS)
        return None
    if not _VERSION.fullmatch(str(top.get(version_key).value).strip()):
        shown = json.dumps(top.get(version_key).value)
        raise source.error_near(version_key, f'{version_key} is {shown}; it must be "v0.1" or "v0.2"')
    _reject_misspelt(source, document, tuple(key for key in (_PERMITTED, _ORACLE) if key not in document))
    if _PERMITTED not in document:
        raise source.error_near(version_key, f"{_PERMITTED} is missing; use [] if nothing is written")

    permitted = _folders(source, _PERMITTED, top.get(_PERMITTED).value)
    return Declaration(
        source.name,
        role,
        format="aos",
        server=Bounds({"write": permitted, "read": (EVERYTHING,)}, lines={"write": source.line_of(_PERMITTED)}),
        oracle_paths=_folders(source, _ORACLE, top.get(_ORACLE).value if _ORACLE in document else _DEFAULT_ORACLE),
    )


def _reject_misspelt(source: Source, document: dict[str, object], absent: tuple[str, ...]) -> None:
    # Other keys are allowed, so only a very near one counts as a slip.
    for key in document:
        if meant := likely_spelling(key, absent, cutoff=0.85):
            raise source.error_near(key, f"unknown key {key!r}; did you mean {meant!r}?")


def _folders(source: Source, key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise source.error_near(key, f'{key} must be a list of paths, such as ["out/"]')
    folders = []
    for item in value:
        path = item.strip().replace("\\", "/")
        if not path or _ABSOLUTE.match(path) or ".." in path.split("/") or "${" in path or HOLES.search(path):
            raise source.error_near(item or key, f"{key} holds {item!r}; paths must be relative, without '..'")
        folder = normalise(path, "path")
        # A leading wildcard must not reach beyond the root.
        folders.append(f"./{folder}/" if folder.startswith("*") else f"{folder}/")
    return tuple(folders)
