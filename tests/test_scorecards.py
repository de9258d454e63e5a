"""Ratings by framework, and the dashboard over the recorded weeks."""

import json

from command import write
from workspaces import config, local_servers, server, sub_agent

from blast_radius.workspace.approvals import recording

HOOK = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "mcp-blast-radius hook"}]}]}}


def ratings(report):
    return {
        (agent["name"], factor["id"]): factor["rating"]
        for card in report["scorecards"]
        for agent in card["agents"]
        for factor in agent["factors"]
    }


def test_each_rating_has_evidence_and_each_weak_one_a_fix_in_the_plan(workspace):
    files = {"s/a.py": server("add", "shell"), ".mcp.json": config(s="python s/a.py", far={"url": "https://a.test"})}
    agents = (
        sub_agent("tight", "Add.", tools="mcp__s__add", maxTurns=5),
        sub_agent("loose"),
        sub_agent("away", tools="mcp__far"),
    )
    report = workspace.add(files, *agents).audit("--framework")
    rated = ratings(report)
    assert [len(card["agents"][0]["factors"]) for card in report["scorecards"]] == [12, 10]
    assert [rated["tight", factor] for factor in ("F2", "F8", "F10", "F12", "MCP05")] == [
        "Strong",
        "Moderate",
        "Strong",
        "N/A",
        "Strong",
    ]
    assert {rated["loose", factor] for factor in ("F2", "F8", "MCP05")} == {"Weak"}
    assert {rated["away", factor] for factor in ("F10", "MCP01", "MCP05", "MCP06")} == {"N/A"}
    for card in report["scorecards"]:
        assert {step["gap"] for step in card["plan"]} == {"capability", "governance"}
        planned = {(agent, step["fix"]) for step in card["plan"] for agent in step["agents"]}
        for agent in card["agents"]:
            for factor in agent["factors"]:
                assert all(factor["evidence"]) and bool(factor["fixes"]) == (factor["rating"] in ("Weak", "Moderate"))
                assert {(agent["name"], fix["fix"]) for fix in factor["fixes"]} <= planned


def test_following_the_plan_mends_the_rating(workspace):
    before = ratings(workspace.add(local_servers(one=server("add"))).audit("--framework", "owasp"))
    workspace.add({".claude/settings.json": json.dumps(HOOK)}).audit("--record")
    workspace.run("approve", "one", "--reason", "Fine", "--workspace", workspace.root)
    after = ratings(workspace.audit("--framework", "owasp"))
    assert [(each["main", "MCP08"], each["main", "MCP09"]) for each in (before, after)] == [
        ("Weak",) * 2,
        ("Strong",) * 2,
    ]


def test_a_framework_of_ones_own(workspace):
    text = 'title = "Ours"\ncaveat = ""\n[[sections]]\nid = "A"\ntitle = "A"\nchecks = [{signal = "%s", fix = "Pin"}]'
    folder = write(workspace.add(sub_agent("a")).home, {"good.toml": text % "tools-listed", "bad.toml": text % "odd"})
    assert ratings(workspace.audit("--framework", folder / "good.toml")) == {("main", "A"): "N/A", ("a", "A"): "Weak"}
    for name, cause in ((folder / "bad.toml", "no signal 'odd'"), ("odd", "no framework 'odd'")):
        status, _, err = workspace.run("audit", workspace.root, "--framework", name)
        assert status == 1 and cause in err


def test_weeks_and_cost_tiers(workspace, monkeypatch):
    workspace.add(
        sub_agent("a", model="claude-haiku-4"), sub_agent("b"), {".claude/settings.json": '{"model": "opus"}'}
    )
    policy = workspace.policy('[cost-tiers]\nlightweight = ["*haiku*"]\ndeep-reasoning = ["opus"]')
    for day, tools in (("01", ["add"]), ("08", ["add"]), ("09", ["add", "post"])):
        monkeypatch.setattr(recording, "now", lambda day=day: f"2030-01-{day}T00:00:00+00:00")
        report = workspace.add(local_servers(one=server(*tools))).audit("--record", *policy)
    weeks = [(week["week"], week["targets"], week["pending"]) for week in report["approvals"]["weeks"]]
    assert weeks == [("2030-W01", 0, 1), ("2030-W02", 1, 1)]
    assert [agent["cost_tier"] for agent in report["agents"].values()] == [
        "deep-reasoning",
        "lightweight",
        "deep-reasoning",
    ]
    page = workspace.run("audit", workspace.root, "--format", "html", "--framework", *policy)[1]
    assert page.count("<rect") == 6 and "2030-W02: 1" in page and "lightweight" in page and "OWASP" in page
