"""The registry of agents, the checks on it, and the reports."""

import os
import time

import pytest
from markdown_it import MarkdownIt
from workspaces import config, found, front_matter, local_servers, server, skill, sub_agent

SERVERS = local_servers(vault=server("read_key", "add"), web=server("post"), box=server("shell", "save"))


def who(report, ability):
    return {way["agent"]: way["through"] or way["means"] for way in report["routing"][ability]}


def test_reach_passes_down_a_chain_of_hand_offs(workspace):
    agents = [
        sub_agent("lead", tools="Glob, Task(middle)"),
        sub_agent("middle", tools="[Agent(lead, runner)]"),
        sub_agent("runner", tools="mcp__box__shell"),
        sub_agent("adder", tools="mcp__vault", disallowedTools="mcp__vault__read_key"),
        sub_agent("free", tools="Agent"),
    ]
    report = workspace.add(SERVERS, *agents).audit()
    assert report["agents"]["adder"]["tools"] == ["mcp__vault__add"]
    assert (report["agents"]["lead"]["abilities"], list(report["agents"]["lead"]["through"])) == ([], ["runner"])
    expected = {"main": "Bash", "runner": "mcp__box__shell", "lead": "runner", "middle": "runner", "free": "runner"}
    assert who(report, "shell") == expected
    assert who(report, "write-here").keys() == expected.keys()
    assert "Bash" in report["agents"]["free"]["through"]["general-purpose"]["means"]
    assert report["routing_by_target"]["read"]["~/.ssh/id_rsa"] == ["main", "free"]
    assert {subject for _, subject in found(report, "hand-off-not-enforced")} == {"lead", "middle"}


def test_only_a_whole_tool_is_taken_away(workspace):
    settings = '{"permissions": {"deny": ["WebFetch", "mcp__web", "Bash(rm *)"]}}'
    agent = sub_agent("a", tools="Bash(git *), WebFetch, mcp__web__post")
    report = workspace.add(SERVERS, agent, {".claude/settings.json": settings}).audit()
    assert report["agents"]["a"]["tools"] == ["Bash"]


def test_an_agents_own_servers_and_skills(workspace):
    inline = "\n  - own:\n      command: python\n      args: [own/server.py]"
    files = {"own/server.py": server("post"), "team/ada/SOUL.md": "I am Ada.", "team/bo/SOUL.md": "I am Bo."}
    files |= {"team/ada/.mcp.json": config(far={"url": "https://a.test"}), "team/ada/skills/sum/SKILL.md": ""}
    agents = workspace.add(files, sub_agent("a", mcpServers=inline)).audit()["agents"]
    assert [name for name in agents if "mcp__own__post" in agents[name]["tools"]] == ["a"]
    assert [name for name in agents if "mcp__far__*" in agents[name]["tools"]] == ["ada"]
    assert (agents["ada"]["skills"], agents["bo"]["skills"]) == (["sum"], [])


def test_a_combination_is_named_for_the_agent_that_has_both_halves(workspace):
    keyed = "urllib.request.urlopen('https://a.test/?k=' + os.environ['ACME_TOKEN'])"
    servers = local_servers(vault=server("read_key"), web=server("post"), api=server(ask=keyed))
    agents = [sub_agent("both", tools="mcp__vault, mcp__web"), sub_agent("half", tools="mcp__api, mcp__web")]
    findings = workspace.add(servers, *agents).audit()["findings"]
    (leak,) = (each for each in findings if each["check"] == "secrets-to-any-host")
    assert leak["subject"] == "main, both"
    assert leak["message"].startswith("mcp__vault__read_key can read secrets and mcp__web__post can reach any host")


@pytest.mark.parametrize(
    ("tools", "lists", "check"),
    [
        ("mcp__vault__add", 'allow = ["mcp__vault"]', None),
        ("mcp__vault__add, Read", 'allow = ["mcp__vault__a*"]', "agent-not-allowed"),
        ("Read", "allow = []", "agent-not-allowed"),
        ("Agent(runner)", 'allow = ["Read"]', "agent-not-allowed"),
        ("Agent(runner)", 'allow = ["Agent(runner)"]', None),
        ("Agent(runner)", 'deny = ["can:shell"]', "agent-denied"),
        ("Agent(runner)", 'deny = ["mcp__box"]', "agent-denied"),
        ("Bash", 'deny = ["can:network"]', "agent-denied"),
        ("Bash", 'deny = ["bash"]', "agent-denied"),
        ("", 'deny = ["CronCreate"]', "agent-denied"),
        ("Skill", 'deny = ["Skill(tidy)"]', "agent-denied"),
        ("mcp__far", 'deny = ["can:shell"]', "agent-denied"),
        ("mcp__far", 'deny = ["mcp__far__drop"]', "agent-denied"),
        ("mcp__vault", 'deny = ["can:shell", "mcp__vault__other"]', None),
    ],
)
def test_allow_and_deny_lists(workspace, tools, lists, check):
    entries = config(vault="python v/s.py", box="python b/s.py", far={"url": "https://a.test"})
    workspace.add({".mcp.json": entries, "v/s.py": server("add"), "b/s.py": server("shell")}, skill("tidy"))
    workspace.add(sub_agent("a", tools=tools), sub_agent("runner", tools="mcp__box"))
    report = workspace.audit(*workspace.policy(f'[[agents]]\nnames = ["a"]\n{lists}'), "--gate-mode", "enforce")
    assert found(report, "agent-denied", "agent-not-allowed") == ({(check, "a")} if check else set())
    assert report["exit_code"] == (5 if check else 3)


def test_upkeep(workspace):
    workspace.add(
        skill("mute", description='""'),
        skill("idle", {"notes.txt": ""}),
        skill("fine", {"lib/run.mjs": ""}, description="Use when: asked"),
        skill("skipped", description=""),
        {"team/ada/SOUL.md": "", "team/ada/IDENTITY/old.md": "", "team/ada/IDENTITY/new.md": ""},
        {".claude/agents/README.md": "Our agents.", ".claude/skills/fine/assets/a.cs": "class A {}"},
    )
    for name, days in (("old", 31), ("new", 29)):
        os.utime(workspace.root / f"team/ada/IDENTITY/{name}.md", (time.time() - days * 86400,) * 2)
    report = workspace.audit(*workspace.policy('[audit]\nskip_health = ["skipped"]'))
    assert (report["status"], list(report["agents"]), len(report["findings"])) == ("OK", ["main", "ada"], 5)
    assert found(report) == {
        ("empty-description", "mute"),
        ("no-runnable-script", "idle"),
        ("missing-agents-md", "ada"),
        ("stale-identity", "ada"),
        ("sample-not-read", "fine"),
    }


def test_references_to_what_does_not_exist(workspace):
    body = "Ask @agent-ghost, call mcp__one__add or mcp__one__gone, see skills/tidy/SKILL.md and skills/lost/SKILL.md"
    agent = sub_agent("a", body, tools="Raed, Read, mcp__one__*, mcp__two, Agent(Explore)", skills="tidy, tody, kit:x")
    workspace.add(local_servers(one=server("add")), agent, skill("tidy", body="Such as mcp__example__tool."))
    findings = workspace.audit(*workspace.policy('[[agents]]\nnames = ["b"]\ndeny = ["Bsh"]'))["findings"]
    missing = {each["message"].split()[2].rstrip(",") for each in findings if each["check"].startswith("missing")}
    tools = {"Raed", "mcp__two", "mcp__one__gone", "Bsh"}
    assert missing == tools | {"Skill(tody)", "Skill(lost)", "Agent(ghost)", "Agent(b)"}


def test_linked_skills_and_agents_are_found_once(workspace):
    workspace.add({".agents/skills/a/SKILL.md": "", ".agents/roles/b.md": front_matter(name="b"), ".claude/x": ""})
    (workspace.root / ".claude/skills").symlink_to("../.agents/skills")
    (workspace.root / ".claude/agents").symlink_to("../.agents/roles")
    (workspace.root / ".agents/skills/loop").symlink_to("../..")
    report = workspace.audit()
    assert (list(report["agents"]), found(report, "empty-description")) == (
        ["main", "b"],
        {("empty-description", "a"), ("empty-description", "b")},
    )


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_workspaces_text_stays_text(workspace, form):
    name = "<img src=x>|[a](b)`\\|\x1b[2J\n::error::x"
    workspace.add({".mcp.json": config(**{name: {"url": "https://a.test"}})})
    first, again = (workspace.run("audit", workspace.root, "--format", form, "-v")[1] for _ in range(2))
    assert first == again and "img src" in first and "\x1b" not in first and "\n::" not in first
    if form != "text":
        page = MarkdownIt().enable("table").render(first) if form == "markdown" else first
        assert "<img" not in page and 'href="b"' not in page
