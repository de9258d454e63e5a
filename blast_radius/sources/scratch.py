"""A temporary folder that strangers' files are written into, within limits and never past its edge."""

import filecmp
import os
import re
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import IO

from blast_radius.model.errors import GateError

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ENTRIES = 200_000
MAX_DEPTH = 100
MAX_RATIO = 200
RATIO_APPLIES_FROM = 50_000_000
"""A small archive may pack as tightly as it likes."""
_CHUNK_BYTES = 1 << 20
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:")


class Scratch:
    """The folder is removed once nothing refers to this."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="blast-radius-")).resolve()
        weakref.finalize(self, _remove, self.folder, os.getpid())


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker holds a copy of the object.
        shutil.rmtree(folder, ignore_errors=True)


class TreeWriter:
    """Writes files under `root`. Links are made last, by `finish`, so that nothing is written through one."""

    def __init__(self, root: Path, subject: str, packed_bytes: int | None = None) -> None:
        """`packed_bytes` is the size of the archive, if they come from one."""
        self._root = root
        self._subject = subject
        self._links: dict[Path, str] = {}
        self._folders = {root}
        self._entries = 0
        self._packed_bytes = packed_bytes
        self._written_bytes = 0
        root.mkdir(parents=True, exist_ok=True)

    def add_file(self, name: str, content: IO[bytes], size: int) -> None:
        """Copy `size` bytes of `content`."""
        self._written_bytes += size
        self.check_size(self._written_bytes)
        path = self._place(name)
        is_repeated = os.path.lexists(path)
        written = self._root.with_name(f"{self._root.name}.repeated") if is_repeated else path
        with open(written, "wb") as file:
            while size:
                if not (chunk := content.read(min(size, _CHUNK_BYTES))):
                    raise self.refusal(f"{name} is cut short")
                size -= file.write(chunk)
        # Installers disagree on which of the two they keep.
        if is_repeated and not filecmp.cmp(written, path, shallow=False):
            raise self.refusal(f"it holds two different entries named {name}")

    def add_link(self, name: str, destination: str) -> None:
        self._links[self._place(name)] = destination

    def add_folder(self, name: str) -> None:
        self._make_folder(self.path_of(name))

    def has_link_in(self, folder: Path) -> bool:
        return any(path.parent == folder for path in self._links)

    def finish(self, within: Path | None) -> None:
        """Make the links. One that leads out of `within` still does, but to nothing."""
        for path, destination in self._links.items():
            if os.path.lexists(path):
                raise self.refusal(f"{path.relative_to(self._root)} is a link, and also a file or folder")
            path.symlink_to(destination)
        if within:
            for path in [path for path in self._links if not Path(os.path.realpath(path)).is_relative_to(within)]:
                path.unlink()
                path.symlink_to(self._root.with_name(f"{self._root.name}.outside"))

    def path_of(self, name: str) -> Path:
        # An archive must be safe wherever it is unpacked. In a repository, `a:b\c` is a name like any other.
        as_on_windows = os.name == "nt" or self._packed_bytes is not None
        parts = re.split(r"[/\\]" if as_on_windows else "/", name)
        is_absolute = _ABSOLUTE.match(name) if as_on_windows else name.startswith("/")
        if is_absolute or ".." in parts or (os.name == "nt" and ":" in name):
            raise self.refusal(f"{name} would land outside the folder that it is unpacked in")
        if len(parts) > MAX_DEPTH:
            raise self.refusal(f"its folders nest deeper than the limit of {MAX_DEPTH}")
        return self._root / name

    def count_entry(self) -> None:
        self._entries += 1
        self.check_count(self._entries)

    def check_count(self, entries: int) -> None:
        if entries > MAX_ENTRIES:
            raise self.refusal(f"it holds more than the limit of {MAX_ENTRIES:,} files and folders")

    def check_size(self, size: int) -> None:
        if size > MAX_UNPACKED_BYTES:
            raise self.refusal(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB")
        if self._packed_bytes is not None and size > max(RATIO_APPLIES_FROM, MAX_RATIO * self._packed_bytes):
            raise self.refusal(f"it unpacks to more than the limit of {MAX_RATIO} times its own size")

    def refusal(self, reason: str) -> GateError:
        return GateError(f"{self._subject}: refused, since {reason}")

    def _place(self, name: str) -> Path:
        path = self.path_of(name)
        if path == self._root:
            raise self.refusal("it holds a file with no name")
        self.count_entry()
        self._make_folder(path.parent)
        return path

    def _make_folder(self, path: Path) -> None:
        if path not in self._folders:
            self._make_folder(path.parent)
            self.count_entry()
            path.mkdir(exist_ok=True)
            self._folders.add(path)
