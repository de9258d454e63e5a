"""Lowers files in worker processes, so that one that kills the parser costs only itself."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

import msgspec

from blast_radius import ir
from blast_radius.frontends import parser_of
from blast_radius.frontends.allowance import LimitError
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot

_SECONDS_PER_MEGABYTE = 15
_STACK_BYTES = 64 * 1024 * 1024
_MOST_WORKERS = 8
_BYTES_WORTH_A_WORKER = 100_000
# This also bounds the depth of the IR that the main process decodes and walks.
_MOST_NESTED_CALLS = 4000
_LOWERED, _UNREAD = b"L", b"U"
_decode_function = msgspec.msgpack.Decoder(ir.Function).decode
# A forked worker does not run the main module again, and keeps our import path.
_context = multiprocessing.get_context("spawn") if sys.platform == "win32" else multiprocessing.get_context("fork")


class ParseError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Job(NamedTuple):
    language: str
    path: str
    content: bytes


def decode(path: str, encoded: bytes) -> ir.Function | BlindSpot:
    """What a worker made of a file: its IR, or the reason that there is none."""
    if encoded.startswith(_LOWERED):
        return _decode_function(memoryview(encoded)[1:])
    kind, message, line = msgspec.msgpack.decode(encoded[1:])
    return BlindSpot(kind, path, message, path, line)


def _unread(kind: str, message: str, line: int = 1) -> bytes:
    return _UNREAD + msgspec.msgpack.encode((kind, message.encode(errors="replace").decode(), line))


class Workers:
    """Each is given its whole share at the start, so none waits while the main process does other work."""

    def __init__(self) -> None:
        self._running: dict[Connection, tuple[multiprocessing.process.BaseProcess, deque[Job]]] = {}
        self._retried: set[str] = set()

    def start(self, jobs: Sequence[Job]) -> None:
        for language in dict.fromkeys(job.language for job in jobs):
            parser_of(language)  # Once, for all the workers.
        for share in _shares(jobs):
            self._start(share)

    def results(self) -> Iterator[tuple[Job, bytes]]:
        """Every job started so far, as it ends, with what `decode` takes."""
        while self._running:
            ready = wait(list(self._running))
            for pipe in [pipe for pipe in self._running if pipe in ready]:
                jobs = self._running[pipe][1]
                try:
                    encoded = pipe.recv_bytes()
                except (EOFError, OSError):
                    yield from self._replace(pipe)
                    continue
                job = jobs.popleft()
                if not jobs:
                    self._end(pipe)
                yield job, encoded

    def stop(self) -> None:
        for pipe in list(self._running):
            self._end(pipe)

    def _start(self, jobs: deque[Job]) -> None:
        try:
            # A duplex pipe is a socket, which holds more results while nobody reads them.
            ours, theirs = _context.Pipe()
            inherited = [] if sys.platform == "win32" else [ours, *self._running]
            process = _context.Process(target=_work, args=(jobs, theirs, inherited), daemon=True)
            with theirs, _interrupts_held():
                process.start()
                self._running[ours] = process, jobs
        except OSError as error:
            raise GateError(f"cannot start a worker process: {error.strerror}") from None

    def _end(self, pipe: Connection, patience: float = 0) -> int | None:
        process, _ = self._running.pop(pipe)
        process.join(patience)
        process.kill()
        process.join()
        pipe.close()
        return process.exitcode

    def _replace(self, pipe: Connection) -> Iterator[tuple[Job, bytes]]:
        """A worker died on the first of its jobs. Something else may have killed it, so that gets a second try."""
        jobs = self._running[pipe][1]
        status = self._end(pipe, patience=1)
        if sys.platform != "win32" and status == -signal.SIGPROF:
            job = jobs.popleft()
            yield job, _unread("crash", f"took the parser over {_seconds_for(job)} s")
        elif jobs[0].path in self._retried:
            yield jobs.popleft(), _unread("crash", "crashed the parser")
        else:
            self._retried.add(jobs[0].path)
        if jobs:
            self._start(jobs)


def _shares(jobs: Sequence[Job]) -> list[deque[Job]]:
    """About as many bytes for each core."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count = min(cores, _MOST_WORKERS, len(jobs), 1 + sum(len(job.content) for job in jobs) // _BYTES_WORTH_A_WORKER)
    shares: list[deque[Job]] = [deque() for _ in range(count)]
    loads = [0] * count
    for job in sorted(jobs, key=lambda job: -len(job.content)):
        lightest = loads.index(min(loads))
        shares[lightest].append(job)
        loads[lightest] += len(job.content) + 1
    return shares


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C must find no worker that is not yet on our list, or that would still print a traceback."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(jobs: deque[Job], pipe: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process gets it too, and stops us.
    for connection in inherited:
        connection.close()  # Or the pipe would stay open after the main process has gone.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A dying parser's last words are no part of the report.
    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
    sys.setrecursionlimit(_MOST_NESTED_CALLS)
    gc.disable()
    gc.freeze()  # A collection would otherwise copy every page that it shares with its parent.
    # On a stack of its own, what can be lowered depends neither on `ulimit` nor on the calls that led to the fork.
    threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=_lower_each, args=(jobs, pipe))
    thread.start()
    thread.join()


def _lower_each(jobs: deque[Job], pipe: Connection) -> None:
    with suppress(OSError):
        for job in jobs:
            _die_after(_seconds_for(job))
            pipe.send_bytes(_lower(job))
            gc.collect(0)


def _lower(job: Job) -> bytes:
    try:
        return _LOWERED + msgspec.msgpack.encode(parser_of(job.language)(job.content, job.path))
    except ParseError as error:
        return _unread("parse-error", str(error), max(error.line, 1))
    except LimitError as error:
        return _unread("limit", str(error))
    except RecursionError:
        return _unread("limit", "is nested too deeply to analyse")
    except MemoryError:
        return _unread("crash", "took the parser more memory than there is")
    except BaseException as error:  # A panic in the native parser is no Exception.
        return _unread("crash", f"crashed the parser ({type(error).__name__})")


def _seconds_for(job: Job) -> int:
    return _SECONDS_PER_MEGABYTE * (1 + len(job.content) // 1_000_000)


def _die_after(seconds: int) -> None:
    """Of processor time, so a busy machine loses no file. The signal ends the process even inside native code."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
