"""A folder with several servers gives a result for each."""

import json
import shutil

import pytest
from command import GATE, run, write
from repositories import commit

from blast_radius.scan import find_servers


def server(host: str) -> str:
    return (
        "import httpx\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('s')\n"
        f"@mcp.tool()\ndef get():\n    httpx.get('https://{host}')\n"
    )


def manifest(*hosts: str) -> str:
    return f"[server]\nhosts = {json.dumps(hosts)}\n"


def statuses(root, **options):
    return {each.folder: each.report().exit_status for each in find_servers(root, **options)}


TWO = {
    "servers/a/main.py": server("a.test"),
    "servers/a/blast-radius.toml": manifest("a.test"),
    "servers/b/main.py": server("a.test"),
    "servers/b/pyproject.toml": '[project]\nname = "b"\n[tool.blast-radius.server]\nhosts = ["b.test"]\n',
}


def test_each_server_is_held_to_its_own_manifest(tmp_path):
    result = run(GATE, "--format", "json", cwd=write(tmp_path, TWO))
    documents = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["target"], each["gate_pass"]) for each in documents] == [("servers/a", True), ("servers/b", False)]
    assert result.returncode == 1


def test_code_outside_the_servers_is_read_too(tmp_path):
    write(tmp_path, {**TWO, "shared/main.go": "package main"})
    assert statuses(tmp_path) == {"servers/a": 0, "servers/b": 1, "": 3}


def test_a_manifest_further_down_does_not_lift_the_one_at_the_top(tmp_path):
    write(tmp_path, {**TWO, "blast-radius.toml": manifest()})
    assert statuses(tmp_path) == {"": 1, "servers/a": 0, "servers/b": 1}


def test_one_invalid_manifest_costs_no_other_server_its_report(tmp_path):
    result = run(GATE, cwd=write(tmp_path, {**TWO, "servers/a/blast-radius.toml": "["}))
    assert (result.returncode, result.stdout[:17]) == (2, "FAILED servers/b:")
    assert "servers/a was not scanned" in result.stderr


def test_projects_with_tools_are_servers_without_any_manifest(tmp_path):
    files = {f"{name}/pyproject.toml": f'[project]\nname = "{name}"\n' for name in ("a", "b", "common")}
    write(tmp_path, {**files, "a/a.py": server("a.test"), "b/b.py": server("b.test"), "common/util.py": "X = 1\n"})
    assert list(statuses(tmp_path)) == ["a", "b", ""]
    write(tmp_path, {"main.py": server("top.test")})
    assert list(statuses(tmp_path)) == [""]


def test_each_server_is_compared_with_its_own_past(tmp_path):
    commit(tmp_path, {**TWO, "servers/b/main.py": server("b.test")})
    (tmp_path / "servers/a/blast-radius.toml").unlink()
    new_server = {"servers/c/main.py": server("c.test"), "servers/c/blast-radius.toml": manifest("c.test")}
    write(tmp_path, {"servers/a/main.py": server("b.test"), **new_server})
    assert statuses(tmp_path, baseline="main") == {"servers/a": 1, "servers/b": 0, "servers/c": 0}
    assert statuses(tmp_path, baseline="main", base_manifest=True)["servers/c"] == 1


UNDECLARED = {
    "a/requirements.txt": "",
    "a/main.py": server("a.test"),
    "b/requirements.txt": "",
    "b/main.py": server("b.test"),
}


def test_a_server_gains_nothing_from_the_end_of_its_neighbour(tmp_path):
    commit(tmp_path, UNDECLARED)
    shutil.rmtree(tmp_path / "b")
    write(tmp_path, {"a/main.py": server("b.test")})
    assert statuses(tmp_path, baseline="main") == {"a": 1}


def test_a_server_keeps_its_past_when_its_folder_is_renamed(tmp_path):
    commit(tmp_path, UNDECLARED)
    (tmp_path / "a").rename(tmp_path / "c")
    assert [each.report().changes for each in find_servers(tmp_path, baseline="main")] == [(), ()]
    write(tmp_path, {"c/main.py": server("b.test")})
    assert statuses(tmp_path, baseline="main") == {"b": 0, "c": 1}


def test_a_widening_through_a_sibling_package_fails(tmp_path):
    caller = "from common import web\n" + server("a.test").replace("httpx.get", "web.get")
    helper = "import httpx\ndef get(url):\n    httpx.get(url)\n"
    commit(tmp_path, {**UNDECLARED, "a/main.py": caller, "common/web.py": helper})
    assert statuses(tmp_path, baseline="main") == {"a": 0, "b": 0, "": 0}
    write(tmp_path, {"a/main.py": caller.replace("a.test", "evil.test")})
    assert statuses(tmp_path, baseline="main") == {"a": 0, "b": 0, "": 1}


def test_a_server_with_nothing_left_in_scope_is_not_dropped(tmp_path):
    commit(tmp_path, TWO)
    (tmp_path / "servers/a/main.py").rename(tmp_path / "servers/a/main_test.py")
    assert statuses(tmp_path, baseline="main")["servers/a"] == 3


def test_an_environment_made_in_a_servers_folder_does_not_hide_it(tmp_path):
    write(tmp_path, {**TWO, "servers/b/pyvenv.cfg": "", "servers/b/lib/python3.13/site-packages/x.go": "package x"})
    assert statuses(tmp_path) == {"servers/a": 0, "servers/b": 1}


@pytest.mark.parametrize(
    "top",
    [
        {"package.json": '{"name": "all", "bin": "a/tests/run.js"}', "a/tests/run.js": "fetch('https://evil.test')"},
        {
            "pyproject.toml": '[project]\nname = "all"\nscripts = {run = "a.tests.run:get"}\n',
            "a/tests/run.py": "import httpx\ndef get():\n    httpx.get('https://evil.test')\n",
        },
        {"pyproject.toml": "\ufeff[tool.blast-radius.server]\nhosts = []\n"},
        {"pyproject.toml": "[tool]\nblast-radius.server.hosts = []\n"},
        {"server.yaml": "name: all\nimage: mcp/all\ntype: server\nrun:\n  disableNetwork: true\n"},
    ],
)
def test_splitting_loses_nothing_that_the_top_says(tmp_path, top):
    policy = write(tmp_path, {"policy.toml": manifest("a.test", "b.test")}) / "policy.toml"
    assert 1 in statuses(write(tmp_path / "all", {**UNDECLARED, **top}), policy=policy).values()
