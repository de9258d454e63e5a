"""Runs commands for the timing scripts, each as a new process. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    statuses: tuple[int, ...] = (0,)
    cache: Path | None = None
    """By default each run has an empty one."""
    before: Callable[[], None] | None = None
    """Done before each run, and not timed."""
    variables: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """Stops the benchmark if the command fails, since a crash would look fast."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        # Bytecode is kept, as it is for users, and no command finds the settings of whoever runs this.
        environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "LANG") if name in os.environ}
        environment |= {"HOME": empty, "XDG_CACHE_HOME": str(command.cache or empty), **command.variables}
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": log}
        with subprocess.Popen(command.arguments, cwd=empty, env=environment, **streams) as process:
            yield process
        log.seek(0)
        complaints = log.read().decode(errors="replace")
        if process.returncode not in command.statuses or not out.tell() or "Traceback" in complaints:
            sys.exit(f"{command.arguments} failed with status {process.returncode}:\n{complaints}")


def seconds(command: Command) -> float:
    if command.before:
        command.before()
    start = time.perf_counter()
    with running(command) as process:
        process.wait()
        return time.perf_counter() - start


def medians(commands: Mapping[str, Command], runs: int) -> dict[str, float]:
    """The commands take turns, so that a change in the machine's load falls on all of them."""
    rounds = [{name: seconds(command) for name, command in commands.items()} for _ in range(runs)]
    return {name: median(times[name] for times in rounds) for name in commands}


def peak_megabytes(command: Command) -> float:
    """The resident sets of the process and its workers added up, so pages that they share count more than once."""
    peak = 0
    with running(command) as process:
        while process.poll() is None:
            peak = max(peak, _resident_bytes(process.pid))
            time.sleep(SAMPLE_SECONDS)
    return peak / 1e6


def _resident_bytes(pid: int) -> int:
    """Of a process and its descendants, any of which may end while it is being read."""
    total = 0
    with suppress(FileNotFoundError, ProcessLookupError):
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for thread in Path(f"/proc/{pid}/task").iterdir():
            total += sum(_resident_bytes(int(child)) for child in (thread / "children").read_text().split())
    return total


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    print("", lines[0], "|---" * len(header) + "|", *lines[1:], sep="\n", flush=True)
