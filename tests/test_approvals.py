"""Recording, approving, and the hook that enforces it."""

import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from command import MAIN, write
from workspaces import BODIES, config, local_servers, server, sub_agent

from blast_radius.cli.main import main
from blast_radius.workspace import hook

AOS = '{"aos_compliant": "v0.2", "permitted_output_paths": ["out/", "evals/", "a/*/b"], "oracle_paths": ["evals/"]}'


@pytest.fixture
def ask(workspace, monkeypatch, capsys):
    """The hook's reason for stopping a call. Empty if it lets it through."""

    def ask(tool, agent=None, cwd="", **arguments):
        call = {"tool_name": tool, "tool_input": arguments, "cwd": str(workspace.root / cwd), "agent_type": agent}
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(call).encode())))
        status, (out, err) = main(["hook"]), capsys.readouterr()
        assert (status, out) == (2 if err else 0, "") and "itself failed" not in err
        return err

    return ask


def approve(workspace, *arguments, status=0):
    result = workspace.run("approve", "--workspace", workspace.root, *arguments)
    assert result[0] == status, result
    return result[1] + result[2]


def approved(workspace, *options):
    for name in workspace.audit("--record", *options)["servers"]:
        approve(workspace, name, "--reason", "Read it")
    return workspace


def standings(report):
    return {each["id"]: each["standing"] for each in report["approvals"]["servers"]}


def test_an_upgrade_that_gains_a_shell_stops_that_tool_until_it_is_approved(workspace, registry):
    def command(*arguments, call=None):
        text = call and json.dumps({"hook_event_name": "PreToolUse", "tool_name": call, "tool_input": {"text": "a"}})
        return subprocess.run([MAIN, *arguments], cwd=workspace.root, input=text or "", capture_output=True, text=True)

    def stopped():
        statuses = {tool: command("hook", call=f"mcp__acme__{tool}").returncode for tool in ("add", "sync", "shell")}
        assert set(statuses.values()) <= {0, 2}
        return [tool for tool, status in statuses.items() if status]

    registry.add_wheel("acme", "1.0", {"server.py": server("add", "shell", sync="return text")})
    assert standings(workspace.add({".mcp.json": config(acme="uvx acme")}).audit("--record")) == {"acme": "new"}
    assert stopped() == ["add", "sync", "shell"]
    assert command("approve", "acme", "--reason", "Read it").returncode == 0
    assert stopped() == []

    registry.add_wheel("acme", "2.0", {"server.py": server("add", "shell", sync=BODIES["shell"])})
    assert standings(workspace.audit("--record")) == {"acme": "widened"}
    assert stopped() == ["sync"]
    assert "sync: runs a shell command" in command("hook", call="mcp__acme__sync").stderr
    shown = command("approve", "acme", "--reason", "It needs one", "--by", "ada").stdout
    assert (
        "pypi:acme==1.0 -> pypi:acme==2.0\n\nsync\n  + runs a shell command that the model chooses\n\nApproved" in shown
    )
    assert stopped() == []
    history = approve(workspace, "acme", "--history")
    kinds = [line.split()[2] for line in history.splitlines() if not line.startswith(" ")]
    assert kinds == [
        "scanned",
        "approval-requested",
        "approved",
        "scanned",
        "widened",
        "approval-requested",
        "approved",
    ]
    assert "by ada" in history and "It needs one" in history


BEFORE = server(
    "add", log="subprocess.run(['git', 'log'])", get="os.getenv('A_TOKEN'); urllib.request.urlopen('https://a.test')"
)
LINE = {"command": "python", "args": ["s/server.py", "/data"], "env": {"MODE": "safe", "API_KEY": "hunter2-a"}}
EVERY = ["add", "log", "get"]


@pytest.mark.parametrize(
    ("source", "entry", "expected"),
    [
        ("\n\n# Moved.\n" + BEFORE, {}, []),
        (BEFORE.replace("subprocess.run(['git', 'log'])", "pass"), {}, []),
        (BEFORE, {"env": {"MODE": "safe", "API_KEY": "hunter2-b"}}, []),
        (BEFORE.replace("'log']", "text]"), {}, ["log"]),
        (BEFORE.replace("a.test", "b.test"), {}, ["get"]),
        (BEFORE.replace("a.test'", "a.test/' + os.getenv('A_TOKEN')"), {}, ["get"]),
        (BEFORE.replace("return text", "subprocess.run(['git'])"), {}, ["add"]),
        (BEFORE + "subprocess.run(['git'])", {}, EVERY),
        (BEFORE + "def spare(): os.remove('a')", {}, EVERY),
        (BEFORE + "import acme_sdk\nacme_sdk.go()", {}, EVERY),
        (BEFORE + "def (:", {}, EVERY),
        (BEFORE, {"args": ["s/server.py", "/"]}, EVERY),
        (BEFORE, {"env": {"MODE": "wild", "API_KEY": "hunter2-a"}}, EVERY),
        (BEFORE, {"args": ["missing.py"]}, EVERY),
        (BEFORE, {"command": "", "url": "https://a.test"}, EVERY),
    ],
)
def test_what_an_approval_covers(workspace, ask, source, entry, expected):
    approved(workspace.add({"s/server.py": BEFORE, ".mcp.json": config(s=LINE)}))
    workspace.add({"s/server.py": source, ".mcp.json": config(s=LINE | entry)}).audit("--record")
    assert [tool for tool in EVERY if ask(f"mcp__s__{tool}")] == expected
    assert b"hunter2" not in (workspace.root / ".blast-radius/log.sqlite").read_bytes()


def test_unknown_and_new_tools_are_stopped(workspace, ask):
    assert "unknown" in ask("mcp__one__add") and not ask("Read") and not ask("Write", file_path="a")
    files = {".mcp.json": config(**{"my.one": "python s/a.py"}), ".cursor/mcp.json": config(two="python s/a.py")}
    approved(workspace.add(files, {"s/a.py": server("add")}))
    assert not ask("mcp__my_one__add", cwd="s") and not ask("ReadMcpResourceTool", server="my.one")
    assert all("unknown" in ask(tool) for tool in ("mcp__my_one__other", "mcp__two__add", "mcp__my_one", "mcp__"))
    workspace.add({"s/a.py": server("add", other="pass")}).audit("--record")
    assert "widened" in ask("mcp__my_one__other") and not ask("mcp__my_one__add")
    workspace.add({".mcp.json": "{}"}).audit("--record")
    assert "unknown" in ask("mcp__my_one__add") and ask("ReadMcpResourceTool", server="my.one")


def test_unread_code_is_approved_as_it_stands(workspace, ask):
    files = {
        "s/a.py": server("add"),
        "s/b.py": "def (:",
        ".mcp.json": config(s="python s/a.py", far={"url": "https://a.test/1"}),
    }
    approved(workspace.add(files)).audit("--record")
    assert not ask("mcp__s__add") and not ask("mcp__far__anything")
    files |= {"s/b.py": "def (: 2", ".mcp.json": files[".mcp.json"].replace("/1", "/2")}
    workspace.add(files).audit("--record")
    assert "b.py" in ask("mcp__s__add") and "is launched" in ask("mcp__far__anything")


def test_showing_handing_over_and_rejecting_approve_nothing(workspace, ask):
    workspace.add(local_servers(one=server("shell"))).audit("--record")
    reach = approve(workspace, "one").split("--reach ")[1].split()[0]
    approve(workspace, "one", "--hand-over", "bo", "--reason", "Your area")
    assert "Handed to bo" in approve(workspace) and "shell: runs a shell" in approve(workspace, "--history")
    assert "not been approved" in ask("mcp__one__shell")

    workspace.add(local_servers(one=server("shell", "post"))).audit("--record")
    assert "look at it again" in approve(workspace, "one", "--reach", reach, "--reason", "Fine", status=2)
    approve(workspace, "one", "--reason", "Fine")
    approve(workspace, "one", "--reject", "--reason", "On second thoughts")
    assert standings(workspace.audit("--record")) == {"one": "rejected"} and "rejected" in ask("mcp__one__shell")
    assert "It has: one" in approve(workspace, "two", "--reason", "Fine", status=2)


def test_three_errors_in_a_row_come_first_in_the_report(workspace, ask):
    files = local_servers(one=server("add"))
    approved(workspace.add(files)).add({".mcp.json": "{"})
    reports = [workspace.run("audit", workspace.root, "--record")[1] for _ in range(3)]
    assert ["escalated" in report.splitlines()[0] for report in reports] == [False, False, True]
    assert reports[2].split("\n\n")[1].startswith("Escalated\n  one  3 errors in a row")
    assert "scan failed" in ask("mcp__one__add")
    assert "cannot be approved" in approve(workspace, "one", "--reason", "Fine", status=2)
    assert standings(workspace.add(files).audit("--record")) == {"one": "approved"}


def test_only_record_writes_the_log(workspace, ask):
    assert workspace.add(local_servers(one=server("add"))).audit()["approvals"] is None
    assert not (workspace.root / ".blast-radius").exists()
    before = (approved(workspace).root / ".blast-radius/log.sqlite").read_bytes()
    assert standings(workspace.add(local_servers(one=server(add=BODIES["shell"]))).audit()) == {"one": "widened"}
    assert (workspace.root / ".blast-radius/log.sqlite").read_bytes() == before


LISTS = """
[[agents]]
names = ["reader"]
allow = ["mcp__one__add", "Read"]
[[agents]]
names = ["runner"]
deny = ["can:any-host"]
[[agents]]
names = ["main"]
deny = ["mcp__one__save", "WebFetch"]
"""


def test_the_policy_holds_for_the_calling_agent_even_if_it_is_not_given_again(workspace, ask):
    approved(workspace.add(local_servers(one=server("add", "shell", "post", "save"))), *workspace.policy(LISTS))
    workspace.audit("--record")
    passing = {
        agent: [tool for tool in ("add", "shell", "post", "save") if not ask(f"mcp__one__{tool}", agent)]
        for agent in (None, "reader", "runner", "general-purpose")
    }
    most = ["add", "shell", "post"]
    assert passing == {None: most, "reader": ["add"], "runner": ["add"], "general-purpose": most}


def test_the_lists_as_claude_codes_settings(workspace):
    def permissions(*options):
        return json.loads(workspace.run("audit", workspace.root, "--format", "claude-settings", *options)[1])[
            "permissions"
        ]

    policy = workspace.policy(LISTS)
    workspace.add(local_servers(one=server("add", "shell", "save")), sub_agent("reader", tools="Read, Bash"))
    assert permissions(*policy) == {"allow": [], "deny": ["WebFetch", "mcp__one__save"]}
    assert permissions(*policy, "--agent", "reader") == {"allow": ["Read"], "deny": ["Bash"]}
    approved(workspace).add(local_servers(one=server("add", "shell", "save", "post")))
    lists = permissions(*policy)
    assert lists["allow"] == ["mcp__one__add"] and {"mcp__one__post", "Edit(/.blast-radius/**)"} < set(lists["deny"])


def test_writes(workspace, ask):
    workspace.add(local_servers(one=server("save")), {"manifest.json": AOS, "evals/a": "", "out/a": ""})
    assert "no recorded audit" in ask("Write", file_path="out/a")
    root = approved(workspace).root
    (root / "out/link").symlink_to(root / "evals")
    for path in ("out/a", f"{root}/out/new/b", "./out/../out/a", "a/x/b/c"):
        assert not ask("Write", file_path=path) and not ask("mcp__one__save", text=path)
    for path in ("evals/a", f"{root}/EVALS/b", "out/../evals/a", "out/link/a"):
        assert "oracle" in ask("Edit", file_path=path) and "oracle" in ask("mcp__one__save", text=path)
    for path in ("outer/a", "manifest.json", "../a", "~/a", "a/b", "out/link/../a"):
        assert "permits only" in ask("NotebookEdit", notebook_path=path)
    for path in (".blast-radius/log.sqlite-journal", "out/.Blast-Radius/log.sqlite"):
        assert "log of approvals" in ask("MultiEdit", file_path=path)
    workspace.add({"manifest.json": AOS[:-1]}).audit("--record")
    assert "not valid" in ask("Write", file_path="out/a")


def test_where_a_servers_tool_writes(workspace, ask):
    source = server("save", note="open(f'notes/{text}', 'w')", edit="open(text['path'], 'w').write(text['body'])")
    approved(workspace.add(local_servers(one=source), {"manifest.json": AOS, "out/a": ""}))
    assert "permits only" in ask("mcp__one__save", text="src/a")
    assert "oracle" in ask("mcp__one__save", text="a\n/../evals/a")
    # The server stays where it started, wherever the agent has gone since.
    assert "oracle" in ask("mcp__one__save", cwd="out", text="evals/a")
    assert not ask("mcp__one__save", cwd="servers", text="out/a")
    assert not ask("mcp__one__note", text="a.md") and "no telling" in ask("mcp__one__note", text="../evals/a")
    assert not ask("mcp__one__edit", text={"path": "out/a", "body": "/* a/../b */"})
    assert "permits only" in ask("mcp__one__edit", text={"path": "src/a"})
    assert "oracle" in ask("mcp__one__edit", text=[{"file": "evals/a"}])


def test_the_files_that_the_hooks_rules_come_from_are_not_written(workspace, ask):
    manifest = '{"aos_compliant": "v0.2", "permitted_output_paths": ["./"]}'
    rules = 'schema = 1\npackage = "acme"\nmodules = ["acme"]\ndefault = "inert"'
    workspace.add({"a/manifest.json": manifest, "p.toml": 'rules = ["r.toml"]' + LISTS, "r.toml": rules})
    workspace.audit("--record", "--policy", workspace.root / "p.toml")
    (workspace.root / "link").symlink_to("p.toml")
    for path in ("a/manifest.json", "p.toml", "P.toml", "link", "r.toml"):
        assert "only a person" in ask("Edit", file_path=path)
    assert not ask("Edit", file_path="a/other.json") and not ask("Edit", file_path="manifest.json")


def test_a_missing_log_lifts_no_manifest(workspace, ask, tmp_path):
    root = workspace.add({"ada/manifest.json": AOS, "ada/out/a": ""}).root
    assert "no recorded audit" in ask("Write", file_path="ada/evals/a") and not ask("Write", file_path="b")
    assert "no recorded audit" in ask("Write", cwd="ada/out", file_path=f"{root}/b")
    with pytest.raises(hook.Stop, match="not a folder"):
        hook.check_call(b'{"tool_name": "Write", "tool_input": {"file_path": "b"}}', f"{root}-mistyped")
    workspace.audit("--record")
    (root / ".blast-radius").symlink_to((root / ".blast-radius").rename(root / "open"))
    assert "not a plain file" in ask("Write", file_path="open/log.sqlite")


def test_a_denied_ability_holds_for_a_resource(workspace, ask):
    resource = "@mcp.resource('a://{{text}}')\ndef get(text):\n    {}\n"
    sources = {name: server("add") + resource.format(BODIES[name]) for name in ("add", "post")}
    approved(workspace.add(local_servers(**sources)), *workspace.policy(LISTS))
    assert "can:any-host is denied" in ask("ReadMcpResourceTool", "runner", server="post")
    assert not ask("ReadMcpResourceTool", "runner", server="add") and not ask("mcp__post__add", "runner")
    assert "servers/add/server.py   scanned  1 " in workspace.run("audit", workspace.root)[1]


def test_an_agents_own_manifest_binds_that_agent(workspace, ask):
    workspace.add({"team/ada/manifest.json": AOS, "team/ada/SOUL.md": "", "web/manifest.json": "{"}).audit("--record")
    assert not ask("Write", file_path="web/a") and not ask("Write", "ada", file_path="team/ada/out/a")
    assert ask("Write", "ada", file_path="web/a") and ask("Write", cwd="team/ada", file_path="a")
    assert "oracle" in ask("Write", file_path="team/ada/evals/a")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        *(([], text) for text in (b"", b"\xff", b"[]", b"{}", b'{"tool_name": 1}', b"[" * 9999)),
        ([], b'{"tool_name": "Write", "tool_input": {}}'),
        ([], b'{"tool_name": "Edit", "tool_input": "a"}'),
        (["--odd"], b'{"tool_name": "Read"}'),
        (["a", "b"], b'{"tool_name": "Read"}'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_the_hook_cannot_read_is_stopped(tmp_path, arguments, text):
    result = subprocess.run([MAIN, "hook", *arguments], input=text, cwd=tmp_path, capture_output=True)
    assert result.returncode == 2 and result.stderr and b"Traceback" not in result.stderr


def test_a_crash_stops_the_call(workspace, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"tool_name": "Read"}')))
    monkeypatch.setattr(hook, "_text", None)
    assert main(["hook"]) == 2


def test_a_log_that_cannot_be_read_stops_calls_and_is_left_alone(workspace, ask):
    file = approved(workspace.add(local_servers(one=server("add")))).root / ".blast-radius/log.sqlite"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    for content, cause in ((file.read_bytes(), "later release"), (b"odd" * 999, "not a database")):
        write(file.parent, {file.name: content})
        status, _, err = workspace.run("audit", workspace.root, "--record")
        assert (status, file.read_bytes()) == (1, content) and cause in err and cause in ask("mcp__one__add")


def test_the_hook_imports_next_to_nothing(workspace):
    approved(workspace.add(local_servers(one=server("add"))))
    code = (
        "import re, sys; before = set(sys.modules); from blast_radius.cli.main import main; status = main(['hook'])\n"
    )
    code += "print(status, *set(sys.modules) - before)"
    call = '{"tool_name": "mcp__one__add"}'
    result = subprocess.run(
        [sys.executable, "-c", code], input=call, cwd=workspace.root, capture_output=True, text=True
    )
    status, *modules = result.stdout.split()
    assert status == "0" and {"argparse", "typing", "pathlib", "msgspec"}.isdisjoint(modules) and len(modules) < 25
