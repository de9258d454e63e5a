"""Times the hook against a bare interpreter, with a short log and one of 100,000 events."""

import json
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from blast_radius.workspace.approvals.log import Log

COMMAND = str(Path(sysconfig.get_path("scripts")) / "mcp-blast-radius")
ROUNDS = 100
TOOL = "@mcp.tool()\ndef tool_{0}(path: str):\n    open(path, 'w').write('{0}')\n"
CALL = json.dumps({"tool_name": "mcp__s__tool_7", "tool_input": {"path": "a.txt"}}).encode()


def compare(root: Path, title: str) -> None:
    commands = {"bare": [sys.executable, "-c", "pass"], "hook": [COMMAND, "hook"]}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, cwd=root, input=CALL, check=True)
            times[name].append(1000 * (time.perf_counter() - start))
    bare, hook = map(statistics.median, times.values())
    print(f"{title}: {hook:.1f} ms against {bare:.1f} ms, {hook / bare:.2f} times")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        head = "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP('s')\n"
        (root / "server.py").write_text(head + "".join(map(TOOL.format, range(100))))
        (root / ".mcp.json").write_text('{"mcpServers": {"s": {"command": "python", "args": ["server.py"]}}}')
        for arguments in (["audit", "--record"], ["audit", "--record"], ["approve", "s", "--reason", "To time it"]):
            subprocess.run([COMMAND, *arguments], cwd=root, check=True, capture_output=True)
        compare(root, "a short log")
        log = Log(root)
        repeated_audit = log.events()[-3:-1]
        log.append(lambda _: repeated_audit * 50_000)
        compare(root, "100,000 events")


if __name__ == "__main__":
    main()
