"""Reads the `# /// script` block in which a single-file program names its dependencies (PEP 723)."""

import itertools

import msgspec
import tomli
from msgspec import Struct

from blast_radius.targets.files import MAX_FILE_BYTES
from blast_radius.targets.metadata.record import Metadata

_OPENING = b"# /// script"
_CLOSING = b"# ///"


class _Script(Struct):
    dependencies: list[str] = []


def read_inline_metadata(metadata: Metadata, path: str) -> None:
    try:
        with open(metadata.root / path, "rb") as file:
            source = file.read(MAX_FILE_BYTES)
    except OSError:
        return  # Reported as code that cannot be read.
    if _OPENING not in source:
        return
    lines = [line.rstrip() for line in source.removeprefix(b"\xef\xbb\xbf").splitlines()]
    if _OPENING not in lines:
        return
    start = lines.index(_OPENING) + 1
    block = list(itertools.takewhile(lambda line: line.startswith(b"#"), lines[start:]))
    if _CLOSING not in block:
        return  # The standard says to ignore a block that is not closed.
    toml = b"\n".join(line[1:] for line in block[: block.index(_CLOSING)]).decode()
    # The padding makes an error's line number that of the script.
    for requirement in msgspec.convert(tomli.loads("\n" * start + toml), _Script).dependencies:
        metadata.add_requirement(requirement, path, line=start)
