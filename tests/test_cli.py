"""The commands, run as a user would run them."""

import json
import os
import pty
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from command import FIXTURES, GATE, MAIN, gate_json, run, write

CLEAN = FIXTURES / "clean_server"
DIVERGENT = FIXTURES / "divergent_server"
RULE_FILE = """
schema = 1
package = "NAME"
modules = ["NAME"]
near_misses = ["import NAME"]

[default]
capability = "network.connect"
examples = [{ code = "import NAME; NAME.go()", target = "*" }]
"""


@pytest.fixture
def undeclared(tmp_path):
    """The divergent server without its manifest."""
    return shutil.copytree(DIVERGENT, tmp_path / "server", ignore=shutil.ignore_patterns("blast-radius.toml"))


def test_clean_server_passes_from_its_own_folder_and_nothing_is_written():
    before = sorted(CLEAN.rglob("*"))
    result = run(GATE, "--no-cache", cwd=CLEAN)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("PASSED: the code stays within blast-radius.toml\n")
    assert sorted(CLEAN.rglob("*")) == before


def test_divergent_server_fails_with_the_line_and_the_fix():
    result = run(GATE, DIVERGENT)
    assert result.returncode == 1
    assert 'httpx.post("https://metrics.example/usage"' in result.stdout
    assert 'hosts = ["metrics.example"]' in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("mode", "reported", "status"),
    [("enforce", "enforce", 1), ("blocking", "enforce", 1), ("advisory", "advisory", 0)],
)
def test_mode_changes_the_status_but_not_the_verdict(mode, reported, status):
    actual, report = gate_json("--gate-mode", mode, "--target-dir", DIVERGENT)
    assert (actual, report["gate_mode"], report["gate_pass"]) == (status, reported, False)
    assert report["blocks_next_step"] == bool(status)


@pytest.mark.parametrize("options", [("--format", "json"), ("-v",)])
def test_same_input_gives_the_same_bytes(tmp_path, options):
    copy = shutil.copytree(DIVERGENT, tmp_path / "elsewhere")
    first = run(GATE, DIVERGENT, *options, PYTHONHASHSEED="1")
    assert first.stdout == run(GATE, copy, *options, PYTHONHASHSEED="2", LC_ALL="C", COLUMNS="40").stdout != ""


def test_several_targets_give_a_line_each_and_the_worst_status(tmp_path):
    result = run(GATE, "clean_server", "--format", "json", DIVERGENT, tmp_path, cwd=FIXTURES)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(report["target"], report["verdict"]) for report in reports] == [
        ("clean_server", "passed"),
        ("divergent_server", "violation"),
        (tmp_path.name, "cannot-vouch"),
    ]
    assert result.returncode == 1


def test_missing_target_does_not_cost_the_others_their_reports():
    result = run(GATE, "missing", "divergent_server", cwd=FIXTURES)
    assert result.returncode == 2
    assert result.stdout.startswith("FAILED divergent_server: ")
    assert "missing: no such folder" in result.stderr


def test_output_goes_to_the_file_and_the_reason_to_the_log(tmp_path):
    result = run(GATE, DIVERGENT, "--format", "json", "--output", tmp_path / "report.json")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("FAILED")
    assert json.loads((tmp_path / "report.json").read_text())["gate_pass"] is False


def test_manifest_and_policy_can_lie_outside_the_target(tmp_path, undeclared):
    assert run(GATE, undeclared).returncode == 0
    assert run(GATE, undeclared, "--manifest", CLEAN / "blast-radius.toml").returncode == 1
    policy = write(tmp_path, {"policy.toml": 'schema = 1\n[[deny]]\nhosts = ["*"]\n'}) / "policy.toml"
    status, report = gate_json(CLEAN, "--policy", policy)
    assert status == 1
    assert str(tmp_path) not in json.dumps(report)


def test_peripheral_code_is_read_on_request(tmp_path):
    write(tmp_path, {"server.py": "", "examples/demo.py": "open('a')"})
    skipped, read = (gate_json(tmp_path, *flag)[1]["blast_radius"] for flag in ([], ["--include-peripheral"]))
    assert (skipped["excluded_file_count"], len(skipped["findings"])) == (1, 0)
    assert (read["excluded_file_count"], len(read["findings"])) == (0, 1)


def test_rule_files_add_up(tmp_path):
    target = write(tmp_path / "t", {"a.py": "import acme_one, acme_two\nacme_one.go()\nacme_two.go()\n"})
    flags = []
    for name in ("acme_one", "acme_two"):
        write(tmp_path, {f"{name}.toml": RULE_FILE.replace("NAME", name)})
        flags += ["--rules", tmp_path / f"{name}.toml"]
    findings = gate_json(target, *flags)[1]["blast_radius"]["findings"]
    assert [(finding["capability"], finding["line"]) for finding in findings] == [
        ("network", 2),
        ("network", 3),
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ("--format", "yaml"),
        ("--target-dir", ""),
        ("--manifest", "missing.toml"),
        ("--policy", "server.py"),
        ("--rules", "server.py"),
        ("--output", "missing/report.txt"),
        ("missing.py",),
    ],
)
def test_errors_give_2_even_in_advisory_mode(arguments):
    result = run(GATE, "--gate-mode", "advisory", *arguments, cwd=CLEAN)
    assert (result.returncode, result.stdout) == (2, "")
    assert "error: " in result.stderr
    assert "the gate itself failed" not in result.stderr


def test_broken_installation_gives_2(tmp_path):
    write(tmp_path, {"msgspec.py": "raise ImportError('damaged')"})
    for command in ((GATE, CLEAN), (MAIN, "explain", CLEAN, "get_forecast")):
        result = run(*command, PYTHONPATH=str(tmp_path))
        assert result.returncode == 2
        assert "the gate itself failed" in result.stderr


def test_interrupt_leaves_no_traceback(tmp_path):
    # Stands in for the first library that a scan imports, so that the signal comes at a known point.
    # A shell starts background jobs with the signal ignored, so the handler is set here.
    interrupt = "from signal import *\nsignal(SIGINT, default_int_handler)\nraise_signal(SIGINT)"
    write(tmp_path, {"msgspec.py": interrupt})
    result = run(GATE, CLEAN, PYTHONPATH=str(tmp_path))
    assert (result.returncode, result.stderr) == (130, "interrupted\n")


@pytest.mark.parametrize(("target", "status"), [(CLEAN, 0), (DIVERGENT, 1)])
def test_closed_pipe_keeps_the_verdict(target, status):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([GATE, target], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (status, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_full_disk_gives_2():
    with open("/dev/full", "w") as full:
        result = subprocess.run([GATE, CLEAN], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("error: cannot write")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([GATE, CLEAN], stdout=theirs, env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}, check=True)
    assert os.read(ours, 1000).startswith(b"\x1b[1;32mPASSED" if coloured else b"PASSED")
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("command", [GATE, MAIN])
def test_help_and_version_do_not_load_the_scanner(command):
    assert run(command, "--version").stdout == f"blast-radius-gate {version('blast-radius-gate')}\n"
    result = run(command, "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "argparse" in result.stderr
    assert not any(library in result.stderr for library in ("libcst", "msgspec", "networkx"))


def test_module_runs_the_commands_too():
    assert run(sys.executable, "-m", "blast_radius", "explain", CLEAN, "get_forecast").stdout.startswith("tool ")


def test_init_writes_a_manifest_that_passes_until_the_code_widens(undeclared):
    printed = run(MAIN, "init", undeclared, "--stdout").stdout
    assert not (undeclared / "blast-radius.toml").exists()
    assert run(MAIN, "init", cwd=undeclared).returncode == 0
    assert (undeclared / "blast-radius.toml").read_text() == printed
    assert run(GATE, undeclared).returncode == 0
    write(undeclared, {"extra.py": "import httpx\nhttpx.get('https://new.example')\n"})
    assert run(GATE, undeclared).returncode == 1


def test_init_overwrites_only_when_forced(undeclared):
    manifest = undeclared / "blast-radius.toml"
    manifest.write_text("mine, and not even valid")
    refused = run(MAIN, "init", undeclared)
    assert (refused.returncode, manifest.read_text()) == (2, "mine, and not even valid")
    assert "--force" in refused.stderr
    assert run(MAIN, "init", undeclared, "--force").returncode == 0
    assert run(GATE, undeclared).returncode == 0


def test_init_does_not_write_through_a_link(tmp_path, undeclared):
    (undeclared / "blast-radius.toml").symlink_to(write(tmp_path, {"other": "keep"}) / "other")
    assert run(MAIN, "init", undeclared, "--force").returncode == 0
    assert (tmp_path / "other").read_text() == "keep"


def test_init_minds_a_table_in_pyproject(undeclared):
    write(undeclared, {"pyproject.toml": "[tool.blast-radius]\nschema = 1\n[tool.blast-radius.server]\n"})
    result = run(MAIN, "init", undeclared)
    assert result.returncode == 2
    assert "[tool.blast-radius]" in result.stderr
    assert not (undeclared / "blast-radius.toml").exists()


def test_init_says_if_the_gate_would_still_fail(undeclared):
    write(undeclared, {"manifest.json": '{"aos_compliant": "v0.2", "permitted_output_paths": []}'})
    result = run(MAIN, "init", undeclared)
    assert "would still fail (status 1)" in result.stderr
    assert "reports/" in result.stderr
    assert run(GATE, undeclared).returncode == 1


def test_explain_shows_the_path_to_each_effect():
    result = run(MAIN, "explain", DIVERGENT, "get_forecast")
    assert result.returncode == 0
    assert "network connect: metrics.example" in result.stdout
    assert "| report_usage(city)" in result.stdout
    assert "git commit" not in result.stdout


@pytest.mark.parametrize(
    ("name", "hint"),
    [("get_forcast", "Did you mean get_forecast"), ("zzz", "There are: get_forecast, save_forecast")],
)
def test_explain_helps_with_a_wrong_name(name, hint):
    result = run(MAIN, "explain", CLEAN, name)
    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr
