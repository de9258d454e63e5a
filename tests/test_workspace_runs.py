"""Probes, and audits under a scheduler. The only scripts that run are those written here."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import MAIN, write
from workspaces import found, local_servers, skill

from blast_radius.workspace.survey import Survey

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="looks processes up in /proc")

FIELDS = {
    "status",
    "exit_code",
    "findings",
    "report",
    "partial_reason",
    "unprobed",
    "unprobeable_ext",
    "error",
    "ran_at",
}


def hanging(log):
    """It notes the id of a child, which ignores polite signals."""
    return f"trap '' TERM INT\nsleep 60 &\necho $! >> {log}\nwait\n"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(log):
    def is_running(process):
        try:
            return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    return not any(map(is_running, log.read_text().split()))


def test_scripts_run_only_when_asked_and_with_a_clean_environment(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hunter2")
    seen = tmp_path / "seen"
    scripts = {
        "ok.sh": f'echo "$* $HOME" > {seen}; env >> {seen}; echo LOUD; echo LOUD >&2; touch litter',
        "usage.py": "raise SystemExit(1)",
        "bad.sh": f"echo >> {tmp_path}/tries; exit 2",
        "data.json": "{}",
    }
    workspace.add(skill("mine", scripts)).audit()
    assert not seen.exists()
    before = sorted(workspace.root.rglob("*"))
    status, out, err = workspace.run("audit", workspace.root, "--probe")
    assert (status, out.count("probe-failed"), (tmp_path / "tries").read_text()) == (0, 1, "\n")
    assert "bad.sh --help ends with status 2" in out and "LOUD" not in out + err
    assert seen.read_text().startswith("--help /") and "hunter2" not in seen.read_text()
    assert str(workspace.home) not in seen.read_text() and sorted(workspace.root.rglob("*")) == before


def test_others_skills_are_not_probed(workspace, tmp_path):
    files = {"SKILL.md": "", "scripts/run.sh": f"touch {tmp_path}/ran"}
    for folder in ("vendor/a", "cloned/skills/b", "skills/c"):
        write(workspace.root / folder, files)
    workspace.add({"cloned/.git/HEAD": "", "skills-lock.json": '{"skills": {"c": {}}}'})
    (workspace.root / "skills/d").symlink_to(write(tmp_path / "d", files))
    report = workspace.audit("--probe")
    assert (len(report["probes"]["unprobed"]), (tmp_path / "ran").exists()) == (4, False)


def test_a_hanging_probe_is_killed_whole_and_retried_up_to_the_limit(workspace, tmp_path):
    logs = tmp_path / "a", tmp_path / "b"
    workspace.add(skill("slow", {f"{log.name}.sh": hanging(log) for log in logs}))
    report = workspace.audit(
        "--probe", *workspace.policy("[audit]\nprobe_timeout_s = 1\nretries = 1\nmax_timeouts = 2")
    )
    assert [each["check"] for each in report["findings"]] == ["probe-timeout"] * 2
    assert [len(log.read_text().split()) for log in logs] == [2, 1]
    wait_until(lambda: all(map(have_ended, logs)))


def test_what_cannot_be_probed_is_listed(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    workspace.add(skill("a", {"run.ts": "", "other.rb": "puts 1"}))
    report = workspace.audit("--probe", "--status-file", tmp_path / "status.json")
    status = json.loads((tmp_path / "status.json").read_text())
    assert found(report) == {("probe-no-interpreter", "a")}
    assert (set(status), status["status"], status["exit_code"], status["findings"]) == (FIELDS, "PARTIAL", 3, 1)
    assert status["unprobed"] == [".claude/skills/a/scripts/run.ts"] and "bun" in status["partial_reason"]
    assert status["unprobeable_ext"] == [".claude/skills/a/scripts/other.rb"]


def test_a_spent_budget_is_partial(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(Survey, "seconds_left", 0)
    report = workspace.add(skill("a", {"run.sh": f"touch {tmp_path}/ran"})).audit("--probe")
    assert (report["exit_code"], len(report["probes"]["unprobed"]), (tmp_path / "ran").exists()) == (3, 1, False)


def test_a_scan_that_outlasts_the_budget_is_cut_short(workspace, monkeypatch):
    monkeypatch.setattr(Survey, "seconds_left", 0.05)
    monkeypatch.setattr("blast_radius.workspace.servers.judge", lambda _: time.sleep(60))
    report = workspace.add(local_servers(slow="")).audit()
    assert report["not_checked"] == [{"subject": "server slow", "reason": "audit_budget_s ran out"}]


@pytest.mark.parametrize(
    "policy",
    [
        *(f"[audit]\nprobe_timeout_s = {value}" for value in (0, 121, 1.5, '"5"', "true")),
        *(
            f"[audit]\n{line}"
            for line in ("retries = -1", "retries = 4", "audit_budget_s = 59", "audit_budget_s = 3601")
        ),
        *(f"[audit]\n{line}" for line in ("max_timeouts = 0", "max_timeouts = 101", "retry = 1")),
        *(f"[audit]\nskip_health = {value}" for value in ('["a", "a"]', '"a"', "[1]", '[""]')),
        *(
            f'[[agents]]\nnames = ["a"]\n{line}'
            for line in ("deny = []", 'deny = ["can:shel"]', 'deny = ["Bash(rm *)"]')
        ),
        '[cost-tiers]\ncheap = ["a"]',
    ],
)
def test_a_bad_setting_is_an_error_that_reaches_the_status_file(workspace, tmp_path, policy):
    file = tmp_path / "status.json"
    code, out, err = workspace.run("audit", workspace.root, "--status-file", file, *workspace.policy(policy))
    status = json.loads(file.read_text())
    assert (code, out, set(status), status["status"]) == (1, "", FIELDS, "ERROR")
    assert "policy.toml:" in status["error"] and status["error"] in err


@pytest.mark.parametrize("arguments", [["missing"], ["--format", "odd"], ["--output", "."]])
def test_other_errors_reach_it_too(workspace, monkeypatch, arguments):
    monkeypatch.chdir(workspace.root)
    assert workspace.run("audit", *arguments, "--status-file", "status.json")[0] == 1
    assert json.loads(Path("status.json").read_text())["exit_code"] == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_second_audit_is_turned_away_and_a_killed_one_leaves_nothing_behind(workspace, tmp_path, ending):
    log, file, report = tmp_path / "log", tmp_path / "out/status.json", tmp_path / "out/report.txt"
    outputs = ["--status-file", file, "--output", report]
    workspace.add(skill("slow", {"run.sh": hanging(log)}))
    assert workspace.run("audit", workspace.root, *outputs)[0] == 0
    status_before, report_before = file.read_text(), report.read_text()
    assert json.loads(status_before)["report"] == str(report)
    slow = workspace.policy("[audit]\nprobe_timeout_s = 60")
    with subprocess.Popen([MAIN, "audit", workspace.root, "--probe", *slow, *outputs]) as first:
        try:
            wait_until(lambda: log.exists() and log.read_text())
            assert workspace.run("audit", workspace.root / "../workspace", "--status-file", tmp_path / "second")[0] == 4
            assert json.loads((tmp_path / "second").read_text())["status"] == "LOCKED"
            assert workspace.run("audit", workspace.home)[0] == 0
        finally:
            first.send_signal(ending)
    wait_until(lambda: have_ended(log))
    assert report.read_text() == report_before and sorted(os.listdir(file.parent)) == ["report.txt", "status.json"]
    if ending == signal.SIGKILL:
        assert file.read_text() == status_before
    else:
        assert (first.returncode, json.loads(file.read_text())["error"]) == (1, "the audit was interrupted")
    assert workspace.run("audit", workspace.root)[0] == 0
