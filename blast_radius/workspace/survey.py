"""The state of one audit under way, which its steps add to."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blast_radius.catalog.files import user_rules
from blast_radius.declarations import load_policies
from blast_radius.declarations.source import MAX_BYTES, Source, read_source
from blast_radius.model.errors import GateError
from blast_radius.model.workspace_terms import AuditSettings
from blast_radius.pipeline.settings import Settings
from blast_radius.workspace.records import Finding, Gap, Scope

OUT_OF_TIME = "audit_budget_s ran out"


class _TimeUp(BaseException):
    """No `Exception`, which the analysis would take for a fault in one file, and go on."""


class Survey:
    def __init__(self, root: Path, scanning: Settings) -> None:
        self.root = root
        self.scanning = scanning
        self.policies = load_policies(scanning.policies, root)
        if rules := [*scanning.rules, *(path for policy in self.policies for path in policy.rule_files)]:
            from blast_radius.catalog.loading import Catalogs

            Catalogs(user_rules(rules))  # An invalid one is the user's error, and no gap in each server.
        given = {key: value for policy in self.policies for key, value in policy.workspace.settings.items()}
        self.settings = AuditSettings(**given)  # type: ignore[arg-type]
        self.findings: list[Finding] = []
        self.gaps: list[Gap] = []
        self.unread_configs: list[str] = []
        self._deadline = time.monotonic() + self.settings.audit_budget_s

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @contextmanager
    def within_budget(self) -> Iterator[None]:
        """Raises GateError if the time is up, before or, where there are alarms, during the work."""

        def give_up(*_: object) -> None:
            raise _TimeUp

        if (seconds := self.seconds_left) <= 0:
            raise GateError(OUT_OF_TIME)
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGALRM, give_up)
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        except _TimeUp:
            raise GateError(OUT_OF_TIME) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def say(self, message: str) -> None:
        if self.scanning.progress:
            self.scanning.progress(message)

    def shown(self, path: Path) -> str:
        """From the workspace or the home folder, so that a report reads the same on any machine."""
        for top, lead in ((self.root, ""), (Path(os.path.expanduser("~")), "~")):
            if path.is_relative_to(top):
                return (lead / path.relative_to(top)).as_posix()
        return path.as_posix()

    def read(self, path: Path, scope: Scope, most_bytes: int = MAX_BYTES) -> Source:
        """The user's own files may be links to anywhere, as dotfiles are. A project's must stay within it."""
        source = read_source(path, self.root if scope == "project" else Path(os.devnull), most_bytes)
        return Source(path, self.shown(path), source.content)

    @contextmanager
    def attempt(self, subject: str) -> Iterator[None]:
        """What cannot be read is a gap, and costs nothing else its turn."""
        try:
            yield
        except Exception as error:
            self.gaps.append(Gap(subject, cause_of(error).removeprefix(f"{subject}: ")))


def cause_of(error: Exception) -> str:
    if isinstance(error, GateError):
        return str(error)
    if os.environ.get("BLAST_RADIUS_DEBUG"):
        raise error
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror}"
    return f"the gate itself failed on it ({type(error).__name__}); set BLAST_RADIUS_DEBUG=1 for a traceback"
