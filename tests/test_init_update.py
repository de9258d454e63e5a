"""`init --update` adds what is missing, and changes nothing else."""

import tomllib
from pathlib import Path

import pytest
from command import write
from hypothesis import given, settings
from hypothesis import strategies as st
from judging import TODAY, effect, inventory, tool
from msgspec.structs import replace

from blast_radius.cli.main import main
from blast_radius.declarations import render_manifest
from blast_radius.declarations.discovery import read_manifests
from blast_radius.declarations.source import Source
from blast_radius.declarations.update import update_manifest
from blast_radius.divergence import find_shortfall
from blast_radius.gate import decide
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot

NAME = "blast-radius.toml"


def read(text, name=NAME):
    return read_manifests([Source(Path(name), name, text.encode())])


def update(text, code, name=NAME):
    (manifest,) = read(text, name)
    shortfall = find_shortfall(code, manifest, [manifest], TODAY)
    return update_manifest(Source(Path(name), name, text.encode()), manifest, shortfall)[0].content.decode()


def passes(text, code, name=NAME):
    return decide(Path(), code, read(text, name), today=TODAY).gate_pass


def connects(*hosts):
    return effect("network.connect", *hosts)


BEFORE = """\
# Mine
[server]  # all code
hosts = [
    "*.a.test",  # the API
    'old.test',
]

# Both search.
[[tools]]
names = ["a", "b"]
hosts = ["*.a.test"]  # no more

[[deny]]
shell = ["*"]

[[tools]]
names = ["c"]

# The end
[[exceptions]]
rule = "undeclared-read"
paths = ["scripts/"]
reason = '''
[not.a.table]
'''
"""
AFTER = """\
# Mine
[server]  # all code
hosts = [
    "*.a.test",  # the API
    'old.test',
    "b.test",
    "c.test",
]
programs = ["git"]

# Both search.
[[tools]]
names = ["a", "b"]
hosts = ["*.a.test", "c.test"]  # no more

[[deny]]
shell = ["*"]

[[tools]]
names = ["c"]
programs = ["git"]
model-controls.programs = ["git"]

[[tools]]
names = ["a"]
hosts = ["b.test"]

[[tools]]
names = ["d"]

# The end
[[exceptions]]
rule = "undeclared-read"
paths = ["scripts/"]
reason = '''
[not.a.table]
'''

# The scan cannot see into these. Accepting one vouches for whatever it does.
[accept]
unknown-package = ["acme"]
"""
CODE = inventory(
    tool("a", connects("x.a.test", "b.test", "c.test")),
    tool("b", connects("c.test")),
    tool("c", effect("subprocess.run", "git", by=["x"])),
    tool("d"),
    effect("filesystem.read", "VERSION", file="scripts/release.py"),
    BlindSpot("unknown-package", "acme", ""),
)


@pytest.mark.parametrize(("bom", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_comments_order_and_line_ends_stay(bom, line_end):
    assert update(bom + BEFORE.replace("\n", line_end), CODE) == bom + AFTER.replace("\n", line_end)


SHAPES = [
    (NAME, ""),
    (NAME, "# only a comment"),
    (NAME, "tools = []  # none yet\n[server]\r\nenv = []\n"),
    (NAME, "tools = [\n]\n[accept]"),
    (NAME, 'server.hosts = ["z.test"]\naccept = {}\n[[tools]]\nnames = ["*"]'),
    (NAME, 'server = { hosts = ["z.test"] }\ntools = [{ names = ["a"] }, { names = ["c"], model-controls = {} }]\n'),
    (NAME, 'tools = [\n  { names = ["c"], model-controls.shell = ["x"] },  # c\n]\n'),
    (NAME, '[[tools]]\nnames = ["a"]\n[[tools]]\nnames = ["c"]\n  [tools.model-controls]\n  shell = ["x"]\n'),
    (
        NAME,
        '["server"]\nothers = "any"\n"hosts" = []\n[[tools]]\nnames = ["a", "b", "c"]\nothers = "any"\nhosts = []\n',
    ),
    ("pyproject.toml", '[project]\nname = "x"\n\n[tool.blast-radius]\ntools = []\n\n[tool.ruff]\nx = [\n[1],\n]\n'),
    ("pyproject.toml", '[[tool.blast-radius.tools]]\nnames = ["c"]\n[tool.x]\n[tool.blast-radius.server]\n[build]\n'),
    ("pyproject.toml", "[tool]\nblast-radius = { schema = 1, tools = [] }\n"),
    ("pyproject.toml", "[tool]\nblast-radius.schema = 1\nblast-radius.tools = []\n"),
]


def is_within(part, whole):
    remaining = iter(whole)
    return all(character in remaining for character in part)


@pytest.mark.parametrize(("name", "text"), SHAPES)
def test_every_way_of_writing_a_manifest(name, text):
    updated = update(text, CODE, name)
    assert passes(updated, CODE, name)
    assert update(updated, CODE, name) == updated
    assert is_within(text.replace("blast-radius.tools = []\n", "").replace("tools = []", "").strip(), updated)
    if name != NAME:
        documents = [tomllib.loads(each) for each in (text, updated)]
        for document in documents:
            del document["tool"]["blast-radius"]
        assert documents[0] == documents[1]


TARGETS = st.sampled_from(["a", "b", 'q"\\\n*', "out/<any-name>", "<unknown>", "<model-chosen>", "${env:X}"])
EFFECTS = st.builds(
    effect,
    st.sampled_from(["network.connect", "subprocess.run", "subprocess.shell", "filesystem.write", "env.read"]),
    TARGETS,
    by=st.sampled_from([(), ("x",)]),
)
TOOLS = st.builds(
    lambda name, effects: tool(name, *effects), st.sampled_from(["a", "b", "c", "get_*"]), st.lists(EFFECTS, max_size=3)
)
SPOTS = st.builds(
    BlindSpot, st.sampled_from(["unknown-package", "parse-error", "no-tools"]), st.sampled_from("xy"), st.just("")
)
INVENTORIES = st.lists(TOOLS | EFFECTS | SPOTS, max_size=6).map(lambda parts: inventory(*parts))


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(INVENTORIES.map(lambda old: (NAME, render_manifest(old))) | st.sampled_from(SHAPES), INVENTORIES, TOOLS)
def test_update_passes_wherever_init_does_and_allows_no_more(start, code, stranger):
    name, text = start
    updated = update(text, code, name)
    assert passes(updated, code, name) == passes(render_manifest(code), code)
    assert update(updated, code, name) == updated
    if read(text, name)[0].tools is not None and stranger.name not in {each.name for each in code.tools}:
        # A tool that needed nothing has gained nothing.
        assert for_tool_errors(updated, stranger, name) == for_tool_errors(text, stranger, name)


def for_tool_errors(text, stranger, name):
    tools_only = [replace(manifest, server=None) for manifest in read(text, name)]
    return [d.message for d in decide(Path(), inventory(stranger), tools_only).divergences if d.severity == "error"]


@pytest.fixture
def init(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("blast_radius.cli.console.guarded", lambda action: action())
    write(tmp_path, {"server.py": "import os\nos.getenv('KEY')\n"})

    def run(*options):
        assert main(["init", str(tmp_path), "--update", *options]) == 0
        return capfd.readouterr()

    return run


def test_the_command_updates_each_manifest_and_says_so(tmp_path, init):
    write(tmp_path, {"meta/real.toml": "[server]\n", "pyproject.toml": "[tool.blast-radius]\n"})
    (tmp_path / NAME).symlink_to("meta/real.toml")
    (tmp_path / "pyproject.toml").chmod(0o640)
    assert 'env = ["KEY"]' in init("--stdout").out
    assert (tmp_path / NAME).read_text() == "[server]\n"
    assert init().err.count('[server]: env += ["KEY"]') == 2
    assert (tmp_path / "meta/real.toml").read_text() == '[server]\nenv = ["KEY"]\n'
    assert (tmp_path / "pyproject.toml").stat().st_mode & 0o777 == 0o640
    assert init().err.count("lacks nothing") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == [NAME, "meta", "pyproject.toml", "server.py"]


def test_with_no_manifest_it_writes_one(tmp_path, init):
    assert "Wrote" in init().err
    assert 'env = ["KEY"]' in (tmp_path / NAME).read_text()


def test_an_invalid_manifest_is_left_alone(tmp_path, init):
    write(tmp_path, {NAME: "[server"})
    with pytest.raises(GateError, match="not valid TOML"):
        init()
    assert (tmp_path / NAME).read_text() == "[server"
