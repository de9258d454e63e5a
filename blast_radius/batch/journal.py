"""The file of results. Lines are only appended until the batch ends, so a kill loses none that was written."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from blast_radius.batch.job import Job, Result, identity
from blast_radius.model.errors import GateError

_LINE_START = b'{"target": '
_decode = msgspec.json.Decoder(Result).decode


class Journal:
    def __init__(self, file: IO[bytes], path: Path | None) -> None:
        self._file = file
        self._path = path
        self._entries: dict[str, tuple[int, Result]] = {}
        file.seek(0)
        offset = 0
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    self._note(offset, _decode(line))
            except msgspec.DecodeError:
                if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
                    raise GateError(f"{path}:{number}: not a result of a batch, so the file is left as it is") from None
                file.truncate(offset)  # Cut short by a kill.
                break
            offset += len(line)
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def result_of(self, job: Job) -> Result | None:
        entry = self._entries.get(identity(job.key))
        return entry[1] if entry and entry[1].key == job.key else None

    def line_of(self, key: str) -> bytes:
        self._file.seek(self._entries[identity(key)][0])
        return self._file.readline()

    def add(self, line: bytes) -> Result:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(line)
        self._file.flush()
        return self._note(offset, _decode(line))

    def put_in_order(self, jobs: Sequence[Job]) -> None:
        """Leave one line for each target, in the order of the list. Those of targets that left the list follow."""
        if self._path is None:
            return
        keys = dict.fromkeys([*(identity(job.key) for job in jobs), *self._entries])
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            with open(draft := Path(folder, "results"), "wb") as file:
                file.writelines(self.line_of(key) for key in keys if key in self._entries)
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(self._path, draft)
            self._file.close()
            os.replace(draft, self._path)

    def _note(self, offset: int, result: Result) -> Result:
        self._entries[identity(result.key)] = offset, result
        return result


@contextmanager
def open_journal(path: Path | None) -> Iterator[Journal]:
    """With no path, it lasts only for this run."""
    real = Path(os.path.realpath(path)) if path else None
    if real and real.exists() and not real.is_file():
        raise GateError(f"{path}: not a regular file; leave --output out to write to standard output")
    try:
        with open(real, "a+b") if real else tempfile.TemporaryFile() as file:
            _lock(file, path)
            yield Journal(file, real)
    except OSError as error:
        raise GateError(f"cannot write {path or 'a temporary file'}: {error.strerror}") from None


def _lock(file: IO[bytes], path: Path | None) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise GateError(f"{path}: another batch is writing to it") from None
