"""CPython is the ground truth: whatever a generated program really does must be in the static report."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import pytest
from command import write
from hypothesis import given, note
from hypothesis import strategies as st
from programs import CALLEES, LAYERS, LOOPBACK, OPERATIONS, SPELLINGS, Use, seeded, source, uses

from blast_radius.scan import take_inventory

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs run `true` and `echo`")

OBSERVER = Path(__file__).with_name("observe.py")


def program(chosen):
    files, parts = {}, []
    for label, use in enumerate(chosen):
        definition, function = use.define(str(label), files)
        parts += [definition, f"{function}({use.argument(str(label))})"]
    return files | {"main.py": source(parts)}


def observe(main, folder, count):
    write(folder, {f"old/{label}.txt": "" for label in range(count)} | {"new/.keep": ""})
    with socket.create_server((LOOPBACK, 0)) as listener:
        command = [sys.executable, "-ISB", OBSERVER, main, str(listener.getsockname()[1])]
        result = subprocess.run(command, cwd=folder, env={"PATH": os.defpath}, capture_output=True, timeout=60)
    assert result.returncode == 0, result.stderr.decode()
    return {tuple(event) for event in json.loads(result.stdout)}


def located(effects):
    return {
        (effect.source_file, effect.line, f"{effect.capability}.{effect.action}", target.text)
        for effect in effects
        for target in effect.targets
    }


def check(chosen, files):
    with tempfile.TemporaryDirectory() as scratch:
        root = write(Path(scratch, "program"), files)
        real = observe(root / "main.py", Path(scratch, "data"), len(chosen))
        inventory = take_inventory(root)

    intended = {(use.operation.effect, use.target(str(label))) for label, use in enumerate(chosen)}
    assert intended <= {event[2:] for event in real}, "the hook missed an effect"
    # A wildcard would cover anything, and so would the sweep of uncalled code. Neither counts here.
    assert real - located(inventory.findings) == set()
    assert real - located(inventory.start_up) == set()
    assert {event[:3] for event in located(inventory.findings)} == {event[:3] for event in real}
    assert inventory.blind_spots == ()


def test_each_building_block_is_followed():
    layers = [(layer,) for layer in LAYERS]
    chosen = list(map(Use, cycle(OPERATIONS), cycle(CALLEES), cycle(SPELLINGS), layers))

    check(chosen, program(chosen))


@seeded(60)
@given(st.lists(uses, min_size=1, max_size=5))
def test_every_real_effect_is_reported_with_its_line_and_target(chosen):
    files = program(chosen)
    note("".join(f"--- {name}\n{text}" for name, text in files.items()))

    check(chosen, files)
