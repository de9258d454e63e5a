"""`mcp-blast-radius batch`, on this machine and on a loopback Dask cluster."""

import json
import subprocess
import sys
import threading
import time

import pytest
from command import MAIN, write

from blast_radius.batch import running
from blast_radius.cli.main import main

SHELL = "import os, acme\nos.system('id')\nacme.go()\n"


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def held(registry):
    """The index does not answer for the package `slow` until this is set."""
    registry.add_wheel("slow", "1.0")
    registry.holds["/simple/slow/"] = release = threading.Event()
    yield release
    release.set()


def asked_for(registry, name):
    return sum(path == f"/simple/{name}/" for path, _ in registry.requests)


def test_each_target_gets_a_line_whatever_becomes_of_the_others(registry, tmp_path, monkeypatch, capfd):
    registry.add_wheel("demo", "1.0", {"server.py": SHELL})
    listed = "\ufeff# Ours\r\nclean\r\n\r\n  uvx demo --key s3cret\r\npypi:missing\r\nbroken\r\nclean\r\nboth"
    manifest = "schema = 1\n[server]\n"
    both = {"both/a/a.py": SHELL, "both/a/blast-radius.toml": manifest, "both/b/b.py": ""}
    files = {"list": listed, "clean/a.py": "", "broken/a.py": "def", "json.py": "raise SystemExit", **both}
    monkeypatch.chdir(write(tmp_path, files))

    assert main(["batch", "list", "--policy", "no-shell", "--jobs", "2"]) == 2
    out, err = capfd.readouterr()
    lines = lines_of(out)
    assert [(line["target"], line["status"]) for line in lines] == [
        ("clean", 0),
        ("pypi:demo", 1),
        ("pypi:missing", 2),
        ("broken", 3),
        ("both", 1),
    ]
    assert lines[1]["origin"]["pin"] == "pypi:demo==1.0"
    assert "no such package" in lines[2]["error"]
    assert [server["gate_pass"] for server in lines[4]["servers"]] == [False, True]
    assert "5 targets: 1 passed, 2 failed, 1 not vouched for, 1 not scanned." in err
    assert "Fully read: 3 of 4 (75%). With no unknown package: 2 of 4 (50%)." in err
    assert "acme (2)" in err
    assert "s3cret" not in out + err


def test_a_killed_batch_resumes(registry, held, tmp_path, monkeypatch):
    registry.add_wheel("first", "1.0")
    monkeypatch.chdir(write(tmp_path, {"list": "pypi:first\nlocal\npypi:slow\n", "local/a.py": ""}))
    arguments, output = ["batch", "list", "--output", "out.jsonl", "--jobs", "1"], tmp_path / "out.jsonl"
    with subprocess.Popen([MAIN, *arguments]) as batch:
        until(lambda: asked_for(registry, "slow"))
        assert main(arguments) == 2  # The file is in use.
        batch.kill()
    held.set()
    assert [line["target"] for line in lines_of(output.read_text())] == ["pypi:first", "local"]
    write(tmp_path, {"out.jsonl": output.read_text() + '{"target": "pypi:sl', "local/a.py": "def"})

    assert main(arguments) == 3
    assert [(line["target"], line["status"]) for line in lines_of(output.read_text())] == [
        ("pypi:first", 0),
        ("local", 3),
        ("pypi:slow", 0),
    ]
    assert asked_for(registry, "first") == 1


def test_a_scan_that_dies_or_hangs_costs_only_its_own_target(registry, held, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(write(tmp_path, {"list": "pypi:slow\nlocal\n", "one": "pypi:slow", "local/a.py": ""}))
    with subprocess.Popen([MAIN, "batch", "list", "--jobs", "1"], stdout=subprocess.PIPE) as batch:
        until(lambda: asked_for(registry, "slow"))
        (scanner,) = pytest.importorskip("psutil").Process(batch.pid).children()
        scanner.kill()
        assert [line.get("cause") for line in lines_of(batch.stdout.read())] == ["crash", None]
    assert main(["batch", "one", "--timeout", "0.3"]) == 2
    assert lines_of(capfd.readouterr().out)[0]["cause"] == "timeout"


def test_it_stops_asking_a_registry_that_is_down(registry, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(running, "GIVE_UP_AFTER", 2)
    for name in "abc":
        registry.serve(f"/simple/{name}/", status=429, Retry_After="3600")
    monkeypatch.chdir(write(tmp_path, {"list": "pypi:a\npypi:b\npypi:c"}))
    assert main(["batch", "list", "--jobs", "1"]) == 2
    assert "1 are left" in capfd.readouterr().err
    assert len(registry.requests) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "cannot read"),
        (["empty"], "names no target"),
        (["wide"], "not UTF-8"),
        (["list", "--policy", "missing.toml"], "missing.toml"),
        (["list", "--output", "list"], "not a result of a batch"),
    ],
)
def test_bad_input_is_refused_with_nothing_lost(arguments, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(write(tmp_path, {"list": "a", "empty": "# a\n", "wide": "a".encode("utf-16")}))
    assert main(["batch", *arguments]) == 2
    assert message in capfd.readouterr().err
    assert (tmp_path / "list").read_text() == "a"


def test_a_cluster_finishes_although_a_worker_is_killed(registry, held, tmp_path):
    distributed = pytest.importorskip("distributed")
    registry.add_wheel("demo", "1.0", {"server.py": SHELL})
    write(tmp_path, {"list": "pypi:slow\npypi:demo\n", "policy.toml": "schema = 1\n[server]\n"})
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        options = [
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        command = [MAIN, "batch", "list", "--scheduler", address, "--policy", "policy.toml"]
        started = [first := subprocess.Popen(start)]
        try:
            started.append(batch := subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
            until(lambda: asked_for(registry, "slow"))
            (tmp_path / "policy.toml").unlink()  # The job brings it along.
            started.append(subprocess.Popen(start))
            first.kill()
            held.set()
            lines = lines_of(batch.communicate(timeout=120)[0])
        finally:
            for process in started:
                process.kill()
                process.wait()
    assert [(line["target"], line["status"]) for line in lines] == [("pypi:slow", 0), ("pypi:demo", 1)]
    assert asked_for(registry, "slow") == 2
    assert batch.returncode == 1
