"""Whatever installing a package would run is read, or is said not to be."""

import json

import pytest
from command import write
from registries import zipped
from repositories import commit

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
