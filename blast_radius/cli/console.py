"""Standard output and error, and the guard that keeps exit statuses truthful."""

import atexit
import contextlib
import gc
import os
import sys
import time
from collections.abc import Callable, Iterator

from blast_radius.model.errors import GateError
from blast_radius.reports.inert import inert, without_runner_commands

# `Status.ERROR`, spelt out because it must be at hand even when the model's dependencies fail to import.
ERROR = 2
INTERRUPTED = 130
_QUIET_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"
_shows_progress = False


def guarded(action: Callable[[], int]) -> int:
    """Run a command. Python would exit with 1 on a crash, which here means that the code broke its bounds."""
    # Keeps the working folder, which may be the target, off the path of any worker interpreter.
    os.environ["PYTHONSAFEPATH"] = "1"
    # A scan keeps nearly all that it allocates until the process ends, so looking for garbage only costs time.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        return action()
    except KeyboardInterrupt:
        tell("interrupted")
        return INTERRUPTED
    except SystemExit:
        raise  # From argparse, for `--help` or a usage error.
    except BaseException as error:  # A panic in a native parser is not an `Exception`.
        return report_error(error)


def report_error(error: BaseException) -> int:
    if isinstance(error, GateError):
        tell(f"error: {error}")
    elif os.environ.get("BLAST_RADIUS_DEBUG"):
        import traceback

        tell("".join(traceback.format_exception(error)))
    else:
        tell(f"error: the gate itself failed, so there is no verdict: {type(error).__name__}: {error}")
        tell("Set BLAST_RADIUS_DEBUG=1 for a traceback to put in a bug report.")
    return ERROR


def tell(message: str) -> None:
    """Write to standard error. Messages can quote the target, so they are made inert."""
    text = without_runner_commands("\n".join(map(inert, message.rstrip("\n").split("\n"))))
    if sys.stderr:
        _wipe_progress()
        try:
            print(text, file=sys.stderr, flush=True)
        except OSError:
            _discard(sys.stderr.fileno())


def write_stdout(text: str) -> None:
    """Write UTF-8 with `\\n` line ends, whatever the locale and platform."""
    _wipe_progress()
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        _discard(sys.stdout.fileno())
        # A reader such as `head` may stop early, and the verdict still stands.
        if not isinstance(error, BrokenPipeError):
            raise GateError(f"cannot write to standard output: {error.strerror}") from error


def write_file(file: os.PathLike[str], text: str) -> None:
    try:
        with open(file, "wb") as stream:
            stream.write(text.encode())
    except OSError as error:
        raise GateError(f"cannot write {file}: {error.strerror}") from error


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str], None] | None]:
    """A status line on a terminal, which appears only if the scan takes a while and is wiped afterwards."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield None
        return
    quiet_until = time.monotonic() + _QUIET_SECONDS
    columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80

    def show(message: str) -> None:
        global _shows_progress
        if time.monotonic() >= quiet_until:
            _shows_progress = True
            print(_CLEAR_LINE + inert(message)[: columns - 1], end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        _wipe_progress()


def _wipe_progress() -> None:
    global _shows_progress
    if _shows_progress:
        _shows_progress = False
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _discard(descriptor: int) -> None:
    """Send what is still buffered nowhere, or Python's last flush would fail and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
