"""Finds submodules that were not checked out, which look like empty folders."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from blast_radius.model.inventory import BlindSpot
from blast_radius.targets.files import MAX_FILE_BYTES

_PATH = re.compile(rb'^[ \t]*path[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))', re.MULTILINE | re.IGNORECASE)


def missing_submodules(root: Path, empty_folders: Sequence[str]) -> Iterator[BlindSpot]:
    for folder in empty_folders:
        if _is_submodule(root / folder):
            message = "a submodule that is not checked out; run `git submodule update --init`"
            yield BlindSpot("unreadable", folder, message, folder)


def _is_submodule(folder: Path) -> bool:
    for parent in folder.parents:
        if os.path.isfile(listing := parent / ".gitmodules"):
            with listing.open("rb") as file:
                paths = _PATH.findall(file.read(MAX_FILE_BYTES))
            return any(parent / os.fsdecode(quoted or bare.strip()) == folder for quoted, bare in paths)
        if os.path.lexists(parent / ".git"):
            break
    return False
