"""The log, in SQLite. Events and the verdicts that follow from them change in one transaction, or not at all."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from blast_radius.model.errors import GateError
from blast_radius.workspace import log_layout
from blast_radius.workspace.approvals.events import VERSION, Event, type_of
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.approvals.verdicts import verdicts_of

_PATIENCE_SECONDS = 60
_TABLES = (
    "CREATE TABLE events "
    "(number INTEGER PRIMARY KEY, type TEXT NOT NULL, version INTEGER NOT NULL, data TEXT NOT NULL)",
    "CREATE TABLE verdicts (key TEXT NOT NULL, data TEXT NOT NULL)",
    f"PRAGMA user_version = {log_layout.FORMAT}",
)
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class Log:
    def __init__(self, root: Path) -> None:
        self.file = root / log_layout.FOLDER / log_layout.FILE

    def exists(self) -> bool:
        return os.path.lexists(self.file)

    def events(self) -> list[Event]:
        if not self.exists():
            return []
        with self._transaction("DEFERRED") as database:
            return list(self._read(database)) if self._is_set_up(database) else []

    def append(self, decide: Callable[[State], Sequence[Event]]) -> State:
        """No other writer comes between the state that `decide` is given and the events that it returns."""
        with self._transaction("IMMEDIATE") as database:
            for statement in () if self._is_set_up(database) else _TABLES:
                database.execute(statement)
            state = State().apply(self._read(database))
            events = decide(state)
            rows = ((type_of(event), VERSION, _json(event)) for event in events)
            database.executemany("INSERT INTO events (type, version, data) VALUES (?, ?, ?)", rows)
            state.apply(events)
            database.execute("DELETE FROM verdicts")
            database.executemany("INSERT INTO verdicts VALUES (?, ?)", ((k, _json(v)) for k, v in verdicts_of(state)))
        return state

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        if self.file.is_symlink() or self.file.parent.is_symlink():
            raise GateError(f"{self.file}: the log must not be a link, or lie in one")
        try:
            self.file.parent.mkdir(exist_ok=True)
            with closing(sqlite3.connect(self.file, _PATIENCE_SECONDS, isolation_level=None)) as database:
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise GateError(f"{self.file}: the log cannot be used: {getattr(error, 'strerror', error)}") from error

    def _is_set_up(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > log_layout.FORMAT:
            raise self._too_new()
        return bool(version)

    def _read(self, database: sqlite3.Connection) -> Iterator[Event]:
        """An event that is passed over could be a rejection, so none is."""
        for number, version, data in database.execute("SELECT number, version, data FROM events ORDER BY number"):
            if version != VERSION:
                raise self._too_new()
            try:
                yield _DECODER.decode(data)
            except msgspec.DecodeError as error:
                raise GateError(f"{self.file}: event {number} is damaged, or from a later release: {error}") from error

    def _too_new(self) -> GateError:
        return GateError(f"{self.file}: a later release of blast-radius-gate wrote it; upgrade to use it")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
