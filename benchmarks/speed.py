"""Times the installed gate against its peers on published servers, and prints Markdown tables. Linux only.

Times are wall seconds, start-up included. Each peer is installed in an environment of its own, since one has the
same command names as the gate and another needs Python 3.12.
"""

import argparse
import itertools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

from corpus import CACHE, download, installed
from timing import Command, medians, peak_megabytes, print_table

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
USUAL = SERVERS[-1]
USUAL_PACKAGE, USUAL_TOOL = "mcp_atlassian", "jira_search"
BANDIT, REPLACED, PIRANHA = f"Bandit {version('bandit')}", "mcp-blast-radius 0.2.8", "MCPiranha 0.4.1"
FLOOR = "Bare `parse_module` on every core"
COLD, CHANGED, AGAIN, AGAIN_JSON = "Cold", "One file changed", "Unchanged", "Unchanged, as JSON"
RATIOS = [
    (COLD, BANDIT),
    (COLD, REPLACED),
    (COLD, PIRANHA),
    (COLD, FLOOR),
    (AGAIN, REPLACED),
    (AGAIN_JSON, REPLACED),
    (CHANGED, COLD),
]
API = "import sys; from blast_radius.scan import scan; print(scan(sys.argv[1]).gate_mode)"
MCP_CLIENT = """
import json, subprocess, sys
server = subprocess.Popen([sys.argv[1], "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(method, params, **number):
    print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **number}), file=server.stdin, flush=True)
    return number and next(reply["result"] for reply in map(json.loads, server.stdout) if "id" in reply)
client = {"name": "speed", "version": "1"}
send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
send("notifications/initialized", {})
result = send("tools/call", {"name": "aos_compliance_validate", "arguments": {"target_dir": sys.argv[2]}}, id=2)
server.communicate()
print(result)
sys.exit(bool(result.get("isError")))
"""
Server = tuple[str, str, str]


def peer(name: str, program: str, python: str) -> Path:
    requirement = name.lower().replace(" ", "==")
    folder = CACHE / "peers" / requirement.replace("==", "-")
    if not (folder / "bin" / program).exists():
        uv = installed("uv")
        steps = [
            [uv, "venv", "--quiet", "--clear", "--python", python, folder],
            [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, requirement],
        ]
        if any(subprocess.run(step, stdout=sys.stderr).returncode for step in steps):
            sys.exit(f"could not install {name}. If it needs a newer Python, name one with --newer-python")
    return folder / "bin" / program


def gate(*arguments: str | Path, **settings: object) -> Command:
    return Command([installed("mcp-blast-radius-gate"), "--gate-mode=advisory", *arguments], **settings)


def copy_of(folder: Path, scratch: Path) -> Path:
    return shutil.copytree(folder, Path(tempfile.mkdtemp(dir=scratch), "server"))


def editor(folder: Path) -> Callable[[], None]:
    """Each call adds a function, with an effect, to the Python file of median size."""
    files = sorted(folder.rglob("*.py"), key=lambda file: (file.stat().st_size, file))
    numbers = itertools.count()

    def edit() -> None:
        with files[len(files) // 2].open("a") as file:
            file.write(f"\n\ndef added_{next(numbers)}():\n    return open('added.txt')\n")

    return edit


def python_lines(folder: Path) -> str:
    return format(sum(file.read_bytes().count(b"\n") for file in folder.rglob("*.py")), ",")


def against_peers(servers: list[Server], runs: int, newer_python: str, scratch: Path) -> None:
    replaced, piranha = (
        peer(REPLACED, "mcp-blast-radius-gate", sys.executable),
        peer(PIRANHA, "mcpiranha", newer_python),
    )
    columns = []
    for server in servers:
        folder = download("pypi", *server)
        edited, cache = copy_of(folder, scratch), Path(tempfile.mkdtemp(dir=scratch))
        memory = peak_megabytes(gate(folder, cache=cache))  # This also fills the cache.
        commands = {
            COLD: gate(folder),
            CHANGED: gate(edited, cache=cache, before=editor(edited)),
            AGAIN: gate(folder, cache=cache),
            AGAIN_JSON: gate("--format=json", folder, cache=cache),
            BANDIT: Command([installed("bandit"), "-r", folder], (0, 1)),
            REPLACED: Command([replaced, "--gate-mode=advisory", folder]),
            PIRANHA: Command([piranha, "scan", folder, "--offline", "--no-lock"], (0, 1)),
            FLOOR: Command([sys.executable, Path(__file__).resolve().with_name("floor.py"), folder]),
        }
        columns.append((python_lines(folder), memory, medians(commands, runs)))
    names = [f"{package} {release}" for package, release, _ in servers]
    rows = [["Lines of Python", *(lines for lines, _, _ in columns)]]
    rows += [[name, *(f"{times[name]:.2f} s" for _, _, times in columns)] for name in commands]
    print_table(["", *names], [*rows, ["The gate's memory, cold", *(f"{memory:,.0f} MB" for _, memory, _ in columns)]])
    ratios = [
        [f"{ours} to {other.replace(FLOOR, 'the bare parse').replace(COLD, 'cold')}"]
        + [f"{times[ours] / times[other]:.2f}" for _, _, times in columns]
        for ours, other in RATIOS
    ]
    print_table(["Ratio", *(package for package, _, _ in servers)], ratios)


def on_npm(servers: list[Server], runs: int, scratch: Path) -> None:
    """Bandit reads only Python, so the gate's own time on the usual Python server is the yardstick."""
    commands, memory = {"usual": gate(download("pypi", *USUAL))}, {}
    for package, release, sha256 in servers:
        name, folder = f"{package} {release}", download("npm", package, release, sha256)
        commands |= {name: gate(folder), f"{name} again": gate(folder, cache=scratch)}
        memory[name] = peak_megabytes(commands[f"{name} again"])
    times = medians(commands, runs)
    rows = []
    for name, peak in memory.items():
        cold, again = times[name], times[f"{name} again"]
        rows.append([name, f"{cold:.2f} s", f"{cold / times['usual']:.2f}", f"{again:.2f} s", f"{peak:,.0f} MB"])
    print_table(["npm server", COLD, f"Cold to {USUAL[0]}", AGAIN, "Memory"], rows)


def start_up(runs: int) -> None:
    commands = {"python -c 'print()'": Command([sys.executable, "-c", "print()"])}
    for program, flag in itertools.product(("mcp-blast-radius-gate", "mcp-blast-radius"), ("--help", "--version")):
        commands[f"{program} {flag}"] = Command([installed(program), flag])
    times = medians(commands, 10 * runs)
    bare = next(iter(times.values()))
    rows = [[f"`{name}`", f"{1000 * time:.0f} ms", f"{time / bare:.1f}"] for name, time in times.items()]
    print_table(["Command", "Time", "To the bare interpreter"], rows)


def scaling(scratch: Path) -> None:
    """Copies of the usual server's package under other names, side by side. One run of each size."""
    original, measured = download("pypi", *USUAL) / USUAL_PACKAGE, {}
    for copies in (1, 3, 10):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name in (f"{USUAL_PACKAGE}_{number}" for number in range(copies)):
            for file in shutil.copytree(original, folder / name).rglob("*.py"):
                file.write_bytes(file.read_bytes().replace(USUAL_PACKAGE.encode(), name.encode()))
        # A target that cannot be read in full gives 3, and its time would say nothing.
        start = perf_counter()
        peak = peak_megabytes(Command([installed("mcp-blast-radius-gate"), folder]))
        measured[copies] = perf_counter() - start, peak, python_lines(folder)
    first_time, first_peak, _ = measured[1]
    rows = [
        [str(copies), lines, f"{time:.1f} s", f"{time / first_time:.1f}", f"{peak:,.0f} MB", f"{peak / first_peak:.1f}"]
        for copies, (time, peak, lines) in measured.items()
    ]
    print_table([f"Copies of {USUAL[0]}", "Lines", COLD, "To one copy", "Memory", "To one copy"], rows)


def other_commands(runs: int, scratch: Path) -> None:
    """On the usual server. Where two versions are compared, they differ by one function."""
    old, main = download("pypi", *USUAL), installed("mcp-blast-radius")
    new = copy_of(old, scratch)
    for step in ("init -q", "add .", "-c user.name=speed -c user.email= -c commit.gpgsign=false commit -qm old"):
        subprocess.run(["git", *step.split()], cwd=new, check=True)
    editor(new)()
    (scratch / "list").write_text(f"{old}\n")
    action = {"INPUT_TARGET": str(new), "INPUT_MODE": "advisory", "INPUT_BASELINE": "HEAD", "RUNNER_TEMP": str(scratch)}
    formats = ("text", "json", "sarif", "markdown", "github", "html")
    commands = {f"`--format {name}`": gate(f"--format={name}", old) for name in formats} | {
        "`--verbose`": gate("--verbose", old),
        "`--policy offline`": gate("--policy=offline", old),
        "`--baseline HEAD`": gate("--baseline=HEAD", new),
        "`diff`": Command([main, "diff", "--gate-mode=advisory", old, new]),
        "`init --stdout`": Command([main, "init", "--stdout", old]),
        "`explain`": Command([main, "explain", old, USUAL_TOOL]),
        "`sandbox --for srt`": Command([main, "sandbox", "--for=srt", old], (0, 3)),
        "`batch` of one": Command([main, "batch", "--gate-mode=advisory", scratch / "list"]),
        "Python API": Command([sys.executable, "-c", API, old]),
        "MCP: start and one scan": Command([sys.executable, "-c", MCP_CLIENT, main, old]),
        "The Action's gate step, with a baseline": Command([main, "action"], variables=action),
    }
    cached = {name: replace(command, cache=Path(tempfile.mkdtemp(dir=scratch))) for name, command in commands.items()}
    cold = medians(cached, 1)
    again = medians(cached, runs)
    rows = [[name, f"{cold[name]:.2f} s", f"{again[name]:.2f} s"] for name in commands]
    print_table([f"On {USUAL[0]}", f"{COLD}, one run", AGAIN], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", "--runs", type=int, help="timed runs of each command (default: 3, or 1 with --large)")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--large", action="store_true", help="time the large servers instead")
    modes.add_argument(
        "--commands", action="store_true", help="time the other commands, formats and interfaces instead"
    )
    parser.add_argument(
        "--newer-python", metavar="PATH", default=">=3.12", help="for MCPiranha (default: uv finds one)"
    )
    options = parser.parse_args()
    runs = (1 if options.large else 3) if options.runs is None else options.runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    if not Path("/proc/thread-self/children").exists():
        sys.exit("measuring the memory of workers needs a Linux /proc that lists a process's children")

    print(
        f"blast-radius-gate {version('blast-radius-gate')}, libcst {version('libcst')}, "
        f"Python {platform.python_version()}, {len(os.sched_getaffinity(0))} {platform.machine()} cores, "
        f"median of {runs}",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.commands:
            other_commands(runs, scratch)
        elif options.large:
            against_peers([LARGE_SERVER], runs, options.newer_python, scratch)
            on_npm(LARGE_NPM_SERVERS, runs, scratch)
        else:
            against_peers(SERVERS, runs, options.newer_python, scratch)
            on_npm(NPM_SERVERS, runs, scratch)
            start_up(runs)
            scaling(scratch)


if __name__ == "__main__":
    main()
