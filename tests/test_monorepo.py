"""A folder with several servers gives a result for each."""

import json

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
