"""Times the installed gate, and its Python API, against `bandit -r` on published servers. Linux only.

Every run is a new process with an empty cache folder, so start-up and imports are included. The commands
take turns, so that a change in the machine's load falls on all of them. Memory is measured in a separate
first run, which also warms the file cache: it is the peak of the resident sets of the process and its
workers, added up, so pages that they share count more than once.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from corpus import download, installed

SERVERS = [
    ("mcp-server-git", "2026.10.19", "d4bfe88847089ed93d8e2dfc7ec97a23e5d067cfd165ee811e42675b614ab409"),
    ("mcp-atlassian", "0.23.1", "2c00820dabb6d39d9356025a52689cbc411ec4f7d7dd87a64589099084da471a"),
]
LARGE_SERVER = ("ha-mcp", "8.7.0", "3e9bf674a4902488fb00f72eaa73a5bb1182d91f4663a319db736db1dadc2acf")
NPM_SERVERS = [
    (
        "@modelcontextprotocol/server-filesystem",
        "2026.8.31",
        "a239da270c403c42eb03e1ca7cca07c858085819797b74856ddbb91b50491b1a",
    ),
    ("@wonderwhy-er/desktop-commander", "0.2.52", "9cd9f52277b45602d5544ddfede0f0c5f6453131256010b8f2abba3576040c6c"),
]
LARGE_NPM_SERVERS = [
    ("nx-mcp", "0.25.0", "606584b22ef4c06530c46597628895289d32119b17236a17e984c0162997e15f"),
    ("chrome-devtools-mcp", "1.11.0", "e9f0ab97ad9515927c7d9f0a3dfbdb9ea485d2810d572e4a64eb84b192c8bf0c"),
]
API = "import sys; from blast_radius.scan import scan; print(scan(sys.argv[1]).gate_mode)"
BASELINE = "bandit -r"
SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Command:
    name: str
    arguments: list[str | Path]
    statuses: tuple[int, ...] = (0,)


def commands(folder: Path) -> list[Command]:
    return [
        Command("gate", [installed("mcp-blast-radius-gate"), "--gate-mode=advisory", folder]),
        Command("Python API", [sys.executable, "-c", API, folder]),
        Command(BASELINE, [installed("bandit"), "-r", folder], statuses=(0, 1)),
    ]


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """Stops the benchmark if the command fails, since a crash would look fast."""
    with (
        tempfile.TemporaryDirectory() as empty,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as log,
    ):
        environment = os.environ | {"XDG_CACHE_HOME": empty}
        with subprocess.Popen(command.arguments, cwd=empty, env=environment, stdout=out, stderr=log) as process:
            yield process
        if process.returncode not in command.statuses or not out.tell():
            log.seek(0)
            sys.exit(f"{command.name} failed with status {process.returncode}:\n{log.read().decode()}")


def seconds(command: Command) -> float:
    with running(command) as process:
        start = time.perf_counter()
        process.wait()
        return time.perf_counter() - start


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants, any of which may end while it is being read."""
    total = 0
    with suppress(FileNotFoundError, ProcessLookupError):
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for thread in Path(f"/proc/{pid}/task").iterdir():
            total += sum(resident_bytes(int(child)) for child in (thread / "children").read_text().split())
    return total


def peak_bytes(command: Command) -> int:
    peak = 0
    with running(command) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(SAMPLE_SECONDS)
    return peak


def measure(folder: Path, runs: int) -> None:
    contenders = commands(folder)
    memory = {command.name: peak_bytes(command) for command in contenders}
    times: dict[str, list[float]] = {command.name: [] for command in contenders}
    for _ in range(runs):
        for command in contenders:
            times[command.name].append(seconds(command))
    print(f"  {'':10} {'median s':>9} {'range s':>13} {'to Bandit':>10} {'peak MB':>8}")
    for name, samples in times.items():
        spread = f"{min(samples):.2f}-{max(samples):.2f}"
        ratio = median(samples) / median(times[BASELINE])
        print(f"  {name:10} {median(samples):9.2f} {spread:>13} {ratio:10.2f} {memory[name] / 1e6:8.0f}")


def measure_npm(servers: list[tuple[str, str, str]], runs: int) -> None:
    """Bandit reads only Python, so the gate's own time on the usual Python server is the yardstick."""
    yardstick = commands(download("pypi", *SERVERS[-1]))[0]
    print(f"\n{'':50} {'median s':>9} {'to ' + SERVERS[-1][0]:>17} {'peak MB':>8}")
    for package, release, sha256 in servers:
        gate = commands(download("npm", package, release, sha256))[0]
        memory = peak_bytes(gate)
        own, other = map(median, zip(*[(seconds(gate), seconds(yardstick)) for _ in range(runs)], strict=True))
        print(f"{package + ' ' + release:50} {own:9.2f} {own / other:17.2f} {memory / 1e6:8.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", "--runs", type=int, default=5, help="timed runs of each command (default: 5)")
    parser.add_argument("--large", action="store_true", help="time the large servers instead, which takes minutes")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not Path("/proc/thread-self/children").exists():
        sys.exit("measuring the memory of workers needs a Linux /proc that lists a process's children")
    installed("bandit")

    print(
        f"blast-radius-gate {version('blast-radius-gate')}, Bandit {version('bandit')}, "
        f"Python {platform.python_version()}, {len(os.sched_getaffinity(0))} {platform.machine()} cores, "
        f"median of {options.runs}"
    )
    for package, release, sha256 in [LARGE_SERVER] if options.large else SERVERS:
        folder = download("pypi", package, release, sha256)
        lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
        print(f"\n{package} {release}, {lines:,} lines", flush=True)
        measure(folder, options.runs)
    measure_npm(LARGE_NPM_SERVERS if options.large else NPM_SERVERS, options.runs)


if __name__ == "__main__":
    main()
