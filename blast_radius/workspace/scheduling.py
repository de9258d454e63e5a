"""What a scheduler needs: one audit of a workspace at a time, and files that are never half written."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.reports.json import as_json
from blast_radius.workspace.records import Audit, AuditStatus, Probes


class Locked(GateError):
    pass


@contextmanager
def only_audit_of(root: Path) -> Iterator[None]:
    """The system holds the lock for the process, so a kill leaves none behind."""
    if sys.platform == "win32":
        import msvcrt

        name = f"blast-radius-{hashlib.sha256(os.fsencode(root)).hexdigest()}.lock"
        held = [os.open(os.path.join(tempfile.gettempdir(), name), os.O_RDWR | os.O_CREAT)]
    else:
        import fcntl

        held = [os.open(root, os.O_RDONLY)]

    def release() -> None:
        while held:
            os.close(held.pop())

    try:
        try:
            if sys.platform == "win32":
                msvcrt.locking(held[0], msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(held[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.register_at_fork(after_in_child=release)  # A parser's process may outlive a kill.
        except (BlockingIOError, PermissionError):
            raise Locked("another audit of this workspace is running") from None
        yield
    finally:
        release()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def partial_reason(audit: Audit) -> str | None:
    return "; ".join(f"{gap.subject}: {gap.reason}" for gap in audit.gaps) or None


def status_text(status: AuditStatus, audit: Audit | None = None, report: Path | None = None, error: str = "") -> str:
    probes = (audit and audit.probes) or Probes()
    document: dict[str, object] = {
        "status": status.name,
        "exit_code": status.value,
        "findings": len(audit.findings) if audit else 0,
        "report": report and str(report.absolute()),
        "partial_reason": audit and partial_reason(audit),
        "unprobed": probes.unprobed,
        "unprobeable_ext": probes.unprobeable_ext,
        "error": error or None,
        "ran_at": now(),
    }
    return as_json(document)


def write_atomically(file: Path, text: str) -> None:
    """A reader sees the old content or the new."""
    real = Path(os.path.realpath(file))
    draft = real.with_name(f".{real.name}.{os.urandom(6).hex()}")
    try:
        if file.exists() and not file.is_file():  # A device or a pipe must not be replaced.
            file.write_bytes(text.encode())
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as written:
            with suppress(OSError):
                draft.chmod(real.stat().st_mode)
            written.write(text.encode())
            written.flush()
            os.fsync(written.fileno())
        draft.replace(real)
    except OSError as error:
        raise GateError(f"cannot write {file}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
