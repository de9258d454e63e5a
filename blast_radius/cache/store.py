"""Bytes by key. No failure here is an error: what cannot be read is a miss, and what cannot be written is dropped."""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

MOST_BYTES = 1_000_000_000
_BLOCK = 4096
_SEAL_BYTES = sha256().digest_size
_SUFFIX = ".entry"
# A byte for each block written since the last trim. Appending is atomic, so concurrent runs need no lock to count.
_TALLY = "tally"


class Store:
    """One file an entry. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None = None, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        # Both the largest entry and the most that is written between two trims.
        self._margin = most_bytes // 4

    def __bool__(self) -> bool:
        return self._folder is not None

    def get(self, key: str) -> bytes | None:
        if self._folder is None:
            return None
        name = _file_name(key)
        path = os.path.join(self._folder, name)
        try:
            with open(path, "rb", buffering=0) as file:
                seal, value = file.read(_SEAL_BYTES), file.readall()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # The entries used longest ago go first.
        return value if seal == _seal(name, value) else None

    def put(self, key: str, value: bytes) -> None:
        if self._folder is None or len(value) > self._margin:
            return
        name = _file_name(key)
        draft = os.path.join(self._folder, f"{os.urandom(12).hex()}{_SUFFIX}")
        try:
            self._make_room(self._folder, _SEAL_BYTES + len(value))
            with open(draft, "xb") as file:
                file.writelines((_seal(name, value), value))
            os.replace(draft, os.path.join(self._folder, name))
        except OSError:
            with suppress(OSError):
                os.unlink(draft)

    def _make_room(self, folder: Path, size: int) -> None:
        blocks = bytes(_on_disk(size) // _BLOCK)
        with open(os.path.join(folder, _TALLY), "ab", buffering=0) as tally:
            tally.write(blocks)
            if tally.tell() * _BLOCK > self._margin:
                tally.truncate(len(blocks))
                _trim(folder, self._most_bytes - self._margin)


def open_store(enabled: bool = True, *, target: Path | None = None) -> Store:
    """The user's store, unless it lies within `target`, whose author could then have filled it."""
    if not enabled or (target is not None and lies_within(target)):
        return Store()
    try:
        folder = _store_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Store(folder) if _is_private(folder) else Store()
    except OSError:
        return Store()


def lies_within(target: Path) -> bool:
    """Whether the user's store is inside this folder."""
    return _store_folder().is_relative_to(os.path.realpath(target))


def _store_folder() -> Path:
    return Path(os.path.realpath(_user_cache_folder() / "blast-radius-gate" / "store"))


def _user_cache_folder() -> Path:
    for variable in ("XDG_CACHE_HOME", "LOCALAPPDATA") if sys.platform == "win32" else ("XDG_CACHE_HOME",):
        # A relative one, which the specification says to ignore, would lead into the working folder.
        if os.path.isabs(folder := os.environ.get(variable, "")):
            return Path(folder)
    home = os.path.expanduser("~")  # Which stays as it is for a user who has none.
    return Path(home if os.path.isabs(home) else os.devnull, "Library/Caches" if sys.platform == "darwin" else ".cache")


def _is_private(folder: Path) -> bool:
    """Whoever can write an entry decides what a scan finds. Nor does git make a folder this private."""
    status = folder.stat()
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def _file_name(key: str) -> str:
    return sha256(key.encode(errors="surrogatepass")).hexdigest() + _SUFFIX


def _seal(name: str, value: bytes) -> bytes:
    """Tells a whole entry from one that was cut short, changed or renamed."""
    digest = sha256(name.encode())
    digest.update(value)
    return digest.digest()


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _trim(folder: Path, room: int) -> None:
    """Keep the entries used last. A draft that a killed run left behind ages like any entry."""
    entries = []
    with os.scandir(folder) as listing:
        for entry in listing:
            with suppress(OSError):
                if entry.name.endswith(_SUFFIX):
                    status = entry.stat(follow_symlinks=False)
                    entries.append((status.st_mtime_ns, _on_disk(status.st_size), entry.path))
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            with suppress(OSError):
                os.unlink(path)
