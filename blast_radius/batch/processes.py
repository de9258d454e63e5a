"""Hands jobs to scanning processes, on this machine or on a cluster's worker."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

import msgspec

from blast_radius.batch.job import Job

# A process is used again, which saves its start-up, but not for so long that it could hoard memory.
_JOBS_PER_PROCESS = 50


class _Scanner:
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="blast-radius-")
        self._process = subprocess.Popen(
            # With -P, no module is taken from the working folder, which may be a target.
            [sys.executable, "-P", "-m", "blast_radius.batch.scanner", self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._is_late = False
        self.jobs_left = _JOBS_PER_PROCESS

    def run(self, job: Job) -> bytes:
        assert self._process.stdin and self._process.stdout
        self.jobs_left -= 1
        timer = threading.Timer(job.terms.timeout, self._time_out)
        timer.start()
        line = b""
        with suppress(OSError, ValueError):
            self._process.stdin.write(msgspec.json.encode(job) + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        timer.cancel()
        timer.join()
        if self._is_late or not line.endswith(b"\n"):
            self.jobs_left = 0
        if line.endswith(b"\n"):
            return line
        if self._is_late:
            return job.failure("timeout", f"not done within the limit of {job.terms.timeout:g} s")
        self.kill()
        return job.failure("crash", f"the scanning process ended with status {self._process.wait()}")

    def _time_out(self) -> None:
        self._is_late = True
        self.kill()

    def kill(self) -> None:
        """Its parsers, npm and git go with it."""
        if self._process.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass
        shutil.rmtree(self._scratch, ignore_errors=True)


_lock = threading.Lock()
_idle: list[_Scanner] = []
_busy: set[_Scanner] = set()


def run_job(job: Job) -> bytes:
    """The line for the job, whatever becomes of the process that scans it."""
    with _lock:
        scanner = _idle.pop() if _idle else _Scanner()
        _busy.add(scanner)
    line = scanner.run(job)
    with _lock:
        _busy.remove(scanner)
        if scanner.jobs_left:
            _idle.append(scanner)
        else:
            scanner.close()
    return line


def stop_scanners() -> None:
    with _lock:
        for scanner in _busy:
            scanner.kill()
        while _idle:
            _idle.pop().close()
