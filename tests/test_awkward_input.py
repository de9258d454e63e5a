"""Awkward files and hard conditions, through the command, under a cap on memory and processor time."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from command import GATE, write

from blast_radius.frontends import workers
from blast_radius.scan import take_inventory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and /proc")

GOOD = {"good.py": "open('good.txt')"}
SINK = "\nopen('last.txt')\n"
NOISE = random.Random(0).randbytes(20_000)
# Each was once quadratic, exponential or too deep for the parser's stack.
READABLE = {
    "sum.py": "x = " + "+".join(["a"] * 20_000),
    "arms.py": "if a == 0: pass\n" + "".join(f"elif a == {n}: pass\n" for n in range(5000)),
    "brackets.py": "x = " + "(" * 5000 + "1" + ")" * 5000,
    "calls.py": "x = " + "f(" * 150 + ")" * 150,
    "pattern.py": "match a:\n  case " + "A(" * 40 + "x" + ")" * 40 + ": pass",
    "number.py": "x = " + "9" * 1_000_000,
    "text.py": "x = '''" + "a, 'b'\n" * 500_000 + "'''",
}
# Each was once quadratic, or is data that no limit should refuse.
LONG = {
    "guards.js": "function f(a) {" + "".join(f"if (a === {n}) return;" for n in range(25_000)) + "}",
    "escapes.js": "x = `" + "some more text\\n" * 150_000 + "`",
    "table.js": "x = [" + "'a'," * 150_000 + "]",
    "words.js": "x = {" + "a: 1," * 150_000 + "}",
    "document.sh": "cat <<END\n" + "some words on a line\n" * 200_000 + "END",
    "list.sh": "true" + " && a=1" * 15_000,
}
OVER_A_LIMIT = {
    "list.py": ("x = [" + "1, " * 1_500_000 + "]", "400,000 tokens"),
    "fields.py": ("x = f'" + "{a}" * 300_000 + "'", "400,000 tokens"),
    "lines.py": ("#\n" * 150_000, "100,000 lines outside strings"),
    "types.py": (("a: '" + "b" * 200 + "'\n") * 3000, "500,000 characters of quoted types"),
    "call.js": ("f(" + "a," * 150_000 + ")", "100,000 items in one list, object or block"),
    "holes.js": ("x = `" + "${1}" * 150_000 + "`", "100,000 holes in one template"),
    "open.js": ("x = " + "[(" * 5_000_000, "200,000 open brackets"),
    "pipe.sh": ("ls" + " | cat" * 25_000, "20,000 commands"),
    "word.sh": ("echo " + "x$a" * 150_000, "100,000 parts of words"),
    "arguments.sh": ("echo" + " a" * 2_000_000, "1,000,000 parser steps"),
    "eval.sh": ("eval " * 20_000 + "ls", "100,000 parts of words"),
    "line.sh": ("cat <<END\n" + "a $b " * 50_000 + "\nEND", "200,000,000 bytes scanned by the parser"),
}
SINKS = {".py": SINK, ".js": "\nprocess.env.A\n", ".sh": "\ncurl https://a.test\n"}
UNREADABLE = {
    "deep.py": ("x = " + "-" * 3000 + "1", "limit"),
    "deep.sh": ("$(" * 5000 + "a" + ")" * 5000, "limit"),
    "literals.py": ("x = (" + "'a'\n" * 5000 + ")", "parse-error"),
    "binary.py": (NOISE, "parse-error"),
    "binary.js": (NOISE, "parse-error"),
    "binary.sh": (NOISE, "parse-error"),
    "nul.py": (b"x = 1\0\n", "parse-error"),
    "codec.py": (b"# coding: rot13\nx", "parse-error"),
    "surrogate.py": (b"# coding: unicode_escape\nx = '\\ud800'", "parse-error"),
    "package.json": ("[" * 100_000, "parse-error"),
    "pyproject.toml": ("a = " + "[" * 100_000, "parse-error"),
    "requirements.txt": ("a" + ";" * 200_000 + "\n./" + "a-1" * 100_000 + "/.whl\n!", "parse-error"),
    "setup.cfg": ("[a]\nb" + " " * 90_000 + "c", "parse-error"),
    "large/setup.cfg": ("[a]\n" + "b\n" * 500_000, "limit"),
}


@contextmanager
def started(*arguments, largest_file=resource.RLIM_INFINITY):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell starts background jobs with it ignored.

    command = [GATE, "--format=json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # The cap on a file's size would cut bytecode short.
    with subprocess.Popen(command, preexec_fn=limit, start_new_session=True, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def outcome(process):
    """The status, the files with findings, and the kind of each file's blind spot."""
    out, log = process.communicate(timeout=120)
    assert log == ""
    found = json.loads(out)["blast_radius"]
    spots = {spot["source_file"]: spot["kind"] for spot in found["blind_spots"]}
    return process.returncode, {finding["source_file"] for finding in found["findings"]}, spots


def gate(*arguments, **limits):
    with started(*arguments, **limits) as process:
        return outcome(process)


def test_huge_expressions_are_read_to_the_end(tmp_path):
    write(tmp_path, {name: source + SINK for name, source in READABLE.items()})
    assert gate(tmp_path) == (0, set(READABLE), {})


@pytest.mark.parametrize("name", LONG)
def test_long_code_is_read_to_the_end(tmp_path, name):
    assert gate(write(tmp_path, {name: LONG[name] + SINKS[Path(name).suffix]})) == (0, {name}, {})


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_a_file_over_a_limit_is_refused_and_costs_only_itself(tmp_path, name):
    (source, limit), suffix = OVER_A_LIMIT[name], Path(name).suffix
    others = {f"good{suffix}": SINKS[suffix]}
    with started(write(tmp_path, others | {name: source})) as process:
        out, log = process.communicate(timeout=120)
    found = json.loads(out)["blast_radius"]
    assert (process.returncode, log) == (3, "")
    assert {finding["source_file"] for finding in found["findings"]} == set(others)
    spots = [(spot["kind"], spot["source_file"], spot["message"]) for spot in found["blind_spots"]]
    assert spots == [("limit", name, f"is over the limit of {limit}")]


def test_a_parser_that_was_stopped_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_MOST_WORKERS", 1)
    write(tmp_path, {"long.sh": OVER_A_LIMIT["arguments.sh"][0], "good.sh": SINKS[".sh"]})
    inventory = take_inventory(tmp_path)
    assert [(spot.kind, spot.name) for spot in inventory.blind_spots] == [("limit", "long.sh")]
    assert {finding.capability for finding in inventory.findings} == {"network", "subprocess"}


def test_files_that_cannot_be_read_cost_only_themselves(tmp_path):
    write(tmp_path, GOOD | {name: content for name, (content, _) in UNREADABLE.items()})
    assert gate(tmp_path) == (3, set(GOOD), {name: kind for name, (_, kind) in UNREADABLE.items()})


def test_pipes_and_links_are_neither_waited_for_nor_followed(tmp_path):
    target = write(tmp_path / "target", GOOD | {"index.js": "require('./other'); require('lib')"})
    write(tmp_path, {"outside.py": SINK})
    for name in ("pipe.py", "tsconfig.json", "requirements.txt"):
        os.mkfifo(target / name)
    links = {"loop.py": "loop.py", "again": ".", "out.py": "../outside.py", "zero.py": "/dev/zero"}
    for name, destination in (links | {"jsconfig.json": "/dev/zero"}).items():
        (target / name).symlink_to(destination)
    status, files, spots = gate(target)
    assert (status, files) == (3, set(GOOD))
    unreadable = {name for name, kind in spots.items() if kind == "unreadable"}
    assert unreadable == {"pipe.py", "requirements.txt", "loop.py", "out.py", "zero.py"}


@pytest.mark.usefixtures("cache_home")
def test_odd_file_names_are_read_cold_and_cached(tmp_path):
    stems = ["-a", "a b", "a\nb", "a\x1b[2J", "a\\b", "*", "名前", "a" * 240, os.fsdecode(b"caf\xe9"), "a.py/b"]
    write(tmp_path, {stem + suffix: sink for stem in stems for suffix, sink in SINKS.items()})
    status, files, spots = cold = gate(tmp_path)
    assert (status, len(files), spots) == (0, len(stems) * len(SINKS), {})
    assert gate(tmp_path) == cold


def test_a_file_that_goes_away_during_the_scan_is_a_blind_spot(tmp_path):
    write(tmp_path, GOOD | {"tests/late.py": SINK, "server.py": "import tests.late"})
    inventory = take_inventory(tmp_path, progress=lambda _: (tmp_path / "tests/late.py").unlink(missing_ok=True))
    assert [(spot.kind, spot.name) for spot in inventory.blind_spots] == [("unreadable", "tests/late.py")]
    assert len(inventory.findings) == 1


def test_a_full_disk_does_not_stop_a_scan(tmp_path, cache_home):
    assert gate(write(tmp_path, GOOD), largest_file=0) == (0, set(GOOD), {})
    assert not list(cache_home.rglob("*.entry"))


def test_a_file_that_takes_too_long_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_seconds_for", lambda job: 0.3)
    write(tmp_path, GOOD | {"slow.py": b"# coding: punycode\na-" + b"z" * 1_000_000})
    inventory = take_inventory(tmp_path)
    assert [(spot.kind, spot.message) for spot in inventory.blind_spots] == [("crash", "took the parser over 0.3 s")]
    assert len(inventory.findings) == 1


@pytest.fixture
def slow_to_parse(tmp_path):
    return write(tmp_path, {f"m{n}.py": "pass\n" * 3000 + SINK for n in range(12)})


def workers_of(process):
    while process.poll() is None:
        if found := Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            return [int(pid) for pid in found]
        time.sleep(0.002)
    pytest.fail("the scan ended before a worker was seen")


def test_a_killed_worker_loses_nothing(slow_to_parse):
    with started(slow_to_parse) as process:
        os.kill(workers_of(process)[0], signal.SIGKILL)
        assert outcome(process) == (0, {file.name for file in slow_to_parse.iterdir()}, {})


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["from a terminal", "to the gate alone"])
def test_an_interrupt_leaves_no_worker_and_no_traceback(slow_to_parse, send):
    with started(slow_to_parse) as process:
        workers_of(process)
        send(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        assert process.communicate() == ("", "interrupted\n")


def test_workers_do_not_outlive_a_killed_gate(slow_to_parse):
    with started(slow_to_parse) as process:
        workers_of(process)
        process.kill()
        # They share its standard output, which ends only when the last of them has.
        assert process.communicate(timeout=60) == ("", "")
