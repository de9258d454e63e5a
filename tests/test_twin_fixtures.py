"""Each folder of `fixtures/twins/` holds one program in two languages, and the one result that both must give.

In `expected.toml`, `tools` maps each tool to the effects that it reaches, and each of those to its controlling
arguments.
"""

import shutil
import tomllib

import pytest
from command import FIXTURES

from blast_radius.scan import take_inventory

TWINS = sorted((FIXTURES / "twins").iterdir())
PROGRAMS = [program for folder in TWINS for program in sorted(folder.glob("server.*"))]


def kind(effect):
    return f"{effect.capability}.{effect.action}"


def reach(tool):
    controls = {}
    for effect in tool.effects:
        controls[kind(effect)] = sorted({*controls.get(kind(effect), ()), *effect.controlled_by})
    return controls


@pytest.mark.parametrize("folder", TWINS, ids=lambda folder: folder.name)
def test_a_python_program_has_a_twin(folder):
    assert sorted(program.suffix == ".py" for program in folder.glob("server.*")) == [False, True]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.parent.name + program.suffix)
def test_twins_give_the_same_result(program, tmp_path):
    expected = tomllib.loads(program.with_name("expected.toml").read_text("utf-8"))
    shutil.copy(program, tmp_path)

    inventory = take_inventory(tmp_path)

    found = sorted((kind(finding), sorted({each.text for each in finding.targets})) for finding in inventory.findings)
    assert found == [(row["effect"], row["targets"]) for row in expected["findings"]]
    assert {tool.name: reach(tool) for tool in inventory.tools} == expected["tools"]
    assert not inventory.blind_spots
