"""Finding a workspace's servers, and what becomes of each."""

import json
import shutil
from unittest import mock

import pytest
from command import write
from workspaces import config, found, local_servers, server, sub_agent

LOCAL = {"command": "python", "args": ["s/server.py"]}
CODE = {"s/server.py": server("add")}
TOML = '[mcp_servers.one]\ncommand = "python"\nargs = ["s/server.py"]\n'


def as_people_save_it(key, entry=LOCAL):
    return f'\ufeff// ours\r\n{{"{key}": {{/* the one */ "one": {json.dumps(entry)},}},\r\n}}'


def clients_of(report):
    return sorted(place["client"] for place in report["servers"]["one"]["configured_in"])


def test_each_clients_project_file(workspace):
    old_zed = {"command": {"path": "python", "args": ["s/server.py"]}}
    files = dict.fromkeys((".mcp.json", ".cursor/mcp.json", ".gemini/settings.json"), as_people_save_it("mcpServers"))
    files[".vscode/mcp.json"] = as_people_save_it("servers", {**LOCAL, "args": ["${workspaceFolder}/s/server.py"]})
    files |= {".zed/settings.json": as_people_save_it("context_servers", old_zed), ".codex/config.toml": TOML}
    report = workspace.add(CODE, files).audit()
    assert (report["status"], list(report["servers"]), report["findings"]) == ("OK", ["one"], [])
    assert clients_of(report) == ["claude-code", "codex", "cursor", "gemini", "vscode", "zed"]
    assert report["agents"]["cursor"]["tools"] == ["mcp__one__add"]


def test_the_users_files_count_only_when_asked_for(workspace):
    projects = {str(workspace.root): {"mcpServers": {"one": LOCAL}}, "/elsewhere": {"mcpServers": {"other": LOCAL}}}
    files = {".claude.json": json.dumps({"projects": projects, "history": "x" * 5_000_000}), ".codex/config.toml": TOML}
    write(workspace.home, files | {".codeium/windsurf/mcp_config.json": config(one=LOCAL)} | sub_agent("mine"))
    assert workspace.add(CODE).audit()["servers"] == {}
    report = workspace.audit("--user")
    assert (list(report["servers"]), clients_of(report)) == (["one"], ["claude-code", "codex", "windsurf"])
    assert report["agents"]["mine"]["source_file"] == "~/.claude/agents/mine.md"


@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": '{"mcpServers": {"a": {"env": {"KEY": hunter2hunter2}}}}'},
        {".mcp.json": '{"mcpServers": ["hunter2"]}'},
        {".mcp.json": "[" * 5000},
        {".mcp.json": b"\xff\xfe{\x00"},
        {".codex/config.toml": "key = hunter2hunter2"},
        {".mcp.json": config(a={"command": "python", "args": "hunter2"})},
        {".mcp.json": config(a="python missing.py")},
        {".mcp.json": config(a="node --token hunter2 x.js")},
        {".mcp.json": config(a="npx --odd hunter2 thing")},
        {".mcp.json": config(a="installed-server --key hunter2")},
        {".mcp.json": config(a="docker run -e KEY=hunter2 acme/server")},
        {".mcp.json": config(a={"url": "https://me:hunter2@a.test/hunter2?key=hunter2"})},
        {".mcp.json": config(a={"url": "https://me:hunter2/x@a.test"})},
        {".mcp.json": config(a={"url": "https://a.test;k=hunter2"})},
        {".mcp.json": config(a={"command": "python", "args": ["s.py --db hunter2"]})},
        {".mcp.json": config(a={"command": "C:\\bin\\a.exe -k Hunter2"})},
        {".mcp.json": config(a="uvx https://a.test/hunter2/a.whl")},
        {".mcp.json": config(a="uvx --from git+https://a.test/hunter2/a a")},
        {".mcp.json": config(a="bash s/run.sh"), "s/run.sh": "exec uvx acme"},
        {".claude/agents/a.md": "---\ntools: [Read\n---\n", ".claude/CACHEDIR.TAG": ""},
        {".mcp.json": config(a={})},
        {".mcp.json": json.dumps({"mcpservers": {"a": {"url": "https://a.test"}}})},
        local_servers(a=server("add") + "def (:"),
        {".claude/skills/a/SKILL.md": "---\nname: a\n"},
        {".claude/skills/a/SKILL.md": "", ".claude/skills/a/scripts/run.py": "def (:"},
        {".claude/agents/a.md": "---\ntools: [Read\n---\n"},
        {".claude/agents/a.md": "---\nmcpServers:\n- a:\n    env:\n      KEY: *hunter2\n---\n"},
        {".claude/settings.json": "{"},
    ],
)
def test_what_was_not_read_is_partial_and_quotes_no_secret(workspace, files):
    report = workspace.add(files).audit()
    assert (report["exit_code"], len(report["not_checked"])) == (3, 1)
    assert "hunter2" not in json.dumps(report) and "gate itself" not in json.dumps(report)


def test_only_the_policy_accepts_a_server_that_cannot_be_read(workspace):
    workspace.add({".mcp.json": config(far={"url": "https://a.test/mcp"}, gone="python gone.py")})
    report = workspace.audit(*workspace.policy('[audit]\naccept_unread = ["far", "gone"]'))
    assert [gap["subject"] for gap in report["not_checked"]] == ["server gone"]
    assert (report["servers"]["far"]["state"], report["servers"]["far"]["abilities"]) == ("not-analysable", ["unknown"])


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_secrets_are_named_and_never_shown(workspace, form):
    entry = {**LOCAL, "env": {"ACME_TOKEN": "hunter2-a", "PLAIN": "hunter2-b", "OTHER_KEY": "${OTHER_KEY}"}}
    entry["args"] = [*LOCAL["args"], "--password", "hunter2-c", "hunter2-d"]
    far = {"url": "https://a.test/hunter2-e", "headers": {"Authorization": "Bearer hunter2-f"}}
    workspace.add(CODE, {".mcp.json": config(one=entry, far=far)})
    _, out, err = workspace.run("audit", workspace.root, "--format", form, "--verbose")
    assert "hunter2" not in out + err
    assert "value of --password, ACME_TOKEN" in out and "Authorization" in out and "PLAIN" in out


def test_packages_are_fetched_and_unpinned_ones_flagged(registry, workspace):
    registry.add_wheel("acme", "1.0", {"server.py": server("add")})
    registry.add_wheel("acme", "2.0", {"server.py": server("add", "shell")})
    report = workspace.add({".mcp.json": config(old="uvx acme==1.0", new="uvx acme")}).audit()
    assert found(report, "unpinned") == {("unpinned", "new")}
    assert report["findings"][-1]["fix"] == "pin pypi:acme==2.0"
    assert (report["servers"]["old"]["abilities"], report["servers"]["new"]["abilities"][0]) == ([], "any-code")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_repeat_audit_downloads_nothing_and_still_sees_a_new_release(registry, workspace):
    registry.add_npm("acme", "1.0.0", {"index.js": ""})
    first = workspace.add({".mcp.json": config(one="npx -y -p acme -p zod acme")}).audit()
    registry.requests.clear()
    with mock.patch("blast_radius.sources.npm.fetch_package", side_effect=AssertionError):
        assert workspace.audit() == first
    assert [path for path, _ in registry.requests] == ["/acme"]
    registry.add_npm("acme", "2.0.0", {"index.js": ""})
    assert [each["servers"]["one"]["version"] for each in (first, workspace.audit())] == ["1.0.0", "2.0.0"]


def test_a_project_picks_no_index_and_reads_no_variable(registry, other_host, workspace, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hunter2")
    other_host.add_wheel("acme", "1.0", {"server.py": server("add")})
    entries = {
        "index": f"uvx --index-url {other_host.url}/simple acme==1.0",
        "variable": {"command": "uvx", "args": ["acme"], "env": {"UV_INDEX": f"{other_host.url}/simple"}},
        "npmrc": "npx -y acme",
        "download": f"uvx --from {other_host.url}/files/acme-1.0-py3-none-any.whl acme",
        "leak": f"uvx --from {registry.url}/${{PRIVATE}}.whl acme",
        "name": "uvx acme-${PRIVATE:-x}",
    }
    workspace.add({".mcp.json": config(**entries), ".npmrc": f"registry={other_host.url}\n"})
    report = workspace.audit()
    assert {each["state"] for each in report["servers"].values()} == {"not-analysable"}
    assert registry.requests == other_host.requests == [] and "hunter2" not in json.dumps(report)

    workspace.add({".mcp.json": config(index=entries["index"], leak=entries["leak"])})
    report = workspace.audit(*workspace.policy('[audit]\nfetch_from = ["127.0.0.1"]'))
    assert (report["servers"]["index"]["state"], registry.requests) == ("scanned", [])


def test_scripts_that_share_a_folder_keep_their_own_tools(workspace):
    files = {"pyproject.toml": "", "a.py": server(run="helper.go(text)") + "import helper\n", "b.py": server("add")}
    files |= {
        "helper.py": "import os\ndef go(text): os.system(text)",
        ".mcp.json": config(a="python a.py", b="python b.py"),
    }
    servers = workspace.add(files).audit()["servers"]
    assert [(tool["name"], tool["abilities"][:1]) for each in servers.values() for tool in each["tools"]] == [
        ("mcp__a__run", ["any-code"]),
        ("mcp__b__add", []),
    ]


def test_servers_of_one_name_stay_apart(workspace):
    workspace.add(local_servers(one=server("shell")), CODE, {".cursor/mcp.json": config(one=LOCAL)})
    report = workspace.audit()
    assert list(report["servers"]) == ["one", "one@cursor"]
    assert [way["agent"] for way in report["routing"]["shell"]] == ["main"]


def test_a_server_is_off_only_where_its_client_says_so(workspace):
    files = {".codex/config.toml": '[mcp_servers.off]\ncommand = "x"\nenabled = false'}
    report = workspace.add(CODE, files, {".mcp.json": config(on={**LOCAL, "disabled": True})}).audit()
    assert [each["state"] for each in report["servers"].values()] == ["disabled", "scanned"]
    assert report["status"] == "OK"


def test_one_policy_serves_the_gate_and_the_audit(workspace):
    from blast_radius.scan import scan

    policy = workspace.policy(
        '[[deny]]\nshell = ["*"]\n[[agents]]\nnames = ["*"]\ndeny = ["can:listen"]\n[audit]\nretries = 0'
    )
    workspace.add(local_servers(one=server("shell")))
    assert scan(workspace.root / "servers/one", policy=policy[1]).verdict == 1
    report = workspace.audit(*policy)
    assert (report["exit_code"], found(report, "denied")) == (0, {("denied", "one")})
    assert workspace.audit(*policy, "--gate-mode", "enforce")["exit_code"] == 5


def test_hotspots_come_from_the_call_graph(workspace):
    source = server(**dict.fromkeys("abcde", "return shared.check(text)")) + "import shared\n"
    report = workspace.add(local_servers(one=source), {"servers/one/shared.py": "def check(x): return x"}).audit()
    assert report["hotspots"] == {
        "functions": [{"in": "one", "file": "shared.py", "function": "check", "callers": 5}],
        "clusters": [{"in": "one", "file": "server.py", "functions": 5, "cohesion": 0}],
    }
    assert (report["status"], report["findings"]) == ("OK", [])
