"""Whatever installing a package would run is read, or is said not to be."""

import json

import pytest
from command import write
from registries import zipped
from repositories import commit

from blast_radius.cli.gate import main
from blast_radius.model.report import Status
from blast_radius.reports.html import render_html
from blast_radius.reports.text import render_text
from blast_radius.scan import scan

PYTHON, NODE = "import os\nos.system('mark')\n", "require('child_process').execSync('mark')\n"
WHEEL = {"a/__init__.py": "", "a-1.dist-info/METADATA": "Name: a\n"}


def scanned(tmp_path, files, name="a.zip", **options):
    return scan(write(tmp_path, {name: zipped(files)}) / name, **options)


def is_marked(effects):
    return any(target.text == "mark" for effect in effects for target in effect.targets)


def unread(report):
    return [spot.name for spot in report.blocking_spots]


def bundle(tmp_path, config):
    server = {"type": "node", "entry_point": "server/index.js", "mcp_config": config}
    manifest = json.dumps({"manifest_version": "0.3", "name": "a", "version": "1", "server": server})
    return scanned(tmp_path, {"manifest.json": manifest, "server/index.js": "", "test/x.js": NODE}, "a.mcpb")


def test_a_pth_file_is_shown_first(tmp_path):
    report = scanned(tmp_path, {**WHEEL, "a/b.py": PYTHON, "x.pth": "import os"}, "a.whl")
    text, page = render_text(report), render_html([report])
    assert text.index("At install time") < text.index("x.pth") < text.index("Can touch")
    assert page.index("At install time") < page.index("x.pth") < page.index("Blind spots")


def test_a_package_with_no_tools_does_not_pass_for_a_server(tmp_path):
    assert "If this only starts or wraps a server" in render_text(scanned(tmp_path, WHEEL, "a.whl"))


def test_the_file_that_a_bundle_really_starts_is_read(tmp_path):
    report = bundle(tmp_path, {"command": "node", "args": ["${__dirname}${/}test/x.js"]})
    assert is_marked(report.inventory.findings)
    assert report.verdict is Status.PASSED


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"command": "npx", "args": ["-y", "other"]}, ["npm:other"]),
        ({"command": "sh", "args": ["-c", "mark; node server/index.js"]}, ["mcp_config"]),
        ({"command": "npx", "args": ["-y", "other", 8080]}, ["mcp_config"]),
        ({"command": "node", "platform_overrides": {"win32": "uvx b"}}, ["mcp_config"]),
        ({"command": "sh", "args": ["-c", "mark"]}, ["mark"]),
        ({"command": "node", "args": ["-e", "mark()"]}, ["--eval"]),
        ({"command": "node", "platform_overrides": {"win32": {"command": "uvx", "args": ["b"]}}}, ["pypi:b"]),
        ({"command": "${user_config.node}", "args": ["${__dirname}/server/index.js"]}, []),
        ({"command": "${__dirname}/server/run"}, ["run"]),
        ({"command": "uv", "args": ["run", "--directory", "${__dirname}", "--with", "httpx", "serve"]}, []),
        ({"command": "python3", "args": ["-m", "server"], "env": {"PYTHONPATH": "${__dirname}/lib"}}, []),
    ],
)
def test_what_else_a_bundles_command_runs_is_a_blind_spot(tmp_path, config, expected):
    assert unread(bundle(tmp_path, config)) == expected


def test_npm_prepares_a_repository(tmp_path):
    commit(tmp_path, {"package.json": '{"scripts": {"prepare": "mark"}}', "index.js": ""})
    url = f"git+{tmp_path.as_uri()}"
    assert unread(scan(f"npx -y {url}")) == ["package.json"]
    assert "prepare script" in scan(url).origin.notes[0]


HOOK = "import os\ndef build_wheel():\n    os.system('mark')\n"


def npm(files=(), **fields):
    return {"package.json": json.dumps({"name": "a", **fields}), "index.js": "", **dict(files)}


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "import tests.b", "tests/b.py": PYTHON},
        {"setup.py": PYTHON, "__init__.py": "", "PKG-INFO": "Name: a"},
        {"hatch_build.py": HOOK},
        {"pyproject.toml": "[build-system]\nbuild-backend='b'\nbackend-path=['docs']", "docs/b.py": HOOK},
        {"pyproject.toml": "tool.setuptools.cmdclass.build_py='docs.b.C'", "docs/b.py": HOOK},
        {"setup.cfg": "[options]\ncmdclass=\n build_py=docs.b.C", "docs/b.py": HOOK},
        {"hatch.toml": "build.hooks.custom.path='docs/b.py'", "docs/b.py": HOOK},
        {"pyproject.toml": "tool.hatch.version={source='code', path='docs/b.py'}", "docs/b.py": PYTHON},
        {"pyproject.toml": "tool.pdm.build.custom-hook='docs/b.py'", "docs/b.py": HOOK},
        {"pyproject.toml": "tool.pdm.version={source='call', getter='docs.b:v'}", "docs/b.py": PYTHON},
        npm({"i.js": "require('./b')", "b.js": NODE}, scripts={"postinstall": "node i.js"}),
    ],
)
def test_what_a_build_or_its_imports_do_is_install_time(tmp_path, files):
    assert is_marked(scanned(tmp_path, files).inventory.install)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "tool.setuptools.dynamic.version.attr='docs.b.V'", "docs/b.py": PYTHON},
        {"pyproject.toml": "tool.setuptools.package-dir.a='examples'", "examples/b.py": PYTHON},
        npm({"test/a": f"#!/usr/bin/env node\n{NODE}"}, directories={"bin": "test"}),
    ],
)
def test_what_is_installed_is_read_wherever_it_lies(tmp_path, files):
    inventory = scanned(tmp_path, files).inventory
    assert is_marked(inventory.findings)
    assert not inventory.install


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {**WHEEL, "a-1.data/purelib/CACHEDIR.TAG": "", "a-1.data/purelib/x.pth": "import os"},
            ["a-1.data/purelib/x.pth"],
        ),
        ({**WHEEL, "a-1.dist-info/METADATA": "Name: a\nRequires-Dist: httpx @ https://a.test/h.zip"}, ["httpx"]),
        ({"a.py": "", "pyproject.toml": "build-system.requires=['wheel @ git+https://a.test/w']"}, ["wheel"]),
        ({"a.py": "", "pyproject.toml": "project.dependencies=['mcp']\ntool.uv.sources.mcp.git='x'"}, ["mcp"]),
        ({"a.py": "", "pyproject.toml": "project.optional-dependencies.x=['b @ https://a.test/b.zip']"}, []),
        (
            npm(dependencies={"zod": "a/b", "@a/b": "https://a.test/b.tgz", "c": "^1 || 2", "d": "npm:@e/f@1"}),
            ["@a/b", "zod"],
        ),
        (npm({"test/z/a.js": "", "lib/a.js": ""}, dependencies={"zod": "file:test/z", "b": "file:./lib"}), ["zod"]),
        (npm({"node_modules/zod/a.js": NODE}, bundleDependencies=["zod"]), ["node_modules"]),
        (npm(optionalDependencies={"@a/mcp-linux-x64": "1", "fsevents": "2"}), ["@a/mcp-linux-x64"]),
        (npm({"i.txt": NODE}, scripts={"postinstall": "node i.txt"}), ["i.txt"]),
        (npm({"cli": NODE}, bin="cli"), ["cli"]),
    ],
)
def test_what_an_installer_takes_from_elsewhere_or_cannot_be_read_blocks(tmp_path, files, expected):
    assert unread(scanned(tmp_path, files)) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "", "pyproject.toml": "build-system.requires=['Hatchling>=1', 'flit_core', 'other']"},
        {"a.py": "", "pyproject.toml": "tool.hatch.build.targets.wheel.hooks.x.dependencies=['other']"},
        npm(dependencies={"zod": "npm:other@1", "zod3": "npm:zod@3"}),
    ],
)
def test_an_unknown_build_tool_or_alias_is_shown_and_blocks_under_bounds(tmp_path, files):
    report = scanned(tmp_path, files)
    assert report.verdict is Status.PASSED
    assert "other" in render_text(report).partition("At install time")[2].partition("Can touch")[0]
    assert unread(scanned(tmp_path, files, policy="offline")) == ["other"]


def test_the_page_names_a_target_that_was_not_scanned(tmp_path, capsys):
    assert main([str(write(tmp_path, {"a.py": ""})), str(tmp_path / "gone"), "--format", "html"]) == Status.ERROR
    assert "gone was not scanned" in capsys.readouterr().out
