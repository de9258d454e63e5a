"""Reads dependencies, entry points and scripts from packaging files, without running any of them."""

import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from msgspec import ValidationError

from blast_radius.targets.listing import Entry
from blast_radius.targets.metadata.record import Metadata

_RUNTIME_REQUIREMENTS = (
    r"(?i)(?:.*/)?"
    r"(?!(?:requirements/)?(?:[^/]*[-_.])?(?:dev|develop|development|tests?|testing|docs?|lint|ci|build|typing)[-_.])"
    r"(?:requirements/[^/]+|(?:[^/]*[-_.])?requirements[^/]*)\.txt"
)
# In order of authority, for a dependency that several files name. Each has the endings that are worth matching, and
# its reader's module and name: most targets need two or three.
_READERS = (
    (".toml", r"(?:.*/)?pyproject\.toml", "pyproject", "read_pyproject"),
    (".toml", r"(?:.*/)?hatch\.toml", "pyproject", "read_hatch_toml"),
    (".cfg", r"(?:.*/)?setup\.cfg", "ini", "read_setup_cfg"),
    (("-info", "data"), r"PKG-INFO|[^/]+\.dist-info/METADATA", "wheel", "read_core_metadata"),
    (".txt", r"[^/]+\.dist-info/entry_points\.txt", "ini", "read_entry_points"),
    (".txt", _RUNTIME_REQUIREMENTS, "requirements", "read_requirements"),
    (".json", r"(?:.*/)?package\.json", "npm", "read_package_json"),
    (".json", r"(?:.*/)?manifest\.json", "bundle", "read_bundle_manifest"),
    ("", r"(?i).*\.pyw?|(?:.*/)?[^./]+", "inline", "read_inline_metadata"),
)
_LINE_NUMBER = re.compile(r"\bline:? +(\d+)")


def read_metadata(root: Path, entries: Sequence[Entry], files: frozenset[str]) -> Metadata:
    """Read every packaging file among `entries`. One that does not parse becomes a blind spot."""
    metadata = Metadata(root, files)
    for endings, pattern, module, reader in _READERS:
        for entry in entries:
            is_named_so = entry.path.lower().endswith(endings) and re.fullmatch(pattern, entry.path)
            if not is_named_so or (module == "inline" and entry.kind != "file"):
                continue
            read = getattr(import_module(f"{__name__}.{module}"), reader)
            try:
                read(metadata, entry.path)
            except UnicodeDecodeError:
                metadata.add_blind_spot("parse-error", entry.path, "is not UTF-8 text; save it as UTF-8")
            except (ValueError, RecursionError, ValidationError) as error:
                reason = str(error).partition("\n")[0]
                line = _LINE_NUMBER.search(str(error))
                message = f"packaging metadata does not parse: {reason}"
                metadata.add_blind_spot("parse-error", entry.path, message, int(line[1]) if line else 1)
    return metadata
