"""Reads pip's requirements files."""

import re
from collections.abc import Iterator

from blast_radius.targets.metadata.record import Metadata, beside

_COMMENT = re.compile(r"(?:^|\s)#.*")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(?P<file>.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[\s=]*")
_TRAILING_OPTIONS = re.compile(r"\s--?[a-zA-Z].*")
_URL = re.compile(r"[\w+]+://|git\+|file:")
_LOCAL_PATH = re.compile(r"[./\\~$]|[A-Za-z]:[/\\]|[\w.-]+[/\\]")
_ARCHIVE = re.compile(r"(?P<name>[A-Za-z0-9][\w.-]*?)-\d[^/\\]*\.(?:whl|tar\.gz|zip)$")
_LONGEST_FILE_NAME = 255
_EGG = re.compile(r"[#&]egg=(?P<name>[\w.-]+)")
_REPOSITORY = re.compile(r"//[^/]*/[^/]+/(?P<name>[\w-]+)")


def read_requirements(metadata: Metadata, path: str) -> None:
    files, seen = [path], {path}
    for file in files:
        for number, line in _logical_lines(metadata.read_text(file)):
            if include := _INCLUDE.fullmatch(line):
                included = beside(file, include["file"].strip("\"'"))
                if _URL.match(include["file"]) or included.startswith(("../", "/")):
                    metadata.add_blind_spot("unreadable", file, "includes a file from outside the target", number)
                elif included not in seen:
                    seen.add(included)
                    files.append(included)
            elif requirement := _requirement_in(line):
                metadata.add_requirement(requirement, file, line=number)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines without comments and with continuations joined, each with the number of its first line."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield number - len(parts) + 1, "".join(parts).strip()
            parts = []


def _requirement_in(line: str) -> str | None:
    """The line as a named requirement, or None if it is an option or a local project."""
    line = _TRAILING_OPTIONS.sub("", _EDITABLE.sub("", line))
    if line.startswith("-"):
        return None
    archive = _ARCHIVE.search(line[-_LONGEST_FILE_NAME:]) if line.endswith((".whl", ".tar.gz", ".zip")) else None
    if _URL.match(line):
        named = _EGG.search(line) or archive or _REPOSITORY.search(line)
        return f"{named['name']} @ {line}" if named else line
    if _LOCAL_PATH.match(line):
        return f"{archive['name']} @ {line}" if archive else None
    return line
