"""Lowers files in worker processes, so that one that kills the parser costs only itself."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from blast_radius import ir
from blast_radius.frontends import parser_of
from blast_radius.model.inventory import BlindSpot

SECONDS_PER_FILE = 120
_MOST_WORKERS = 8
_FEW_FILES = 30
# This also bounds the depth of the IR that the main process decodes and walks.
_RECURSION_LIMIT = 4000
_decoder = msgspec.msgpack.Decoder(ir.Function)


class ParseError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def lower_files(
    language: str, root: Path, paths: Sequence[str], meanwhile: Callable[[], object] | None = None
) -> Iterator[tuple[str, ir.Function | BlindSpot]]:
    """Give each file's IR, or the reason that there is none. `meanwhile` runs once the workers are busy."""
    remaining = list(paths)
    if len(remaining) > _FEW_FILES:
        parser_of(language)  # With every core about to be busy, one import costs less than one in each worker.
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    # A forked worker does not run the main module again, and keeps our import path.
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")
    while remaining:
        workers = min(workers, len(remaining))
        finished = set()
        pool = ProcessPoolExecutor(workers, context, _prepare_worker, (language,))
        try:
            with suppress(BrokenProcessPool):
                outcomes = pool.map(partial(_lower_file, language, root), remaining)
                if meanwhile:
                    _without_starving_the_workers(meanwhile)
                for path, outcome in zip(remaining, outcomes, strict=True):
                    finished.add(path)
                    yield path, _decoder.decode(outcome) if isinstance(outcome, bytes) else outcome
        finally:
            pool.shutdown(cancel_futures=True)
        lost = [path for path in remaining if path not in finished]
        if lost and workers == 1:  # A lone worker takes files in order, so the first one lost killed it.
            path = lost.pop(0)
            yield path, BlindSpot("crash", path, f"crashed the parser or took it over {SECONDS_PER_FILE} s", path)
        remaining, workers = lost, 1


def _without_starving_the_workers(task: Callable[[], object]) -> None:
    """The threads that feed them wait for the interpreter's lock, by default longer than a file takes."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(interval / 16)
    try:
        task()
    finally:
        sys.setswitchinterval(interval)


def _prepare_worker(language: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.disable()
    parser_of(language)
    gc.freeze()  # A collection would otherwise copy every page that it shares with its parent.


def _lower_file(language: str, root: Path, path: str) -> bytes | BlindSpot:
    lower = parser_of(language)
    _die_after(SECONDS_PER_FILE)
    try:
        return msgspec.msgpack.encode(lower((root / path).read_bytes(), path))
    except ParseError as error:
        return BlindSpot("parse-error", path, str(error), path, max(error.line, 1))
    except OSError as error:
        return BlindSpot("unreadable", path, f"cannot be read: {error.strerror}", path)
    except (RecursionError, MemoryError):
        return BlindSpot("limit", path, "is nested too deeply to analyse", path)
    except BaseException as error:  # A panic in the native parser is no Exception.
        return BlindSpot("crash", path, f"crashed the parser ({type(error).__name__})", path)
    finally:
        _die_after(0)
        gc.collect(0)


def _die_after(seconds: int) -> None:
    """Zero cancels. The signal's default action ends the process even inside native code."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds)
