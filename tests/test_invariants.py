"""What must not change a result, and how the work grows with the number of tools."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from command import FIXTURES, GATE, run, write
from hypothesis import given, note
from hypothesis import strategies as st
from programs import CALLEES, LAYERS, OPERATIONS, SECOND_MODULE, SPELLINGS, Use, layers, seeded, source, uses
from steps import machines as machines

from blast_radius.scan import take_inventory

HEADER = "from mcp.server.fastmcp import FastMCP\nserver = FastMCP('a')\n"


def server_files(chosen, prefix=""):
    """For each use, a tool with a fixed target and a tool whose argument is the target."""
    files, parts = {}, [HEADER]
    for number, use in enumerate(chosen):
        definition, function = use.define(f"{prefix}{number}", files)
        parts += [
            definition,
            f"@server.tool('fixed{number}')\ndef {prefix}a{number}():",
            f"    {function}({use.argument(str(number))})",
            f"@server.tool('chosen{number}')\ndef {prefix}b{number}(value: str):",
            f"    {function}(value)",
        ]
    return files | {"server.py": source(parts)}


def tools_of(files):
    note("".join(f"--- {name}\n{text}" for name, text in files.items()))
    with tempfile.TemporaryDirectory() as root:
        inventory = take_inventory(write(Path(root), files))
    assert inventory.blind_spots == ()
    return {tool.name: tool for tool in inventory.tools}


def reach(tools):
    """Each tool's effects, without their places."""
    return {
        name: {
            (f"{effect.capability}.{effect.action}", target.pattern, effect.controlled_by)
            for effect in tool.effects
            for target in effect.targets
        }
        for name, tool in tools.items()
    }


def assert_same_reach(use, changed_files):
    before = reach(tools_of(server_files([use])))

    assert (use.operation.effect, use.target("0"), ()) in before["fixed0"]
    assert use.operation.effect in {effect for effect, _, _ in before["chosen0"]}
    assert reach(tools_of(changed_files)) == before


@seeded(10)
@given(uses, st.from_regex(r"_?[A-Za-zé]{1,6}_", fullmatch=True))
def test_renaming_keeps_the_effects(use, prefix):
    assert_same_reach(use, server_files([use], prefix))


@seeded(30)
@given(uses, layers.filter(bool))
def test_wrapping_keeps_the_effects(use, more):
    assert_same_reach(use, server_files([replace(use, layers=use.layers + more)]))


@seeded(10)
@given(uses, st.integers(0, 4))
def test_moving_to_another_module_keeps_the_effects(use, depth):
    moved = replace(use, layers=(*use.layers[:depth], SECOND_MODULE, *use.layers[depth:]))

    assert_same_reach(use, server_files([moved]))


@seeded(15)
@given(st.lists(uses, min_size=1, max_size=3), uses)
def test_an_unrelated_tool_changes_no_other(chosen, added):
    before = tools_of(server_files(chosen))

    after = tools_of(server_files([*chosen, added]))

    assert after.keys() - before.keys() == {f"fixed{len(chosen)}", f"chosen{len(chosen)}"}
    assert {name: after[name] for name in before} == before


def test_the_report_has_the_same_bytes_under_any_hash_seed(tmp_path):
    chosen = [
        Use(operation, CALLEES[n % len(CALLEES)], SPELLINGS[n % len(SPELLINGS)], tuple(LAYERS[n::13]))
        for n, operation in enumerate(OPERATIONS)
    ]
    targets = [write(tmp_path, server_files(chosen)), FIXTURES / "divergent_server", FIXTURES / "sdks"]

    reports = {run(GATE, "--format", "json", *targets, PYTHONHASHSEED=seed).stdout for seed in "012"}

    assert len(reports) == 1
    assert len(reports.pop().splitlines()) == len(targets)


# Servers of any size. Tool N calls its own host, and writes where the model says if N is odd.

HELPERS = """
import functools
import httpx

def request(host, path):
    return httpx.get(f"https://{host}/{path}")

def save(path, text):
    with open(path, "w") as file:
        file.write(text)

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)
    return wrapper
"""


def body(number, argument):
    call = f"request('host{number}.test', {argument})"
    return f"save({argument}, {call}.text)" if number % 2 else call


def decorated(numbers):
    tool = "@server.tool()\n@logged\ndef tool{}(path: str):\n    return {}\n"
    return HEADER + "".join(tool.format(n, body(n, "path")) for n in numbers)


def table_in_a_loop(numbers):
    functions = "".join(f"def handler{n}(path: str):\n    return {body(n, 'path')}\n" for n in numbers)
    rows = "".join(f"    ('tool{n}', handler{n}),\n" for n in numbers)
    loop = "for name, handler in TABLE:\n    server.add_tool(logged(handler), name=name)\n"
    return f"{HEADER}{functions}TABLE = [\n{rows}]\n{loop}"


def dispatcher(numbers):
    rows = "".join(f"        Tool(name='tool{n}', inputSchema={{}}),\n" for n in numbers)
    arm = "if name == 'tool{}':\n        return {}\n"
    arms = "    el".join(arm.format(n, body(n, "arguments['path']")) for n in numbers)
    return (
        "from mcp.server import Server\nfrom mcp.types import Tool\nserver = Server('a')\n"
        f"@server.list_tools()\nasync def list_tools():\n    return [\n{rows}    ]\n"
        f"@server.call_tool()\nasync def call_tool(name, arguments):\n    {arms}"
    )


@pytest.mark.parametrize("style", [decorated, table_in_a_loop, dispatcher])
def test_steps_grow_linearly_and_tools_stay_apart(style, machines, tmp_path):
    steps_per_tool = []
    for count in (10, 100, 1000):
        inventory = take_inventory(write(tmp_path, {"server.py": HELPERS + style(range(count))}))

        found = reach({tool.name: tool for tool in inventory.tools if tool.listed})
        assert inventory.blind_spots == ()
        assert len(inventory.tools) == count
        for n in range(count):
            writes = {("filesystem.write", "<model-chosen>", ("path",))} if n % 2 else set()
            assert found[f"tool{n}"] == {("network.connect", f"host{n}.test", ()), *writes}
        steps_per_tool.append(machines[-1].steps / count)

    ten, hundred, thousand = steps_per_tool
    assert 0 < hundred <= 1.25 * ten
    assert 0 < thousand <= 1.25 * hundred
