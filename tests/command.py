"""Runs the installed commands as a user would."""

import json
import os
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "fixtures"
GATE = Path(sysconfig.get_path("scripts")) / "mcp-blast-radius-gate"
MAIN = GATE.with_name("mcp-blast-radius")


def write(root: Path, files: Mapping[str, str | bytes]) -> Path:
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def run(*arguments: str | Path, cwd: Path | None = None, **env: str) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(arguments, cwd=cwd, env=os.environ | env, capture_output=True, encoding="utf-8")
    assert "Traceback" not in result.stderr
    return result


def gate_json(*arguments: str | Path) -> tuple[int, dict]:
    result = run(GATE, "--format", "json", *arguments)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)
