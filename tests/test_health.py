"""The AOS health score."""

import json
import uuid

import pytest

WHOLE = {
    "manifest.json": '\ufeff{"aos_compliance": "v0.1"}',
    "playwright/nightly/run.timer": "",
    "tools/rebirth_ritual_v2.sh": "",
    "docs/reports/week.md": "",
}


def health(workspace, *options):
    status, out, _ = workspace.run("health", workspace.root, "--format", "json", *options)
    assert status == 0
    return json.loads(out)


@pytest.mark.parametrize(
    ("files", "points"),
    [
        (WHOLE, [25, 25, 25, 25]),
        (WHOLE | {"manifest.json": "{"}, [12.5, 25, 25, 25]),
        (
            {"manifest.json": '{"aos_compliant": "v0.2"}', "services/a.service": "", "death_detector.py": ""},
            [25, 25, 25, 0],
        ),
        ({"a/manifest.json": "{}", "a.service": "", "docs/a.md": "", "docs/reports/a.md/b": ""}, [0, 0, 0, 0]),
        ({"node_modules/a/death_detector.py": ""}, [0, 0, 0, 0]),
    ],
)
def test_points(workspace, files, points):
    report = health(workspace.add(files))
    names = ["manifest_declared", "systemd_runtime", "immune_loop", "physical_evidence"]
    assert report["sections"] == dict(zip(names, points, strict=True))
    assert (report["aos_score"], report["certified"]) == (sum(points), sum(points) >= 80)


def test_the_hash_follows_the_evidence(workspace):
    empty, one, two = (health(workspace.add(files))["precedent_meta"] for files in ({}, WHOLE, {}))
    assert empty["source_signal_hash"] != one["source_signal_hash"] == two["source_signal_hash"]
    assert uuid.UUID(one["precedent_id"]) != uuid.UUID(two["precedent_id"]) and one["tool_id"] == "workspace"


def test_markdown_shows_the_evidence_and_its_limit(workspace):
    out = workspace.add(WHOLE).run("health", workspace.root)[1]
    assert "100 of 100, certified" in out and "docs/reports/week.md" in out and "only that files exist" in out


def test_self_audit(workspace):
    assert workspace.run("health", workspace.root, "--self-audit")[0] == 2
    workspace.add({f"team/a/{name}": text for name, text in WHOLE.items()}, {"b/manifest.json": "{}", "c/x": ""})
    report = health(workspace, "--self-audit")
    assert (report["total_tools"], report["avg_score"]) == (2, 56.25)
    assert "2 agents, 56.25 on average, 1 certified" in workspace.run("health", workspace.root, "--self-audit")[1]
