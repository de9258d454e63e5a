"""Unpacks zip and tar archives."""

import bz2
import gzip
import lzma
import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from blast_radius.model.errors import GateError
from blast_radius.sources.scratch import TreeWriter

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_ROOTED = (".whl", ".mcpb", ".dxt")
_MAX_HEADER_BYTES = 1_000_000
# What macOS adds beside each file to hold its attributes. It has the file's suffix, but is no code.
_APPLE_DOUBLE = b"\0\x05\x16\x07\0\x02\0\0"
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)


def unpack(archive: Path, name: str, folder: Path, *, as_npm: bool = False) -> Path:
    """Unpack into `folder` the archive whose file name is `name`. Gives the folder that the package starts in."""
    try:
        writer = TreeWriter(folder, name, packed_bytes=archive.stat().st_size)
        with open(archive, "rb") as file:
            if name.lower().endswith((*_ROOTED, ".zip")):
                _unpack_zip(file, writer)
            else:
                _unpack_tar(file, writer, as_npm)
        top = list(folder.iterdir())
        is_wrapped = len(top) == 1 and top[0].is_dir() and not as_npm and not name.lower().endswith(_ROOTED)
        root = top[0] if is_wrapped and not writer.has_link_in(folder) else folder
        writer.finish(within=root)
    except (*_DAMAGE, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise GateError(f"{name}: cannot be unpacked: {reason}") from None
    return root


def _unpack_zip(file: IO[bytes], writer: TreeWriter) -> None:
    with zipfile.ZipFile(file) as archive:
        writer.check_count(len(archive.infolist()))
        writer.check_size(sum(entry.file_size for entry in archive.infolist()))
        # Installers write an entry that is marked as a link as a plain file, so it is one here too.
        for entry in archive.infolist():
            name = entry.filename.replace("\\", "/")
            if name.endswith("/"):
                writer.path_of(name)
                continue
            with archive.open(entry) as content:
                _add_file(writer, name, content, entry.file_size)


def _unpack_tar(file: IO[bytes], writer: TreeWriter, as_npm: bool) -> None:
    head = file.read(6)
    file.seek(0)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            file = cast(IO[bytes], decompress(file))
    stream = _MeteredStream(file, writer)
    # npm reads on past a damaged header, where `tarfile` would stop and so miss the files that follow.
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", ignore_zeros=True) as archive:
        for entry in archive:
            stream.allow(entry.size)
            writer.path_of(entry.name)
            # npm drops the first step of every path, whatever it is, and leaves links out.
            name = entry.name.partition("/")[2] if as_npm else entry.name
            if entry.isdir() or not name:
                writer.count_entry()
            elif content := None if entry.issym() or entry.islnk() else archive.extractfile(entry):
                _add_file(writer, name, content, entry.size)
            elif entry.issym() and not as_npm:
                writer.add_link(name, entry.linkname)
            elif entry.islnk() and not as_npm:
                original = writer.path_of(entry.linkname)
                with open(original, "rb") as content:
                    writer.add_file(name, content, os.path.getsize(original))
            else:
                writer.count_entry()
        if not archive.getmembers():
            raise tarfile.ReadError("it is empty, or not a tar archive")


def _add_file(writer: TreeWriter, name: str, content: IO[bytes], size: int) -> None:
    if posixpath.basename(name).startswith("._") and cast(BufferedReader, content).peek(8).startswith(_APPLE_DOUBLE):
        writer.count_entry()
    else:
        writer.add_file(name, content, size)


class _MeteredStream:
    """Headers and padding balloon as files do, and `tarfile` holds a header in memory."""

    def __init__(self, stream: IO[bytes], writer: TreeWriter) -> None:
        self._stream = stream
        self._writer = writer
        self._read = 0
        self._allowed = _MAX_HEADER_BYTES

    def allow(self, size: int) -> None:
        self._allowed = self._read + size + _MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._read += len(data)
        if self._read > self._allowed:
            raise self._writer.refusal("it holds more than the limit of 1 MB between two files")
        self._writer.check_size(self._read)
        return data
