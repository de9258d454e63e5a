"""Reads dependencies, entry points and scripts from packaging files, without running any of them."""

import configparser
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import ValidationError

from blast_radius.targets.listing import Entry
from blast_radius.targets.metadata.bundle import read_bundle_manifest
from blast_radius.targets.metadata.ini import read_entry_points, read_setup_cfg
from blast_radius.targets.metadata.inline import read_inline_metadata
from blast_radius.targets.metadata.npm import read_package_json
from blast_radius.targets.metadata.pyproject import read_pyproject
from blast_radius.targets.metadata.record import Metadata
from blast_radius.targets.metadata.requirements import RUNTIME_REQUIREMENTS, read_requirements
from blast_radius.targets.metadata.wheel import read_core_metadata

# In order of authority, for a dependency that several files name.
_READERS: tuple[tuple[re.Pattern[str], Callable[[Metadata, str], None]], ...] = (
    (re.compile(r"(?:.*/)?pyproject\.toml"), read_pyproject),
    (re.compile(r"(?:.*/)?setup\.cfg"), read_setup_cfg),
    (re.compile(r"PKG-INFO|[^/]+\.dist-info/METADATA"), read_core_metadata),
    (re.compile(r"[^/]+\.dist-info/entry_points\.txt"), read_entry_points),
    (RUNTIME_REQUIREMENTS, read_requirements),
    (re.compile(r"(?:.*/)?package\.json"), read_package_json),
    (re.compile(r"(?:.*/)?manifest\.json"), read_bundle_manifest),
    (re.compile(r".*\.pyw?|(?:.*/)?[^./]+", re.IGNORECASE), read_inline_metadata),
)
_LINE_NUMBER = re.compile(r"\bline:? +(\d+)")


def read_metadata(root: Path, entries: Sequence[Entry], files: frozenset[str]) -> Metadata:
    """Read every packaging file among `entries`. One that does not parse becomes a blind spot."""
    metadata = Metadata(root, files)
    for pattern, read in _READERS:
        for entry in entries:
            if not pattern.fullmatch(entry.path) or (read is read_inline_metadata and entry.kind != "file"):
                continue
            try:
                read(metadata, entry.path)
            except UnicodeDecodeError:
                metadata.add_blind_spot("parse-error", entry.path, "is not UTF-8 text; save it as UTF-8")
            except (ValueError, RecursionError, ValidationError, configparser.Error) as error:
                reason = str(error).partition("\n")[0]
                line = _LINE_NUMBER.search(str(error))
                message = f"packaging metadata does not parse: {reason}"
                metadata.add_blind_spot("parse-error", entry.path, message, int(line[1]) if line else 1)
    return metadata
