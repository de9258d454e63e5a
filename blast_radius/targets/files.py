"""Decides whether an entry holds code, and what keeps it from being read."""

import os
import re
from pathlib import Path

from blast_radius.model.inventory import BlindSpot, BlindSpotKind
from blast_radius.model.tree import FRONT_ENDS, CodeFile, Scope
from blast_radius.targets.languages import (
    HEAD_BYTES,
    language_by_content,
    language_by_name,
    may_hold_code,
    suffix_of,
)
from blast_radius.targets.listing import Entry, Listing

MAX_FILE_BYTES = 5_000_000
# A bundle holds a program together with all its dependencies.
_MAX_BYTES_BY_LANGUAGE = {"javascript": 30_000_000, "typescript": 30_000_000}

WHY_NOT_OPENED = {
    "special": "a pipe, socket or device, not a regular file",
    "outward-link": "a link that leads out of the target, which is never followed",
    "broken-link": "a link that leads nowhere",
}
_WHY_NOT_READ: dict[str, tuple[BlindSpotKind, str]] = {
    "native": ("native-binary", "a native binary"),
    "bytecode": ("bytecode", "bytecode that runs without source"),
    "archive": ("unreadable", "an archive of code, which is not unpacked"),
    "pth": ("unsupported-language", "a .pth file with import lines, which Python runs at every start"),
    "gyp": ("unsupported-language", "npm runs node-gyp on it at install, which builds native code and runs commands"),
    "script": ("unsupported-language", "a script for an interpreter whose language is not analysed"),
}
_PTH_IMPORT = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])import[ \t]")
_UNCHECKED_HASH_FLAGS = b"\x01\0\0\0"


def too_large(limit: int) -> str:
    return f"larger than the limit of {limit / 1_000_000:g} MB for one file"


def code_file(root: Path, entry: Entry, scope: Scope, listing: Listing, language: str | None) -> CodeFile | None:
    """Describe the entry, or give None if it holds no code. `language` is what packaging metadata says of it."""
    language = language or language_by_name(entry.name)
    # An environment has tens of thousands of files, and only those with a suffix can be imported.
    if language is None and scope == "environment" and entry.kind == "file":
        return None
    holds_code = language is not None or may_hold_code(entry.name)

    def blocked(kind: BlindSpotKind, message: str, size: int = 0) -> CodeFile:
        obstacle = BlindSpot(kind, entry.path, message, entry.path)
        return CodeFile(entry.path, language or "unknown", scope, size, obstacle)

    path = f"{root}{os.sep}{entry.path}"
    if entry.kind != "file":
        if holds_code or os.path.isdir(path):
            return blocked("unreadable", WHY_NOT_OPENED[entry.kind])
        return None
    try:
        if scope != "environment" and language != "python":
            language = _language_on_inspection(path, entry, language)
        if language is None or (language == "bytecode" and _is_inert_bytecode(path, entry, listing)):
            return None
        size = os.stat(path).st_size
    except OSError as error:
        return blocked("unreadable", f"cannot be read: {error.strerror}") if holds_code else None
    if language in _WHY_NOT_READ:
        return blocked(*_WHY_NOT_READ[language], size)
    if language not in FRONT_ENDS:
        return blocked("unsupported-language", f"{language} code is not analysed", size)
    if size > (limit := _MAX_BYTES_BY_LANGUAGE.get(language, MAX_FILE_BYTES)):
        return blocked("limit", too_large(limit), size)
    return CodeFile(entry.path, language, scope, size)


def _language_on_inspection(path: str, entry: Entry, by_name: str | None) -> str | None:
    suffix = suffix_of(entry.name)
    with open(path, "rb") as file:
        head = file.read(MAX_FILE_BYTES if suffix == ".pth" else HEAD_BYTES)
    if suffix == ".pth" and _PTH_IMPORT.search(head):
        return "pth"
    if suffix == ".zip" and _zip_holds_code(path):
        return "archive"
    by_content = language_by_content(entry.name, head)
    # `run.sh` may be written for another interpreter, which its first line then names.
    return by_content if by_content == "python" or (by_content and by_name == "shell") else by_name or by_content


def _zip_holds_code(path: str) -> bool:
    import zipfile  # Slow to import, and seldom needed.

    try:
        with zipfile.ZipFile(path) as archive:
            return any(language_by_name(name) for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _is_inert_bytecode(path: str, entry: Entry, listing: Listing) -> bool:
    """Whether Python runs the source beside it instead."""
    if entry.folder.rpartition("/")[2] != "__pycache__":
        return f"{os.path.splitext(entry.name)[0]}.py" in listing.folders[entry.folder]
    # A cached file is ignored once its source has gone or changed, unless it is marked as unchecked.
    if f"{entry.name.partition('.')[0]}.py" not in listing.folders[entry.folder.rpartition("/")[0]]:
        return True
    with open(path, "rb") as file:
        return file.read(8)[4:] != _UNCHECKED_HASH_FLAGS
