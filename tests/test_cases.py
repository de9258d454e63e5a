"""Runs the small programs in `fixtures/cases/`. Each states all that must be found, and nothing else may be.

=== name of the case
--- path/of/file.py                        (left out for a lone server.py)
open("a", "r+")  #=> read a; write a       the line's actions, each with exactly these targets
@ name connect shell:command               a tool's actions, and the arguments that control them
"""

import re
from pathlib import Path

import pytest

from blast_radius.scan import take_inventory

FOLDER = Path(__file__).parent.parent / "fixtures" / "cases"
CASES = [
    pytest.param(body, id=f"{path.stem}:{name}")
    for path in sorted(FOLDER.glob("*.txt"))
    for name, _, body in (case.partition("\n") for case in re.split("(?m)^=== ", path.read_text("utf-8"))[1:])
]


def word(effect):
    return {("env", "read"): "env", ("env", "write"): "setenv"}.get((effect.capability, effect.action), effect.action)


def write_files(body, root):
    expected = {}
    code = re.sub(r"(?m)^@ .*\n", "", body)
    for part in re.split("(?m)^--- ", code if code.startswith("--- ") else "--- server.py\n" + code)[1:]:
        name, *lines = part.splitlines()
        for number, line in enumerate(lines, 1):
            for action, *targets in map(str.split, filter(None, line.partition("#=> ")[2].split(";"))):
                expected[name, number, action] = sorted(targets)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(line + "\n" for line in lines), "utf-8")
    return expected


@pytest.mark.parametrize("body", CASES)
def test_case(body, tmp_path):
    expected = write_files(body, tmp_path)

    inventory = take_inventory(tmp_path)

    found = {
        (f.source_file, f.line, word(f)): sorted({target.text for target in f.targets})
        for f in inventory.findings
        if f.action != "stat"
    }
    found |= {(spot.source_file, spot.line, spot.kind): [spot.name] for spot in inventory.blind_spots}
    assert found == expected
    tools = {
        tool.name + "(unlisted)" * (not tool.listed): sorted(
            {":".join([word(e), *e.controlled_by]) for e in tool.effects if e.action != "stat"}
        )
        for tool in inventory.tools
    }
    claims = [line.split()[1:] for line in body.splitlines() if line.startswith("@ ")]
    assert tools == {name: sorted(actions) for name, *actions in claims}
